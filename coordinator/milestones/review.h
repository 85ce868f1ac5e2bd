// Where a milestone stands, and what keeps it from being finished. `root` is the folder of
// STATUS.md.
#ifndef PLATY_COORDINATOR_MILESTONES_REVIEW_H_
#define PLATY_COORDINATOR_MILESTONES_REVIEW_H_

#include <string>

#include "absl/status/statusor.h"
#include "common/process/signals.h"
#include "common/process/subprocess.h"
#include "coordinator/backlog/project.h"
#include "coordinator/milestones/board.h"
#include "platy/v1/milestones.pb.h"

namespace platy::milestones {

using Review = v1::ValidateMilestoneResponse;

absl::StatusOr<v1::GetMilestoneResponse> DescribeMilestone(const std::string& root,
                                                           const Backlog& backlog);

// Each adds to the review's problems and warnings.
void ReviewPlanning(const std::string& root, Review& review);
void ReviewTasks(const std::string& root, const absl::StatusOr<Document>& tasks,
                 const Backlog& backlog, Review& review);
// Runs run.verify in the project's folder, unless the review has failed already.
void Verify(const std::string& project_root, const Config& config, Environment env,
            const Latch& stop, Review& review);

// One line for each problem, with its details indented below it.
std::string DescribeProblems(const Review& review);

}  // namespace platy::milestones

#endif  // PLATY_COORDINATOR_MILESTONES_REVIEW_H_
