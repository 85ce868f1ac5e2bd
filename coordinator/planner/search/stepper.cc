#include "coordinator/planner/search/stepper.h"

#include <algorithm>

namespace platy::planner {

Stepper::Stepper(const Space& space)
    : space_(space),
      task_(space.task()),
      logic_(task_.logic),
      between_(space.width()),
      after_(space.width()) {
  work_per_move_ = 60 + 2 * space.width();
  const auto count_leaves = [&](int condition) {
    ForEachLeaf(logic_, condition, [&](const Logic::Condition&) { work_per_move_ += 4; });
  };
  for (const Axiom& axiom : task_.axioms) {
    if (axiom.changes) count_leaves(axiom.condition);
  }
  for (const Wish& wish : task_.wishes) {
    for (const Monitor& monitor : wish.monitors) {
      if (monitor.modality != Modality::kAtEnd) watching_.push_back(&monitor);
      count_leaves(monitor.first);
    }
  }
  State state = task_.initial;
  state.resize(space.width());
  if (Settle(state.data(), /*is_initial=*/true)) initial_ = std::move(state);
}

void Stepper::Derive(Word* state, bool is_initial) {
  for (const Axiom& axiom : task_.axioms) {
    if (axiom.changes) Clear(state, axiom.fact);
  }
  for (int next = 0; next < static_cast<int>(task_.axioms.size()); ++next) {
    if (!task_.axioms[next].changes && !is_initial) continue;
    for (unchecked_.assign(1, next); !unchecked_.empty();) {
      const int index = unchecked_.back();
      unchecked_.pop_back();
      const Axiom& axiom = task_.axioms[index];
      if (Test(state, axiom.fact) || !logic_.Holds(axiom.condition, state)) continue;
      Set(state, axiom.fact);
      for (const int dependent : space_.Dependents(index)) {
        if (dependent <= next) unchecked_.push_back(dependent);
      }
    }
  }
}

// False if this state breaks the monitor's constraint.
bool Stepper::Advance(const Monitor& monitor, Word* state) const {
  const auto first = [&] { return logic_.Holds(monitor.first, state); };
  const double clock = task_.clock == kNone ? 0 : logic_.Get(state, task_.clock);
  switch (monitor.modality) {
    case Modality::kAtEnd:
      break;
    case Modality::kAlways:
    case Modality::kHoldDuring:
    case Modality::kHoldAfter:
      return clock < monitor.from || clock >= monitor.until || first();
    case Modality::kSometime:
    case Modality::kWithin:
      if (Test(state, monitor.flag)) break;
      if (clock > monitor.until) return false;
      if (first()) Set(state, monitor.flag);
      break;
    case Modality::kAtMostOnce:
      if (first()) {
        Set(state, monitor.flag);
        return !Test(state, monitor.extra);
      }
      if (Test(state, monitor.flag)) Set(state, monitor.extra);
      break;
    case Modality::kSometimeBefore:
      if (Test(state, monitor.flag)) break;
      if (first()) return false;
      if (logic_.Holds(monitor.second, state)) Set(state, monitor.flag);
      break;
    case Modality::kSometimeAfter:
    case Modality::kAlwaysWithin: {
      const bool timed = monitor.modality == Modality::kAlwaysWithin;
      const double age =
          timed && Test(state, monitor.flag) ? logic_.Get(state, monitor.extra) + 1 : 0;
      if (age > monitor.until) return false;
      if (first()) Set(state, monitor.flag);
      if (logic_.Holds(monitor.second, state)) Clear(state, monitor.flag);
      if (timed) logic_.Put(state, monitor.extra, Test(state, monitor.flag) ? age : 0);
      break;
    }
  }
  return true;
}

// Brings the derived facts and the monitors up to date, and checks the running actions.
bool Stepper::Settle(Word* state, bool is_initial) {
  Derive(state, is_initial);
  if (task_.clock != kNone && !task_.temporal && !is_initial) {
    logic_.Put(state, task_.clock, std::min(logic_.Get(state, task_.clock) + 1, task_.horizon));
  }
  for (const Monitor* monitor : watching_) {
    if ((monitor->broken != kNone && Test(state, monitor->broken)) || Advance(*monitor, state))
      continue;
    if (monitor->broken == kNone) {
      missed_ |= task_.temporal && !is_initial;
      return false;
    }
    Set(state, monitor->broken);
  }
  for (int slot = space_.CountRunning(state); slot-- > 0;) {
    const Space::Running running = space_.RunningAt(state, slot);
    const int invariant = task_.actions[running.action - 1].invariant.condition;
    if (!logic_.Holds(invariant, state, ToTime(static_cast<Ticks>(running.ticks)))) {
      missed_ = true;
      return false;
    }
  }
  return true;
}

bool Stepper::ApplySnap(const Snap& snap, const Word* from, Word* to, double duration,
                        double& cost) {
  if (!logic_.Holds(snap.condition, from, duration)) return false;
  std::copy_n(from, space_.width(), to);
  triggered_.clear();
  for (const GroundEffect& effect : snap.effects) {
    if (!logic_.Holds(effect.condition, from, duration)) continue;
    triggered_.push_back(&effect);
    for (const int fact : effect.deletes) Clear(to, fact);
  }
  for (const GroundEffect* effect : triggered_) {
    for (const int fact : effect->adds) Set(to, fact);
    for (const Update& update : effect->updates) {
      const double value = logic_.Value(update.value, from, duration) +
                           (update.assigns ? 0 : logic_.Get(to, update.fluent));
      if (!std::isfinite(value)) return false;
      logic_.Put(to, update.fluent, value);
    }
    if (effect->cost != Logic::kZero) cost += logic_.Value(effect->cost, from, duration);
  }
  return !std::isnan(cost);
}

bool Stepper::ApplyTimed(const Word* from, Word* to, double& cost) {
  const size_t next = space_.TimedPassed(from);
  if (next == task_.timed.size() || !ApplySnap(task_.timed[next].snap, from, to, 0, cost))
    return false;
  ++to[task_.initial.size()];
  return Settle(to);
}

int Stepper::SlotOf(const Word* state, int action) const {
  for (int slot = space_.CountRunning(state); slot-- > 0;) {
    if (space_.RunningAt(state, slot).action == static_cast<Word>(action) + 1) return slot;
  }
  return kNone;
}

std::optional<Transition> Stepper::Apply(const Word* from, Move move, Word* to) {
  Transition transition = {task_.step_cost};
  const auto result = [&](bool applied) {
    return applied ? std::optional(transition) : std::nullopt;
  };
  const Part part = PartOf(move);
  if (part == Part::kTimed) return result(ApplyTimed(from, to, transition.cost));
  const GroundAction& action = task_.actions[ActionOf(move)];
  if (!action.durative)
    return result(ApplySnap(action.start, from, to, 0, transition.cost) && Settle(to));

  const int slot = SlotOf(from, ActionOf(move));
  if (part == Part::kEnd) {
    if (slot == kNone) return std::nullopt;
    const double duration = ToTime(static_cast<Ticks>(space_.RunningAt(from, slot).ticks));
    if (!ApplySnap(action.end, from, to, duration, transition.cost)) return std::nullopt;
    space_.RemoveRunning(to, slot);
    return result(Settle(to));
  }

  const std::optional<Interval> interval = space_.DurationOf(action, from);
  if (!interval) return std::nullopt;
  transition.duration = *interval;
  const Ticks ticks = action.choice == GroundAction::kFlexible ? 0 : interval->shortest;
  Word* const started = part == Part::kWhole ? between_.data() : to;
  if (!ApplySnap(action.start, from, started, ToTime(ticks), transition.cost)) return std::nullopt;
  if (part == Part::kWhole) {
    return result(Settle(started) &&
                  logic_.Holds(action.invariant.condition, started, ToTime(ticks)) &&
                  ApplySnap(action.end, started, to, ToTime(ticks), transition.cost) && Settle(to));
  }
  if (slot != kNone ||
      !space_.AddRunning(to, {static_cast<Word>(ActionOf(move)) + 1, static_cast<Word>(ticks)})) {
    missed_ = true;
    return std::nullopt;
  }
  return result(Settle(to));
}

bool Stepper::Grants(const Wish& wish, const Word* state) const {
  return std::all_of(wish.monitors.begin(), wish.monitors.end(), [&](const Monitor& monitor) {
    if (monitor.broken != kNone && Test(state, monitor.broken)) return false;
    switch (monitor.modality) {
      case Modality::kSometime:
      case Modality::kWithin:
        return Test(state, monitor.flag);
      case Modality::kSometimeAfter:
      case Modality::kAlwaysWithin:
        return !Test(state, monitor.flag);
      case Modality::kHoldDuring:
        return logic_.Get(state, task_.clock) >= monitor.from || logic_.Holds(monitor.first, state);
      case Modality::kAtEnd:
      case Modality::kHoldAfter:
        return logic_.Holds(monitor.first, state);
      default:
        return true;
    }
  });
}

std::optional<double> Stepper::Finish(const Word* state) {
  if (space_.CountRunning(state) > 0 || !logic_.Holds(task_.goal, state)) return std::nullopt;
  double cost = 0;
  // The timed literals that are still to come happen all the same, and the goal must survive them.
  while (space_.TimedPassed(state) < task_.timed.size()) {
    if (!ApplyTimed(state, between_.data(), cost)) return std::nullopt;
    std::swap(between_, after_);
    state = after_.data();
  }
  if (!task_.timed.empty() && !logic_.Holds(task_.goal, state)) return std::nullopt;
  for (const Wish& wish : task_.wishes) {
    if (!Grants(wish, state)) cost += wish.weight;
  }
  return cost == kInfinity ? std::nullopt : std::optional(cost);
}

}  // namespace platy::planner
