#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_GOAL_ORDER_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_GOAL_ORDER_H_

#include <vector>

#include "coordinator/planner/budget.h"
#include "coordinator/planner/search/landmarks.h"

namespace platy::planner {

// Which goal facts would have to be undone to reach which other goals and landmarks (Koehler &
// Hoffmann 2000), judged by the pairs of facts that can hold together. It only guides, so it may be
// wrong. Immutable.
class GoalOrder {
 public:
  GoalOrder(const Task& task, const Landmarks& landmarks, Meter& meter);

  bool empty() const { return goals_.empty(); }
  // How many goals hold although an earlier goal does not, or an earlier landmark is not accepted.
  int CountPremature(const Word* state, const Word* accepted) const;

  // Takes those that must wait out of `goals`, which are propositions, and puts in the landmarks
  // that the next ones wait for. Returns how many were taken out.
  int Postpone(const Word* state, const Word* accepted, std::vector<int>& goals) const;

 private:
  struct Goal {
    int fact = 0;
    std::vector<int> earlier_facts, earlier_landmarks;
  };
  const Landmarks& landmarks_;
  std::vector<Goal> goals_;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_GOAL_ORDER_H_
