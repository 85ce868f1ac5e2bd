#ifndef PLATY_COORDINATOR_BACKLOG_SCAFFOLD_H_
#define PLATY_COORDINATOR_BACKLOG_SCAFFOLD_H_

#include <string>

#include "absl/status/statusor.h"
#include "platy/v1/backlog.pb.h"

namespace platy {

// Creates what a project lacks, and runs no git command. Fills all of the response but its outcome.
absl::StatusOr<v1::InitProjectResponse> Scaffold(const std::string& root,
                                                 const v1::InitProjectRequest& request);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_SCAFFOLD_H_
