#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_REPLAY_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_REPLAY_H_

#include <optional>
#include <span>
#include <vector>

#include "coordinator/planner/language/model.h"
#include "coordinator/planner/plan.h"
#include "coordinator/planner/search/arena.h"

namespace platy::planner {

// Runs whole plans in an arena whose initial state is sound. Each thread needs its own.
class Replayer {
 public:
  explicit Replayer(const Arena& arena);

  // Drops each move, with the later ones that then fail, if what is left is a plan and no dearer
  // (Nakhost & Müller 2010).
  void Trim(Candidate& plan, Turn& turn);
  State FinalState(const Candidate& plan);
  const Stepper& stepper() const { return stepper_; }

 private:
  struct Made {
    Move move = 0;
    Transition transition;
  };

  // Makes the move in `state_` and notes it, if it can be made.
  bool Try(Move move, std::vector<Made>& made);
  std::optional<double> CostOf(const std::vector<Made>& made, Turn& turn);

  const Arena& arena_;
  Stepper stepper_;
  Schedule schedule_;
  State state_, next_;
};

// The plan by name and, in a temporal task, with its times.
std::vector<Step> StepsOf(const Model& model, const Candidate& plan);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_REPLAY_H_
