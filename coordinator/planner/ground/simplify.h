#ifndef PLATY_COORDINATOR_PLANNER_GROUND_SIMPLIFY_H_
#define PLATY_COORDINATOR_PLANNER_GROUND_SIMPLIFY_H_

#include "coordinator/planner/ground/task.h"

namespace platy::planner {

// Charges each effect for what it does to the fluents of the metric. Then drops the actions that
// cannot help, and the effects that nothing reads, so that equivalent states become one.
void Simplify(const Linear& metric, Task& task);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_GROUND_SIMPLIFY_H_
