#ifndef PLATY_COORDINATOR_PLANNER_GROUND_GROUNDER_H_
#define PLATY_COORDINATOR_PLANNER_GROUND_GROUNDER_H_

#include <optional>

#include "coordinator/planner/budget.h"
#include "coordinator/planner/ground/task.h"
#include "coordinator/planner/language/model.h"

namespace platy::planner {

// Instantiates the reachable and relevant actions, and turns the metric into costs to minimize.
// Nothing if the budget runs out.
std::optional<Task> Ground(const Model& model, const Budget& budget);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_GROUND_GROUNDER_H_
