#ifndef PLATY_COORDINATOR_BACKLOG_AUTHORING_H_
#define PLATY_COORDINATOR_BACKLOG_AUTHORING_H_

#include "absl/status/statusor.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/backlog.pb.h"

namespace platy {

// Writes all the items or none, and overwrites nothing. Fills all of the response but its outcome.
// Callers must take turns.
absl::StatusOr<v1::CreateBacklogItemsResponse> CreateItems(
    Project& project, const v1::CreateBacklogItemsRequest& request);

// The first 200 or so problems of platy.yaml, the open items and the epics.
v1::Validation Validate(const ProjectView& view, const std::string& root);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_AUTHORING_H_
