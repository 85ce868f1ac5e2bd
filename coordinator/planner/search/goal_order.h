#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_GOAL_ORDER_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_GOAL_ORDER_H_

#include <vector>

#include "coordinator/planner/budget.h"
#include "coordinator/planner/ground/task.h"

namespace platy::planner {

// Which goal facts would have to be undone to reach which others (Koehler & Hoffmann 2000), judged
// by the pairs of facts that can hold together. It only guides, so it may be wrong. Immutable.
class GoalOrder {
 public:
  GoalOrder(const Task& task, Meter& meter);

  bool empty() const { return goals_.empty(); }
  // How many goals hold in the state although one that should come before them does not.
  int CountPremature(const Word* state) const;

 private:
  struct Goal {
    int fact = 0;
    std::vector<int> earlier;
  };
  std::vector<Goal> goals_;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_GOAL_ORDER_H_
