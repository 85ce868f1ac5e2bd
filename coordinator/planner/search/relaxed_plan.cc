#include "coordinator/planner/search/relaxed_plan.h"

#include <algorithm>
#include <utility>

namespace platy::planner {
namespace {

constexpr int kUnreached = std::numeric_limits<int>::max();
constexpr int kHighestCost = 1 << 29;
// Costs below this are queued in buckets, the rest in a heap.
constexpr int kBuckets = 4096;
constexpr int kMostRepetitions = 10'000;
// For an effect that does not help as things stand, but might after other changes.
constexpr int kUnclearRepetitions = 5;
// The weight of a typical step, where weights need finer grades than 1.
constexpr double kResolution = 12;

int Capped(int64_t cost) { return static_cast<int>(std::min<int64_t>(cost, kHighestCost)); }

}  // namespace

RelaxedPlanner::RelaxedPlanner(const RelaxedGraph& graph)
    : graph_(graph),
      task_(graph.space.task()),
      fresh_(graph.operators.size()),
      reached_(graph.propositions()),
      buckets_(kBuckets),
      is_target_(graph.propositions()),
      is_marked_(graph.propositions()),
      in_plan_(graph.space.move_limit()) {
  for (int op = 0; op < static_cast<int>(fresh_.size()); ++op) {
    fresh_[op].waiting = static_cast<int>(graph.needs[op].size());
    if (fresh_[op].waiting == 0) unconditional_.push_back(op);
  }
}

void RelaxedPlanner::Reweigh(bool by_cost, double noise, Random& random) {
  const uint64_t seed = random.Next();
  for (size_t index = 0; index < fresh_.size(); ++index) {
    const RelaxedGraph::Operator& op = graph_.operators[index];
    double weight = op.steps;
    if (by_cost || noise > 0) {
      weight *=
          by_cost && op.move != kNone ? 1 + kResolution * op.cost / graph_.cost_unit : kResolution;
      weight *= 1 + noise * Random(seed + op.move).Fraction();
    }
    fresh_[index].cost = Capped(std::llround(std::min<double>(weight, kHighestCost)));
  }
}

void RelaxedPlanner::Reach(int proposition, int cost, int supporter, int repetitions) {
  if (cost >= reached_[proposition].cost) return;
  reached_[proposition] = {cost, supporter, repetitions};
  if (cost < kBuckets) {
    buckets_[cost].push_back(proposition);
    buckets_used_ = std::max<size_t>(buckets_used_, cost + 1);
  } else {
    far_.push(-(int64_t{cost} << 32 | proposition));
  }
}

int RelaxedPlanner::Repetitions(int op, const RelaxedGraph::Boost& boost, const Word* state) {
  const Logic& logic = task_.logic;
  const RelaxedGraph::Meaning& meaning = graph_.meanings[boost.proposition];
  const Logic::Condition& node = logic.condition(meaning.condition);
  const Comparator comparator = meaning.wanted ? node.comparator : Opposite(node.comparator);
  const double value = logic.Value(node.subject, state);
  if (std::isnan(value) || comparator == Comparator::kUnequal) return 1;
  double gain = boost.gain;
  if (std::isnan(gain)) {
    const RelaxedGraph::Operator& source = graph_.operators[op];
    double duration = 0;
    if (source.move != kTimedMove &&
        task_.actions[ActionOf(source.move)].choice != GroundAction::kFlexible) {
      duration = ToTime(graph_.space.DurationOf(task_.actions[ActionOf(source.move)], state)
                            .value_or(Interval())
                            .shortest);
    }
    for (const Update& update : source.effect->updates) {
      logic.Put(scratch_.data(), update.fluent,
                logic.Value(update.value, state, duration) +
                    (update.assigns ? 0 : logic.Get(state, update.fluent)));
    }
    gain = logic.Value(node.subject, scratch_.data()) - value;
    for (const Update& update : source.effect->updates)
      logic.Put(scratch_.data(), update.fluent, logic.Get(state, update.fluent));
  }
  const bool rising =
      comparator == Comparator::kEqual ? value < 0 : comparator > Comparator::kEqual;
  if (!(rising ? gain > 0 : gain < 0))
    return kUnclearRepetitions +
           static_cast<int>(std::min<double>(std::abs(value), kMostRepetitions));
  const bool strict = comparator == Comparator::kLess || comparator == Comparator::kGreater;
  const double times = std::ceil(-value / gain + (strict ? 1e-9 : -1e-9));
  return static_cast<int>(std::clamp<double>(times, 1, kMostRepetitions));
}

void RelaxedPlanner::Fire(int op, const Word* state) {
  const int cost = counters_[op].cost;
  for (const int proposition : graph_.gives[op]) Reach(proposition, cost, op, 1);
  if (task_.fluents == 0) return;
  for (const RelaxedGraph::Boost& boost : graph_.boosts[op]) {
    work_ += 2;
    if (reached_[boost.proposition].cost <= cost) continue;
    work_ += 20;
    const int repetitions = Repetitions(op, boost, state);
    Reach(boost.proposition, Capped(cost + int64_t{repetitions - 1} * fresh_[op].cost), op,
          repetitions);
  }
}

void RelaxedPlanner::Explore(const Word* state, int targets) {
  counters_ = fresh_;
  std::fill(reached_.begin(), reached_.end(), Reached{kUnreached});
  if (task_.fluents > 0) scratch_.assign(state, state + graph_.space.width());
  stack_.clear();
  graph_.Seed(state, stack_);
  for (const int proposition : stack_) Reach(proposition, 0, kNone, 1);
  for (const int op : unconditional_) Fire(op, state);

  const auto settle = [&](int proposition, int cost) {
    if (reached_[proposition].cost != cost) return;
    targets -= is_target_[proposition];
    const std::span<const int> consumers = graph_.consumers[proposition];
    work_ += 15 + 4 * static_cast<int64_t>(consumers.size());
    for (const int op : consumers) {
      Counter& counter = counters_[op];
      counter.cost = std::min(counter.cost + cost, kHighestCost);
      if (--counter.waiting == 0) Fire(op, state);
    }
  };
  for (size_t cost = 0; cost < buckets_used_; ++cost) {
    std::vector<int>& bucket = buckets_[cost];
    for (size_t i = 0; i < bucket.size() && targets > 0; ++i)
      settle(bucket[i], static_cast<int>(cost));
    bucket.clear();
  }
  buckets_used_ = 0;
  while (!far_.empty()) {
    const int64_t entry = -far_.top();
    far_.pop();
    if (targets > 0) settle(static_cast<int>(entry & 0xFFFFFFFF), static_cast<int>(entry >> 32));
  }
}

// Adds what the proposition takes, beyond what the relaxed plan has already.
void RelaxedPlanner::Support(int proposition, Estimate& estimate) {
  for (stack_.assign(1, proposition); !stack_.empty();) {
    const int next = stack_.back();
    stack_.pop_back();
    const Reached& reached = reached_[next];
    if (reached.supporter == kNone || is_marked_[next]) continue;
    is_marked_[next] = true;
    marked_.push_back(next);
    for (const int needed : graph_.needs[reached.supporter]) stack_.push_back(needed);
    const RelaxedGraph::Operator& op = graph_.operators[reached.supporter];
    int times = reached.repetitions;
    if (op.move != kNone) {
      const int depth = counters_[reached.supporter].cost - fresh_[reached.supporter].cost;
      char& presence = in_plan_[op.move];
      if (presence == 0) steps_.push_back({op.move, next, depth});
      // A start is counted together with its end, which has to come whether it is needed or not.
      if (presence != 0 || (PartOf(op.move) == Part::kEnd &&
                            reached_[graph_.progress[ActionOf(op.move)].started].cost > 0))
        --times;
      if (PartOf(op.move) == Part::kStart) estimate.distance += times;
      presence = std::max<char>(presence, depth == 0 ? 2 : 1);
    }
    estimate.distance += times * op.steps;
    estimate.cost += times * op.cost;
  }
}

void RelaxedPlanner::Unmark(size_t propositions, size_t steps) {
  for (; marked_.size() > propositions; marked_.pop_back()) is_marked_[marked_.back()] = false;
  for (; steps_.size() > steps; steps_.pop_back()) in_plan_[steps_.back().move] = 0;
}

void RelaxedPlanner::CollectWanted(const Wish& wish, const Word* state) {
  for (const Monitor& monitor : wish.monitors) {
    const Modality modality = monitor.modality;
    if (modality == Modality::kSometimeAfter || modality == Modality::kAlwaysWithin) {
      if (Test(state, monitor.flag)) wanted_.push_back(graph_.PropositionOf(monitor.second));
    } else if (modality == Modality::kAtEnd || modality == Modality::kHoldAfter ||
               ((modality == Modality::kSometime || modality == Modality::kWithin) &&
                !Test(state, monitor.flag))) {
      wanted_.push_back(graph_.PropositionOf(monitor.first));
    }
  }
}

void RelaxedPlanner::Pursue(const Ambition& ambition, Estimate& estimate) {
  size_t begin = hard_wanted_;
  for (const auto& [number, end] : open_wishes_) {
    const std::span<const int> wanted(wanted_.data() + begin, wanted_.data() + end);
    begin = end;
    const double weight = task_.wishes[number].weight;
    if (std::any_of(wanted.begin(), wanted.end(),
                    [&](int p) { return reached_[p].cost == kUnreached; })) {
      estimate.lost += weight;
      continue;
    }
    if (ambition.kind == Ambition::kChosen && !ambition.chosen[number]) continue;
    const Estimate before = estimate;
    const size_t propositions = marked_.size();
    const size_t steps = steps_.size();
    for (const int proposition : wanted) Support(proposition, estimate);
    if (ambition.kind == Ambition::kWorthwhile && estimate.cost - before.cost >= weight) {
      Unmark(propositions, steps);
      estimate = before;
      estimate.forgone += weight;
    }
  }
}

void RelaxedPlanner::Replenish(const Word* state, Estimate& estimate) {
  balances_.assign(task_.fluents, 0);
  for (const Step& step : steps_) {
    if (PartOf(step.move) >= Part::kEnd) continue;
    const GroundAction& action = task_.actions[ActionOf(step.move)];
    for (const Snap* snap : {&action.start, &action.end}) {
      for (const GroundEffect& effect : snap->effects) {
        for (const Update& update : effect.updates) {
          balances_[update.fluent] +=
              update.assigns ? kInfinity : task_.logic.Value(update.value, state);
        }
      }
    }
  }
  for (const RelaxedGraph::Stock& stock : graph_.stocks) {
    if (!(balances_[stock.fluent] < 0 &&
          balances_[stock.fluent] + task_.logic.Get(state, stock.fluent) < 0))
      continue;
    if (reached_[stock.replenished].cost == kUnreached) estimate.distance += kUnclearRepetitions;
    Support(stock.replenished, estimate);
  }
}

std::optional<Estimate> RelaxedPlanner::Evaluate(const Word* state, const std::vector<int>& goals,
                                                 const Ambition& ambition) {
  work_ = 100 + static_cast<int64_t>(fresh_.size() / 2 + reached_.size() +
                                     8 * graph_.tested.size() + 10 * task_.wishes.size());
  Unmark(0, 0);
  Estimate estimate;
  wanted_ = goals;
  for (int slot = graph_.space.CountRunning(state); slot-- > 0;) {
    wanted_.push_back(graph_.progress[graph_.space.RunningAt(state, slot).action - 1].ended);
  }
  for (const Wish& wish : task_.wishes) {
    if (wish.weight == kInfinity) CollectWanted(wish, state);
  }
  hard_wanted_ = wanted_.size();
  open_wishes_.clear();
  for (size_t number = 0; ambition.kind != Ambition::kNone && number < task_.wishes.size();
       ++number) {
    const Wish& wish = task_.wishes[number];
    if (wish.weight == kInfinity || wish.weight < 0) continue;
    if (std::any_of(wish.monitors.begin(), wish.monitors.end(), [&](const Monitor& monitor) {
          return monitor.broken != kNone && Test(state, monitor.broken);
        })) {
      estimate.lost += wish.weight;
      continue;
    }
    const size_t begin = wanted_.size();
    CollectWanted(wish, state);
    if (wanted_.size() > begin) open_wishes_.emplace_back(number, wanted_.size());
  }

  if (ambition.replenish) {
    for (const RelaxedGraph::Stock& stock : graph_.stocks) wanted_.push_back(stock.replenished);
  }
  int targets = 0;
  for (const int proposition : wanted_) targets += !std::exchange(is_target_[proposition], true);
  Explore(state, targets);
  for (const int proposition : wanted_) is_target_[proposition] = false;
  for (const int proposition : std::span(wanted_).first(hard_wanted_)) {
    if (reached_[proposition].cost == kUnreached) return std::nullopt;
    Support(proposition, estimate);
  }
  Pursue(ambition, estimate);
  if (ambition.replenish && !graph_.stocks.empty()) Replenish(state, estimate);
  return estimate;
}

int RelaxedPlanner::Helpfulness(Move move, bool broadly) const {
  const bool planned = in_plan_[move] == 2;
  if (PartOf(move) >= Part::kEnd) return planned;
  int subgoals = 0;
  const GroundAction& action = task_.actions[ActionOf(move)];
  for (const Snap* snap : {&action.start, &action.end}) {
    if (snap->effects.empty() || snap->effects[0].condition != Logic::kTrue) continue;
    for (const int fact : snap->effects[0].adds) {
      subgoals += is_marked_[fact] && reached_[fact].cost == fresh_[reached_[fact].supporter].cost;
    }
  }
  if (!planned && subgoals < (broadly ? 1 : 2)) return 0;
  return 2 * std::max(subgoals, 1) + planned;
}

}  // namespace platy::planner
