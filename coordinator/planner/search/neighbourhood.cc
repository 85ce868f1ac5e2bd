#include <algorithm>
#include <queue>

#include "coordinator/planner/search/members.h"
#include "coordinator/planner/search/replay.h"

namespace platy::planner {
namespace {

constexpr int kFewestStates = 2000;

// Two phases, in small steps: grow the graph breadth first from the plan, then run Dijkstra in it.
class Neighbourhood : public Member {
 public:
  explicit Neighbourhood(const Arena& arena)
      : arena_(arena),
        stepper_(arena.space),
        replayer_(arena),
        state_(arena.space.width()),
        next_(state_) {}

  Report Work(Turn& turn, const Candidate* best) override {
    while (!turn.IsOver()) {
      if (states_.size() == 0) Seed(*best);
      if (labels_.empty()) {
        Grow(turn);
      } else if (!queue_.empty()) {
        Relax(turn);
      } else if (std::optional<Candidate> plan = Conclude(*best, turn)) {
        return {kActive, std::move(plan)};
      } else if (covers_all_) {
        return {kSpent};
      }
    }
    return {};
  }

  int64_t bytes() const override {
    return states_.bytes() + static_cast<int64_t>(edges_.capacity() * sizeof(Edge) +
                                                  labels_.capacity() * sizeof(Label));
  }

 private:
  struct Edge {
    int to = 0;
    Move move = 0;
    double cost = 0;
  };
  struct Label {
    double cost = kInfinity;
    int parent = kNone;
    Move move = kNone;
  };

  void Seed(const Candidate& plan) {
    state_ = stepper_.initial().value_or(State());
    states_.Intern(state_);
    for (const Move move : plan.moves) {
      stepper_.Apply(state_.data(), move, next_.data());
      std::swap(state_, next_);
      states_.Intern(state_);
    }
    limit_ = std::max(limit_, 2 * states_.size());
    covers_all_ = true;
  }

  // Once the graph is full, the states that are left only add their edges into it.
  void Grow(Turn& turn) {
    const int from = static_cast<int>(first_edges_.size()) - 1;
    if (from == states_.size()) {
      labels_.resize(states_.size());
      labels_[0].cost = 0;
      queue_.emplace(0, 0);
      return;
    }
    state_.assign(states_[from].begin(), states_[from].end());
    --turn.evaluations_left;
    moves_.clear();
    arena_.space.Moves(state_.data(), moves_);
    turn.work_left -= 300 + (80 + stepper_.work_per_move()) * static_cast<int64_t>(moves_.size());
    for (const Move move : moves_) {
      const std::optional<Transition> transition =
          stepper_.Apply(state_.data(), move, next_.data());
      if (!transition) continue;
      const int to = states_.size() < limit_ ? states_.Intern(next_) : states_.Find(next_);
      if (to != kNone) edges_.push_back({to, move, std::max(transition->cost, 0.0)});
      covers_all_ &= to != kNone;
    }
    first_edges_.push_back(edges_.size());
  }

  void Relax(Turn& turn) {
    const auto [negated_cost, from] = queue_.top();
    queue_.pop();
    turn.work_left -= 300;
    if (-negated_cost > labels_[from].cost) return;
    const double total =
        labels_[from].cost + stepper_.Finish(states_[from].data()).value_or(kInfinity);
    if (total < cheapest_.first) cheapest_ = {total, from};
    for (size_t index = first_edges_[from]; index < first_edges_[from + 1]; ++index) {
      const Edge& edge = edges_[index];
      const double cost = labels_[from].cost + edge.cost;
      if (cost >= labels_[edge.to].cost) continue;
      labels_[edge.to] = {cost, from, edge.move};
      queue_.emplace(-cost, edge.to);
    }
  }

  // Starts over: with a larger graph, unless this one held a better plan.
  std::optional<Candidate> Conclude(const Candidate& best, Turn& turn) {
    std::optional<Candidate> plan;
    if (IsCheaper(cheapest_.first, best.cost)) {
      plan = {&arena_, {}, cheapest_.first};
      for (int at = cheapest_.second; at != 0; at = labels_[at].parent)
        plan->moves.push_back(labels_[at].move);
      std::reverse(plan->moves.begin(), plan->moves.end());
      replayer_.Trim(*plan, turn);
    } else {
      limit_ = std::min(limit_, 1 << 28) * 2;
    }
    states_ = {};
    edges_.clear();
    first_edges_ = {0};
    labels_.clear();
    cheapest_ = {kInfinity, kNone};
    return plan;
  }

  const Arena& arena_;
  Stepper stepper_;
  Replayer replayer_;
  int limit_ = kFewestStates;
  bool covers_all_ = false;
  TupleTable<Word> states_;
  std::vector<Edge> edges_;
  std::vector<size_t> first_edges_ = {0};  // By state.
  std::vector<Label> labels_;
  std::priority_queue<std::pair<double, int>> queue_;
  std::pair<double, int> cheapest_ = {kInfinity, kNone};  // The cost of a plan, and its last state.
  State state_, next_;
  std::vector<Move> moves_;
};

}  // namespace

std::unique_ptr<Member> NewNeighbourhood(const Arena& arena) {
  return std::make_unique<Neighbourhood>(arena);
}

}  // namespace platy::planner
