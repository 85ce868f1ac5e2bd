// The states of a task and the moves between them. Time is not in here but in the Schedule.
#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_SPACE_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_SPACE_H_

#include <optional>
#include <span>
#include <vector>

#include "coordinator/planner/ground/task.h"

namespace platy::planner {

// kWhole is an action's start and then at once its end; it may still overlap other actions in the
// schedule, if they are independent. kTimed is the next timed snap.
enum class Part { kWhole, kStart, kEnd, kTimed };
using Move = int;

constexpr Move MoveOf(int action, Part part) { return action * 4 + static_cast<int>(part); }
constexpr int ActionOf(Move move) { return move / 4; }
constexpr Part PartOf(Move move) { return static_cast<Part>(move % 4); }
inline constexpr Move kTimedMove = MoveOf(0, Part::kTimed);

struct Interval {
  Ticks shortest = 0;
  Ticks longest = 0;
};

// Immutable, so threads share it. In a temporal task a state goes on, after the task's words, with
// the number of timed snaps that have passed and with the running actions.
class Space {
 public:
  // Which durative actions have their start and end as separate moves. An envelope is one that
  // makes something possible only while it runs.
  enum Splitting { kEnvelopes, kAll };

  struct Running {
    Word action;  // Plus one; 0 in an empty slot.
    Word ticks;   // Its duration, if that had to be fixed.
  };

  Space(const Task& task, Splitting splitting);

  const Task& task() const { return task_; }
  Splitting splitting() const { return splitting_; }
  bool IsSplit(int action) const { return split_[action]; }
  int width() const { return width_; }
  int move_limit() const {
    return MoveOf(static_cast<int>(task_.actions.size()) + 1, Part::kWhole);
  }

  size_t TimedPassed(const Word* state) const {
    return task_.temporal ? state[task_.initial.size()] : 0;
  }
  int CountRunning(const Word* state) const;
  Running RunningAt(const Word* state, int slot) const {
    const Word* words = state + task_.initial.size() + 1 + 2 * static_cast<size_t>(slot);
    return {words[0], words[1]};
  }
  // False if there is no room.
  bool AddRunning(Word* state, Running running) const;
  void RemoveRunning(Word* state, int slot) const;

  // Appends the moves whose first condition holds. Applying one may still fail.
  void Moves(const Word* state, std::vector<Move>& moves) const;
  // If the action were started in this state. Nothing if its bounds leave no duration.
  std::optional<Interval> DurationOf(const GroundAction& action, const Word* state) const;
  // The derived facts that use this one, as indexes of axioms in its own stratum.
  std::span<const int> Dependents(int axiom) const { return dependents_[axiom]; }

 private:
  // A trie of preconditions, in preorder: a test that skips its subtree if it fails, or an action.
  struct Entry {
    int fact = kNone;
    int skip_or_action = 0;
    bool needs_more = false;
  };

  void FindEnvelopes();
  void BuildTrie();
  void LinkAxioms();

  const Task& task_;
  const Splitting splitting_;
  std::vector<bool> split_;
  int slots_ = 0;
  int width_ = 0;
  std::vector<Entry> trie_;
  std::vector<std::vector<int>> dependents_;
};

// Visits each literal and comparison that the condition is made of.
template <typename Visit>
void ForEachLeaf(const Logic& logic, int condition, const Visit& visit) {
  const Logic::Condition& node = logic.condition(condition);
  if (node.kind != Logic::Condition::kAll && node.kind != Logic::Condition::kAny)
    return visit(node);
  for (const int part : logic.parts(condition)) ForEachLeaf(logic, part, visit);
}

// Whether some effect of the snap adds the fact or, with `value` false, deletes it.
bool Makes(const Snap& snap, int fact, bool value);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_SPACE_H_
