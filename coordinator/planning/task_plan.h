#ifndef PLATY_COORDINATOR_PLANNING_TASK_PLAN_H_
#define PLATY_COORDINATOR_PLANNING_TASK_PLAN_H_

#include "absl/status/statusor.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/planner.pb.h"

namespace platy {

// Adds an item whose task plan has a task for each step, both or neither. Fills all of the response
// but its outcome. Callers must take turns with those of CreateItems.
absl::StatusOr<v1::PlanToTaskGraphResponse> CreateTaskPlan(
    Project& project, const v1::PlanToTaskGraphRequest& request, const v1::StepGraph& graph);

}  // namespace platy

#endif  // PLATY_COORDINATOR_PLANNING_TASK_PLAN_H_
