#ifndef PLATY_COORDINATOR_PLANNER_CHECK_DEORDER_H_
#define PLATY_COORDINATOR_PLANNER_CHECK_DEORDER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/planner/language/model.h"
#include "coordinator/planner/plan.h"

namespace platy::planner {

// Keeps the orderings that explain why the plan works: who supplies each condition, and who could
// spoil it (Kambhampati & Kedar 1994). A numeric resource is passed from step to step in portions
// (Policella et al. 2007), so that as many run at once as it allows.
absl::StatusOr<PartialOrder> DeorderPlan(const Model& model, std::vector<Step> steps);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_CHECK_DEORDER_H_
