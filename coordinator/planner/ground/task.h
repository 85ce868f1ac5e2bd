// The ground task that searches work on. Conditions and expressions are numbers in its Logic.
#ifndef PLATY_COORDINATOR_PLANNER_GROUND_TASK_H_
#define PLATY_COORDINATOR_PLANNER_GROUND_TASK_H_

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "coordinator/planner/ground/logic.h"

namespace platy::planner {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Time in millionths, so that it adds up exactly.
using Ticks = int64_t;
inline constexpr Ticks kEpsilonTicks = 1000;
inline constexpr Ticks kForever = Ticks{1} << 60;
inline Ticks ToTicks(double time) { return std::llround(std::clamp(time, -1e11, 1e11) * 1e6); }
inline double ToTime(Ticks ticks) { return static_cast<double>(ticks) / 1e6; }

struct Update {
  int fluent = 0;
  bool assigns = false;  // Otherwise it adds.
  int value = Logic::kZero;
};

struct GroundEffect {
  int condition = Logic::kTrue;
  int cost = Logic::kZero;
  std::vector<int> adds, deletes;
  std::vector<Update> updates;
};

// What happens at one instant.
struct Snap {
  int condition = Logic::kTrue;
  std::vector<GroundEffect> effects;
  // In a temporal task, all that it names, decisive or not: facts, and fluents as complements (~).
  std::vector<int> mentions;
};

// An action without duration has only `start`.
struct GroundAction {
  int schema = 0;
  std::vector<int> objects;
  bool durative = false;
  // The duration is at least each of `shortest`, and at most each of `longest`.
  std::vector<int> shortest, longest;
  // If conditions or effects read the duration, it is fixed at the start to one of its bounds.
  enum Choice : uint8_t { kFlexible, kShortest, kLongest } choice = kFlexible;
  Snap start;
  Snap invariant;  // Has no effects.
  Snap end;
};

struct TimedSnap {
  Ticks time = 0;
  Snap snap;
};

// The definition of a derived fact.
struct Axiom {
  int fact = 0;
  int condition = Logic::kFalse;
  int stratum = 0;
  bool changes = true;
};

// One trajectory operator. Its memory is part of the state.
struct Monitor {
  Modality modality = Modality::kAtEnd;
  int first = Logic::kTrue;
  int second = Logic::kTrue;
  double from = 0;
  double until = kInfinity;
  int broken = kNone;  // A fact. A hard monitor has none: its breach ends the path.
  int flag = kNone;    // A fact: reached, or owed.
  int extra = kNone;   // For at-most-once, a fact: it has ended. For always-within, a fluent: age.
};

// An instance of a preference, or with infinite weight a hard constraint. All monitors must agree.
struct Wish {
  double weight = kInfinity;
  std::vector<Monitor> monitors;
};

struct Task {
  struct GoalPart {
    std::string text;
    int condition = Logic::kTrue;
  };

  Logic logic;
  int facts = 0;
  int fluents = 0;
  State initial;  // Without derived facts.
  std::vector<GroundAction> actions;
  std::vector<TimedSnap> timed;  // By time.
  std::vector<Axiom> axioms;     // By stratum.
  int goal = Logic::kTrue;
  std::vector<GoalPart> goal_parts;
  std::vector<Wish> wishes;
  bool temporal = false;
  // The fluent that timed constraints read, or kNone, and the time after which it need not move.
  int clock = kNone;
  double horizon = 0;

  // The cost of a plan: its effects' costs, its broken wishes, and these.
  double step_cost = 0;
  double makespan_cost = 0;
  // No part of the cost is negative, so a plan never gets cheaper by going on.
  bool monotone = true;
  // Some cost depends on the state, so `monotone` is only a guess.
  bool costs_vary = false;
  // The cost ranks plans exactly as the metric does.
  bool exact_cost = true;
  // Some choice of duration, or of timing against a constraint, is not offered to the search.
  bool lossy = false;
};

// Visits the start and end of every action, and the timed snaps.
template <typename AnyTask, typename Visit>
void ForEachSnap(AnyTask& task, const Visit& visit) {
  for (auto& action : task.actions) {
    visit(action.start);
    visit(action.end);
  }
  for (auto& timed : task.timed) visit(timed.snap);
}

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_GROUND_TASK_H_
