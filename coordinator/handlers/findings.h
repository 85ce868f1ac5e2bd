// A finding as a caller gives it.
#ifndef PLATY_COORDINATOR_HANDLERS_FINDINGS_H_
#define PLATY_COORDINATOR_HANDLERS_FINDINGS_H_

#include "absl/status/statusor.h"
#include "platy/v1/recording.pb.h"

namespace platy {

absl::StatusOr<v1::Finding> FindingFrom(const v1::NewFinding& given);

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDLERS_FINDINGS_H_
