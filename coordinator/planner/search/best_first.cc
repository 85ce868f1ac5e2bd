#include "coordinator/planner/search/best_first.h"

#include <algorithm>
#include <utility>

namespace platy::planner {
namespace {

// Rough nanoseconds.
constexpr int64_t kWorkPerVisit = 150;
constexpr int64_t kWorkPerScheduledMove = 400;
// What it is taken to cost to undo a goal and reach it again.
constexpr int kStepsToRedo = 4;
constexpr int kStepsPerPostponedGoal = 20;
// Novelty outranks any estimate.
constexpr double kNoveltyRank = 1e9;

}  // namespace

BestFirst::BestFirst(const Arena& arena, uint64_t seed)
    : arena_(arena),
      task_(arena.task),
      random_(seed),
      stepper_(arena.space),
      schedule_(arena.task, arena.footprints),
      relaxed_(arena.graph),
      novelty_(task_.logic.fact_words()),
      // A last word holds the schedule's signature.
      state_(arena.space.width() + 1),
      successor_(state_.size()),
      demand_(task_.facts) {}

void BestFirst::Start(const Tactic& tactic, std::span<const Move> prefix) {
  tactic_ = tactic;
  relaxed_.Reweigh(tactic.by_cost, tactic.noise, random_);
  if (tactic.watch_deadlines && !forecast_) forecast_.emplace(arena_.graph);
  states_ = {};
  cheapest_ = {};
  nodes_ = std::vector<Node>(1);
  durations_ = std::vector<Interval>(1);
  accepted_ = {};
  frontier_ = {};
  novelty_ = Novelty(task_.logic.fact_words());
  schedule_.Clear();
  scheduled_.clear();
  best_key_ = kInfinity;
  fewest_landmarks_ = std::numeric_limits<int>::max();
  fulfilled_ = false;
  next_ = kNone;
  if (!stepper_.initial()) return;
  std::copy(stepper_.initial()->begin(), stepper_.initial()->end(), state_.begin());
  next_ = 0;
  for (const Move move : prefix) Extend(next_, move);
}

bool BestFirst::complete() const {
  if (tactic_.hill_climb || tactic_.trust_estimate || task_.lossy) return false;
  return !task_.temporal ||
         (arena_.space.splitting() == Space::kAll && !out_of_time_ && !stepper_.missed());
}

int64_t BestFirst::bytes() const {
  return states_.bytes() + frontier_.bytes() + novelty_.bytes() +
         static_cast<int64_t>(nodes_.capacity() * sizeof(Node) +
                              durations_.capacity() * sizeof(Interval) +
                              (accepted_.capacity() + cheapest_.capacity()) * sizeof(Word));
}

int BestFirst::AddNode(int parent, Move move, const Transition& transition) {
  nodes_.push_back({parent, move, kNone, nodes_[parent].steps + 1,
                    nodes_[parent].paid + transition.cost, nodes_[parent].accepted,
                    nodes_[parent].record});
  if (task_.temporal) {
    durations_.resize(nodes_.size());
    durations_.back() = transition.duration;
  }
  return static_cast<int>(nodes_.size()) - 1;
}

// Makes the schedule that of the path to the node. Only its last move can fail to fit.
bool BestFirst::Fits(int node) {
  if (!task_.temporal) return true;
  path_.clear();
  for (; node != 0; node = nodes_[node].parent) {
    const size_t depth = nodes_[node].steps;
    if (depth <= scheduled_.size() && scheduled_[depth - 1] == node) break;
    path_.push_back(node);
  }
  for (; static_cast<int>(scheduled_.size()) > nodes_[node].steps; scheduled_.pop_back())
    schedule_.Pop();
  for (auto step = path_.rbegin(); step != path_.rend(); ++step) {
    if (!schedule_.Push(nodes_[*step].move, durations_[*step])) {
      out_of_time_ = true;
      return false;
    }
    scheduled_.push_back(*step);
  }
  return true;
}

// Moves `node` and `state_` on, if the move can be made.
bool BestFirst::Extend(int& node, Move move) {
  const std::optional<Transition> transition =
      stepper_.Apply(state_.data(), move, successor_.data());
  if (!transition) return false;
  const int child = AddNode(node, move, *transition);
  if (!Fits(child)) {
    nodes_.pop_back();
    return false;
  }
  node = child;
  std::swap(state_, successor_);
  if (tactic_.landmarks) CountLandmarks(node);
  return true;
}

BestFirst::Status BestFirst::Run(Turn& turn, double bound) {
  while (!turn.IsOver()) {
    turn.work_left -= kWorkPerVisit + stepper_.work_per_move();
    int node = std::exchange(next_, kNone);
    if (node == kNone) {
      const std::optional<Frontier::Edge> edge = frontier_.Pop(random_);
      if (!edge) return kExhausted;
      const std::optional<Transition> transition =
          stepper_.Apply(states_[nodes_[edge->node].state].data(), edge->move, state_.data());
      if (!transition) continue;
      node = AddNode(edge->node, edge->move, *transition);
    }
    const bool found = Visit(node, turn, bound);
    if (nodes_[node].state == kNone && node > 0) {
      // Its number will be used again, so the schedule must not remember it.
      if (!scheduled_.empty() && scheduled_.back() == node) {
        schedule_.Pop();
        scheduled_.pop_back();
      }
      nodes_.pop_back();
    }
    if (found) return kFound;
  }
  return kPaused;
}

// Whether the node's state was on its path before, with the same actions running since. The loop
// could only have passed time, which a schedule does by itself.
bool BestFirst::ClosesLoop(int node) const {
  const Space& space = arena_.space;
  for (; node != 0; node = nodes_[node].parent) {
    for (int slot = space.CountRunning(state_.data()); slot-- > 0;) {
      const int action = static_cast<int>(space.RunningAt(state_.data(), slot).action) - 1;
      if (nodes_[node].move == MoveOf(action, Part::kStart)) return false;
    }
    const int earlier = nodes_[nodes_[node].parent].state;
    if (earlier != kNone && std::equal(state_.begin(), state_.end() - 1, states_[earlier].begin()))
      return true;
  }
  return false;
}

// Takes up the newest node, whose state is in `state_`. True if it ends a plan within the bound.
bool BestFirst::Visit(int node, Turn& turn, double bound) {
  state_.back() = 0;
  if (task_.temporal) {
    if (!tactic_.reopen && !tactic_.tell_schedules_apart && states_.Find(state_) != kNone)
      return false;
    turn.work_left -= (tactic_.tell_schedules_apart ? 60 : 10) * int64_t{nodes_[node].steps};
    if (tactic_.tell_schedules_apart && ClosesLoop(node)) return false;
    const bool fits = Fits(node);
    turn.work_left -= kWorkPerScheduledMove * static_cast<int64_t>(path_.size());
    if (!fits) return false;
    if (tactic_.tell_schedules_apart) state_.back() = schedule_.Signature();
  }
  const double cost = nodes_[node].paid + task_.makespan_cost * ToTime(schedule_.makespan());
  if (task_.monotone && !IsCheaper(cost, bound)) return false;
  const int state = states_.Intern(state_);
  if (state == static_cast<int>(cheapest_.size())) {
    cheapest_.push_back(cost);
  } else if (tactic_.reopen && IsCheaper(cost, cheapest_[state])) {
    cheapest_[state] = cost;
  } else {
    return false;
  }
  nodes_[node].state = state;

  const std::optional<double> closing = stepper_.Finish(state_.data());
  const bool found = closing && IsCheaper(cost + *closing, bound);
  if (found) {
    found_ = {&arena_, std::vector<Move>(nodes_[node].steps), cost + *closing};
    for (int at = node; at != 0; at = nodes_[at].parent)
      found_.moves[nodes_[at].steps - 1] = nodes_[at].move;
  }
  Evaluate(node, cost, turn, bound);
  return found;
}

void BestFirst::Evaluate(int node, double cost, Turn& turn, double bound) {
  --turn.evaluations_left;
  goals_ = arena_.graph.goals;
  int landmarks = 0;
  int out_of_order = 0;
  if (tactic_.landmarks) {
    const size_t words = arena_.landmarks->words();
    turn.work_left -= 400 * static_cast<int64_t>(words);
    landmarks = CountLandmarks(node);
    if (const GoalOrder* order = tactic_.goal_order; order != nullptr && !order->empty()) {
      const Word* const accepted = accepted_.data() + nodes_[node].accepted * words;
      out_of_order = kStepsToRedo * order->CountPremature(state_.data(), accepted);
      if (tactic_.agenda)
        out_of_order += kStepsPerPostponedGoal * order->Postpone(state_.data(), accepted, goals_);
    }
  }
  Estimate estimate;
  if (tactic_.relaxed_plan) {
    const std::optional<Estimate> relaxed =
        relaxed_.Evaluate(state_.data(), goals_, tactic_.ambition);
    turn.work_left -= relaxed_.work();
    if (!relaxed) return;
    estimate = *relaxed;
    fulfilled_ |= estimate.distance == 0;
    const double least = cost + estimate.lost + (tactic_.trust_estimate ? estimate.cost : 0);
    if (task_.monotone && !IsCheaper(least, bound)) return;
  }
  if (tactic_.watch_deadlines) {
    turn.work_left -= 30 * static_cast<int64_t>(arena_.graph.operators.size());
    if (!forecast_->IsInTime(state_.data(), schedule_)) {
      out_of_time_ = true;
      return;
    }
  }

  const double best_before = best_key_;
  // After a jump that did not pay, the next one waits until the search has caught up.
  const bool jumped = node != 0 && nodes_[nodes_[node].parent].state == kNone;
  estimate.distance += out_of_order;
  Enqueue(node, cost, estimate, landmarks + out_of_order, turn);
  if (tactic_.lookahead && (!jumped || best_key_ < best_before)) next_ = LookAhead(node, turn);
}

int BestFirst::CountLandmarks(int node) {
  const int words = arena_.landmarks->words();
  const int inherited = nodes_[node].accepted;
  const size_t own = accepted_.size();
  accepted_.resize(own + words);
  Word* const accepted = accepted_.data() + own;
  const Word* const before =
      inherited == kNone ? nullptr : accepted_.data() + static_cast<size_t>(inherited) * words;
  if (before != nullptr) std::copy_n(before, words, accepted);
  const int missing = arena_.landmarks->Advance(state_.data(), accepted, missing_);
  if (words == 0 || (before != nullptr && std::equal(accepted, accepted + words, before))) {
    accepted_.resize(own);
  } else {
    nodes_[node].accepted = static_cast<int>(own / words);
  }
  return missing;
}

// Fills `moves_`, the most helpful first. Returns how many are preferred.
size_t BestFirst::ListMoves() {
  moves_.clear();
  arena_.space.Moves(state_.data(), moves_);
  if (tactic_.noise > 0 || tactic_.explore) {
    // Ends and timed snaps stay last, since they close off what could be done before them.
    const size_t starts = std::count_if(moves_.begin(), moves_.end(),
                                        [](Move move) { return PartOf(move) < Part::kEnd; });
    for (size_t i = starts; i > 1; --i) std::swap(moves_[i - 1], moves_[random_.Below(i)]);
  }
  if (!tactic_.relaxed_plan || !tactic_.preferred) return 0;
  helpfulness_.clear();
  for (auto move = moves_.begin(); move != moves_.end(); ++move) {
    // The relaxed plan cannot see whether its own choice fits in time.
    const int helpfulness = relaxed_.Helpfulness(*move, tactic_.broadly || task_.temporal);
    if (helpfulness == 0) continue;
    const auto place =
        std::upper_bound(helpfulness_.begin(), helpfulness_.end(), helpfulness, std::greater<>());
    std::rotate(moves_.begin() + (place - helpfulness_.begin()), move, move + 1);
    helpfulness_.insert(place, helpfulness);
  }
  return helpfulness_.size();
}

void BestFirst::Enqueue(int node, double cost, const Estimate& estimate, int landmarks,
                        Turn& turn) {
  const size_t preferred = ListMoves();
  turn.work_left -= 300 + 35 * static_cast<int64_t>(moves_.size());
  const double key = tactic_.weight_steps * nodes_[node].steps +
                     tactic_.weight_distance * estimate.distance +
                     (tactic_.weight_paid * cost + tactic_.weight_to_pay * estimate.cost +
                      tactic_.weight_wishes * (estimate.lost + estimate.forgone)) /
                         arena_.graph.cost_unit;

  const double remaining = estimate.distance + (estimate.cost + estimate.lost) /
                                                   arena_.graph.cost_unit * tactic_.by_cost;
  if (remaining < best_key_) {
    best_node_ = nodes_[node].record = node;
    frontier_.ClearLocal();
  }
  if (remaining < best_key_ || landmarks < fewest_landmarks_) {
    if (tactic_.hill_climb) frontier_ = {};
    if (tactic_.boost) frontier_.Boost();
  }
  best_key_ = std::min(best_key_, remaining);
  fewest_landmarks_ = std::min(fewest_landmarks_, landmarks);

  frontier_.Open(node, moves_, preferred);
  if (tactic_.hill_climb)
    return frontier_.Push(tactic_.preferred ? Frontier::kPreferredByKey : Frontier::kByKey, 0);
  if (tactic_.relaxed_plan) {
    frontier_.Push(Frontier::kByKey, key);
    if (preferred > 0) frontier_.Push(Frontier::kPreferredByKey, key);
    if (tactic_.local && nodes_[node].record == best_node_) {
      frontier_.Push(Frontier::kLocal, key);
      if (preferred > 0) frontier_.Push(Frontier::kPreferredLocal, key);
    }
  }
  if (tactic_.landmarks && (tactic_.relaxed_plan || tactic_.goal_order != nullptr)) {
    frontier_.Push(Frontier::kByLandmarks, landmarks);
    if (preferred > 0) frontier_.Push(Frontier::kPreferredByLandmarks, landmarks);
  }
  if (tactic_.novelty) {
    const int group = nodes_[node].group = tactic_.landmarks ? landmarks : estimate.distance;
    const Node& parent = nodes_[std::max(nodes_[node].parent, 0)];
    const Word* const earlier =
        node != 0 && parent.group == group ? states_[parent.state].data() : nullptr;
    frontier_.Push(Frontier::kByNovelty,
                   kNoveltyRank * novelty_.Record(state_.data(), group, earlier) + group);
    turn.work_left -= (earlier == nullptr ? 30 : 2) * int64_t{30 + task_.logic.fact_words()};
  }
  if (tactic_.explore) frontier_.PushKind(estimate.distance, nodes_[node].steps);
}

bool BestFirst::CanStart(Move move) const {
  if (PartOf(move) >= Part::kEnd) return true;
  return task_.logic.Holds(task_.actions[ActionOf(move)].start.condition, state_.data());
}

// Tries another way to what a step of the relaxed plan was for.
bool BestFirst::Substitute(int& node, const RelaxedPlanner::Step& step) {
  const RelaxedGraph& graph = arena_.graph;
  for (const int op : graph.achievers[step.purpose]) {
    const Move move = graph.operators[op].move;
    if (move != kNone && PartOf(move) < Part::kEnd && CanStart(move) && Extend(node, move))
      return true;
  }
  return false;
}

// Carries out as much of the relaxed plan as can be. Returns the node reached, or kNone if that is
// no more than one move away.
int BestFirst::LookAhead(int node, Turn& turn) {
  std::vector<RelaxedPlanner::Step> steps = relaxed_.steps();
  std::stable_sort(steps.begin(), steps.end(),
                   [](const auto& a, const auto& b) { return a.depth < b.depth; });
  const auto demand = [&](Move move, int change) {
    if (move == kTimedMove) return;
    const GroundAction& action = task_.actions[ActionOf(move)];
    for (const Snap* snap : {&action.start, &action.invariant}) {
      for (const int part : task_.logic.Conjuncts(snap->condition)) {
        const Logic::Condition& literal = task_.logic.condition(part);
        if (literal.kind == Logic::Condition::kFact) demand_[literal.subject] += change;
      }
    }
  };
  // How many other steps need a fact that this one would take away for good.
  const auto harm = [&](Move move) {
    if (PartOf(move) >= Part::kEnd) return std::numeric_limits<int>::max() - 1;
    const GroundAction& action = task_.actions[ActionOf(move)];
    int count = 0;
    demand(move, -1);
    for (const GroundEffect& effect : action.start.effects) {
      for (const int fact : effect.deletes)
        count += Makes(action.end, fact, true) ? 0 : demand_[fact];
    }
    demand(move, 1);
    return count;
  };

  int reached = node;
  std::vector<std::pair<int, size_t>> ready;
  while (!steps.empty()) {
    turn.work_left -= 30 * static_cast<int64_t>(steps.size()) + stepper_.work_per_move();
    ready.clear();
    for (size_t i = 0; i < steps.size(); ++i) {
      if (CanStart(steps[i].move)) ready.emplace_back(0, i);
    }
    for (const auto& entry : ready) demand(steps[entry.second].move, 1);
    for (auto& entry : ready)
      entry.first = std::min(harm(steps[entry.second].move), 1) +
                    (PartOf(steps[entry.second].move) >= Part::kEnd);
    for (const auto& entry : ready) demand(steps[entry.second].move, -1);
    std::sort(ready.begin(), ready.end());
    size_t taken = steps.size();
    for (size_t i = 0; i < ready.size() && taken == steps.size(); ++i) {
      if (Extend(reached, steps[ready[i].second].move)) taken = ready[i].second;
    }
    for (size_t i = 0; i < steps.size() && taken == steps.size(); ++i) {
      turn.work_left -= 15 * static_cast<int64_t>(arena_.graph.achievers[steps[i].purpose].size());
      if (arena_.graph.IsTrue(steps[i].purpose, state_.data()) || Substitute(reached, steps[i]))
        taken = i;
    }
    if (taken == steps.size()) break;
    steps.erase(steps.begin() + static_cast<int>(taken));
  }
  return nodes_[reached].steps > nodes_[node].steps + 1 ? reached : kNone;
}

}  // namespace platy::planner
