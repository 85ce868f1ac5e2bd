#ifndef PLATY_COORDINATOR_MILESTONES_IMPORT_H_
#define PLATY_COORDINATOR_MILESTONES_IMPORT_H_

#include <string>

#include "absl/status/statusor.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/milestones.pb.h"

namespace platy::milestones {

// Creates an item for each open task that has none, all or none, and adds the item's id to the
// task's box. `root` is the folder of STATUS.md. The caller has the turn, and that of the backlog.
absl::StatusOr<v1::ImportMilestoneResponse> ImportTasks(Project& project, const std::string& root,
                                                        bool preview);

}  // namespace platy::milestones

#endif  // PLATY_COORDINATOR_MILESTONES_IMPORT_H_
