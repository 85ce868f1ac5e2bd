#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_STEPPER_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_STEPPER_H_

#include <optional>
#include <vector>

#include "coordinator/planner/search/space.h"

namespace platy::planner {

struct Transition {
  double cost = 0;
  Interval duration;  // Of the action that the move starts.
};

// Applies the moves of a Space. Each thread needs its own.
class Stepper {
 public:
  explicit Stepper(const Space& space);

  // Nothing if the initial state already breaks a hard constraint.
  const std::optional<State>& initial() const { return initial_; }
  // Nothing if the move cannot be made; `to` is then spoilt. `to` must differ from `from`.
  std::optional<Transition> Apply(const Word* from, Move move, Word* to);
  // What it costs to stop here, broken wishes above all. Nothing if this is no goal state.
  std::optional<double> Finish(const Word* state);
  // Whether a plan that stops in this state grants the wish.
  bool Grants(const Wish& wish, const Word* state) const;

  // A move was refused that PDDL allows: a second copy of a running action, one too many at once,
  // or one that is possible only at the same instant as another.
  bool missed() const { return missed_; }
  // Roughly the nanoseconds that one Apply takes.
  int64_t work_per_move() const { return work_per_move_; }

 private:
  bool ApplySnap(const Snap& snap, const Word* from, Word* to, double duration, double& cost);
  bool ApplyTimed(const Word* from, Word* to, double& cost);
  bool Settle(Word* state, bool is_initial = false);
  void Derive(Word* state, bool is_initial);
  bool Advance(const Monitor& monitor, Word* state) const;
  int SlotOf(const Word* state, int action) const;

  const Space& space_;
  const Task& task_;
  const Logic& logic_;
  std::optional<State> initial_;
  State between_, after_;
  std::vector<const GroundEffect*> triggered_;
  std::vector<int> unchecked_;
  std::vector<const Monitor*> watching_;
  bool missed_ = false;
  int64_t work_per_move_ = 0;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_STEPPER_H_
