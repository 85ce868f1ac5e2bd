// Reads what a job takes over from the user's clone.
#ifndef PLATY_COORDINATOR_JOBS_CLONE_FACTS_H_
#define PLATY_COORDINATOR_JOBS_CLONE_FACTS_H_

#include "absl/status/statusor.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/worker.pb.h"

namespace platy {

absl::StatusOr<v1::CloneFacts> DescribeClone(Project& project, const v1::RunSettings& settings);

}  // namespace platy

#endif  // PLATY_COORDINATOR_JOBS_CLONE_FACTS_H_
