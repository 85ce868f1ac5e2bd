#include "coordinator/planner/search/forecast.h"

#include <algorithm>

namespace platy::planner {
namespace {

// By fact, when a timed literal takes it away with nothing to bring it back.
std::vector<Ticks> DeadlinesOf(const Task& task) {
  std::vector<Ticks> deadlines(task.facts, kForever);
  for (const TimedSnap& timed : task.timed) {
    for (const GroundEffect& effect : timed.snap.effects) {
      for (const int fact : effect.deletes) deadlines[fact] = std::min(deadlines[fact], timed.time);
      for (const int fact : effect.adds) deadlines[fact] = kForever;
    }
  }
  for (const GroundAction& action : task.actions) {
    for (const Snap* snap : {&action.start, &action.end}) {
      for (const GroundEffect& effect : snap->effects) {
        for (const int fact : effect.adds) deadlines[fact] = kForever;
      }
    }
  }
  return deadlines;
}

template <typename Visit>
void ForEachNeededFact(const Logic& logic, const Snap& snap, const Visit& visit) {
  for (const int part : logic.Conjuncts(snap.condition)) {
    if (logic.condition(part).kind == Logic::Condition::kFact) visit(logic.condition(part).subject);
  }
}

bool Has(const Snap& snap, const GroundEffect* effect) {
  return std::any_of(snap.effects.begin(), snap.effects.end(),
                     [&](const GroundEffect& own) { return &own == effect; });
}

}  // namespace

Forecast::Forecast(const RelaxedGraph& graph)
    : graph_(graph),
      task_(graph.space.task()),
      timings_(graph.operators.size()),
      waiting_(timings_.size()) {
  const std::vector<Ticks> deadlines = DeadlinesOf(task_);
  for (size_t op = 0; op < timings_.size(); ++op) {
    const RelaxedGraph::Operator& source = graph.operators[op];
    Timing& timing = timings_[op];
    if (source.move == kTimedMove) {
      for (const TimedSnap& timed : task_.timed) {
        if (Has(timed.snap, source.effect)) timing.earliest = timed.time;
      }
    }
    if (source.move == kNone || PartOf(source.move) >= Part::kEnd) continue;
    const GroundAction& action = task_.actions[ActionOf(source.move)];
    Ticks duration = 0;
    for (const int bound : action.shortest) {
      const double constant = task_.logic.ConstantOf(bound).value_or(0);
      if (constant > 0) duration = std::max(duration, ToTicks(constant));
    }
    if (Has(action.end, source.effect)) timing.duration = duration;
    for (const Snap* snap : {&action.start, &action.invariant, &action.end}) {
      ForEachNeededFact(task_.logic, *snap, [&](int fact) {
        timing.latest_start =
            std::min(timing.latest_start, deadlines[fact] - (snap == &action.start ? 0 : duration));
      });
    }
  }
}

void Forecast::Reach(int proposition, Ticks time) {
  if (time >= times_[proposition]) return;
  times_[proposition] = time;
  queue_.emplace(-time, proposition);
}

// `now` is when the last of its needs is met, which may be one for the action's end.
void Forecast::Fire(int op, Ticks now) {
  const Timing& timing = timings_[op];
  const Move move = graph_.operators[op].move;
  Ticks start = timing.earliest;
  if (move != kNone && PartOf(move) < Part::kEnd) {
    const GroundAction& action = task_.actions[ActionOf(move)];
    for (const Snap* snap : {&action.start, &action.invariant}) {
      ForEachNeededFact(task_.logic, *snap, [&](int fact) {
        if (times_[fact] <= now) start = std::max(start, times_[fact]);
      });
    }
  }
  if (start > timing.latest_start) return;
  const Ticks time = std::max(now, start + timing.duration);
  for (const int proposition : graph_.gives[op]) Reach(proposition, time);
  for (const RelaxedGraph::Boost& boost : graph_.boosts[op]) Reach(boost.proposition, time);
}

bool Forecast::IsInTime(const Word* state, const Schedule& schedule) {
  times_.assign(graph_.propositions(), kForever);
  seeds_.clear();
  graph_.Seed(state, seeds_);
  for (const int seed : seeds_) Reach(seed, seed < task_.facts ? schedule.ReadyTime(seed) : 0);
  for (int op = 0; op < static_cast<int>(waiting_.size()); ++op) {
    waiting_[op] = static_cast<int>(graph_.needs[op].size());
    if (waiting_[op] == 0) Fire(op, 0);
  }
  while (!queue_.empty()) {
    const auto [negated_time, proposition] = queue_.top();
    queue_.pop();
    if (times_[proposition] != -negated_time) continue;
    for (const int op : graph_.consumers[proposition]) {
      if (--waiting_[op] == 0) Fire(op, -negated_time);
    }
  }
  return std::none_of(graph_.goals.begin(), graph_.goals.end(),
                      [&](int goal) { return times_[goal] == kForever; });
}

}  // namespace platy::planner
