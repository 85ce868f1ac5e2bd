// The labels that workers have and items require.
#ifndef PLATY_COMMON_BASE_LABELS_H_
#define PLATY_COMMON_BASE_LABELS_H_

#include <string>

#include "absl/status/status.h"
#include "google/protobuf/repeated_field.h"

namespace platy {

// Makes them lower-case, sorted and unique. An error names the first that is no label.
absl::Status NormalizeLabels(google::protobuf::RepeatedPtrField<std::string>& labels);

}  // namespace platy

#endif  // PLATY_COMMON_BASE_LABELS_H_
