#include <algorithm>

#include "coordinator/planner/search/members.h"
#include "coordinator/planner/search/replay.h"

namespace platy::planner {
namespace {

// How much dearer than the best plan the one that it works on may get, to leave a local optimum.
constexpr double kSlack = 0.04;
constexpr int kMostAllowanceDoublings = 6;

class Rebuilder : public Member {
 public:
  Rebuilder(const Arena& arena, bool preferred, uint64_t seed)
      : arena_(arena),
        task_(arena.task),
        preferred_(preferred),
        random_(seed),
        search_(arena, seed + 1),
        replayer_(arena) {
    for (const Wish& wish : task_.wishes) has_preferences_ |= wish.weight != kInfinity;
  }

  Report Work(Turn& turn, const Candidate* best) override {
    if (best->arena == &arena_ && (!current_ || IsCheaper(best->cost, record_))) {
      current_ = *best;
      record_ = best->cost;
    }
    if (!current_) return {kSpent};
    Report report;
    while (!turn.IsOver()) {
      if (allowance_ <= 0) BeginTrial(turn);
      ContinueTrial(turn);
      if (allowance_ > 0 || !outcome_) continue;
      replayer_.Trim(*outcome_, turn);
      if (IsBetter(*outcome_, report.plan ? *report.plan : *best)) report.plan = outcome_;
      record_ = std::min(record_, outcome_->cost);
      if (outcome_->cost <=
          std::max(current_->cost, record_ + kSlack * random_.Fraction() * std::abs(record_))) {
        current_ = std::move(outcome_);
      }
    }
    return report;
  }

  int64_t bytes() const override { return search_.bytes(); }

 private:
  bool Involves(Move move, int object) const {
    if (move == kTimedMove) return false;
    const std::vector<int>& objects = task_.actions[ActionOf(move)].objects;
    return std::find(objects.begin(), objects.end(), object) != objects.end();
  }

  // Drops a few moves, or from some point on all those of a few objects.
  void PunchHoles(std::vector<Move>& moves) {
    for (int holes = 1 + random_.Below(3); holes > 0 && !moves.empty(); --holes) {
      const auto chosen = moves.begin() + random_.Below(moves.size());
      if (*chosen == kTimedMove || task_.actions[ActionOf(*chosen)].objects.empty() ||
          random_.OneIn(3)) {
        moves.erase(chosen);
        continue;
      }
      const std::vector<int>& objects = task_.actions[ActionOf(*chosen)].objects;
      const int object = objects[random_.Below(objects.size())];
      moves.erase(std::remove_if(random_.OneIn(2) ? moves.begin() : chosen, moves.end(),
                                 [&](Move move) { return Involves(move, object); }),
                  moves.end());
    }
  }

  // Most of what the present plan grants, and a few more.
  Ambition ChooseWishes(const Candidate& plan) {
    if (random_.OneIn(4)) return {Ambition::kWorthwhile};
    Ambition ambition = {Ambition::kChosen};
    const State state = replayer_.FinalState(plan);
    const bool lets_go = random_.OneIn(2);
    std::vector<std::pair<double, size_t>> broken;
    for (const Wish& wish : task_.wishes) {
      const bool granted = replayer_.stepper().Grants(wish, state.data());
      if (!granted)
        broken.emplace_back(-wish.weight * random_.Fraction() / (0.01 + random_.Fraction()),
                            ambition.chosen.size());
      ambition.chosen.push_back(granted && !(lets_go && random_.OneIn(8)));
    }
    std::sort(broken.begin(), broken.end());
    broken.resize(std::min<size_t>(broken.size(), 1 << random_.Below(4)));
    for (const auto& entry : broken) ambition.chosen[entry.second] = true;
    return ambition;
  }

  void BeginTrial(Turn& turn) {
    const Candidate& plan = *current_;
    std::vector<Move> prefix = plan.moves;
    Tactic tactic = {.preferred = preferred_,
                     .by_cost = true,
                     .noise = 0.05 + random_.Fraction() * random_.Fraction()};
    tactic.lookahead = !has_preferences_ && random_.OneIn(3);
    tactic.weight_distance = random_.OneIn(4) ? 1 : 0.2;
    tactic.weight_to_pay = 1;
    tactic.weight_paid = random_.OneIn(4) ? 0 : random_.Fraction();
    bound_ = kInfinity;
    if (random_.OneIn(3)) {
      prefix.resize(random_.OneIn(4) ? 0 : random_.Below(prefix.size() + 1));
      if (random_.OneIn(2) && !has_preferences_) {
        bound_ = plan.cost;
        tactic.reopen = true;
        tactic.trust_estimate = !task_.temporal;
      }
    } else if (!has_preferences_ || !random_.OneIn(4)) {
      PunchHoles(prefix);
    }
    if (has_preferences_) {
      tactic.ambition = ChooseWishes(plan);
      tactic.weight_wishes = random_.OneIn(2) ? 1 : 4 * random_.Fraction();
    }
    tactic.broadly = random_.OneIn(2);
    tactic.boost = random_.OneIn(2);
    tactic.local = random_.OneIn(2);
    tactic.ambition.replenish = random_.OneIn(2);
    search_.Start(tactic, prefix);
    turn.work_left -= 5 * static_cast<int64_t>(arena_.graph.operators.size()) +
                      (replayer_.stepper().work_per_move() + (task_.temporal ? 400 : 0)) *
                          static_cast<int64_t>(prefix.size());
    outcome_.reset();
    // Mostly short trials, and now and then a long one.
    const int doublings = std::min(std::countr_zero(random_.Next()), kMostAllowanceDoublings);
    allowance_ = static_cast<int64_t>(100 + 3 * plan.moves.size()) << doublings;
  }

  // Leaves no allowance once the trial is over.
  void ContinueTrial(Turn& turn) {
    const int64_t held_back = std::max<int64_t>(turn.evaluations_left - allowance_, 0);
    turn.evaluations_left -= held_back;
    const int64_t granted = turn.evaluations_left;
    const BestFirst::Status status = search_.Run(turn, outcome_ ? outcome_->cost : bound_);
    allowance_ -= granted - turn.evaluations_left;
    turn.evaluations_left += held_back;
    if (status == BestFirst::kFound) outcome_ = search_.found();
    // With preferences or rewards, a goal state may be only a stop on the way.
    const bool may_gain = !task_.monotone || (has_preferences_ && !search_.fulfilled());
    if (status == BestFirst::kExhausted || (outcome_ && !may_gain)) allowance_ = 0;
  }

  const Arena& arena_;
  const Task& task_;
  const bool preferred_;
  bool has_preferences_ = false;
  Random random_;
  BestFirst search_;
  Replayer replayer_;
  std::optional<Candidate> current_;
  double record_ = kInfinity;
  // Of the trial under way.
  int64_t allowance_ = 0;  // Evaluations.
  double bound_ = kInfinity;
  std::optional<Candidate> outcome_;
};

}  // namespace

std::unique_ptr<Member> NewRebuilder(const Arena& arena, bool preferred, uint64_t seed) {
  return std::make_unique<Rebuilder>(arena, preferred, seed);
}

}  // namespace platy::planner
