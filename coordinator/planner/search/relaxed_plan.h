#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_RELAXED_PLAN_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_RELAXED_PLAN_H_

#include <cstdint>
#include <optional>
#include <queue>
#include <vector>

#include "coordinator/planner/search/random.h"
#include "coordinator/planner/search/relaxed_graph.h"

namespace platy::planner {

// What a relaxed plan sets out to do besides reaching the hard goal: which preferences to grant.
struct Ambition {
  enum Kind { kNone, kWorthwhile, kChosen };
  Kind kind = kNone;
  std::vector<bool> chosen;  // By wish.
  bool replenish = false;    // And whether to top up each fluent that it would overdraw.
};

struct Estimate {
  int distance = 0;
  double cost = 0;
  double lost = 0;     // The weight of the wishes that no plan from here can grant.
  double forgone = 0;  // That of the wishes that were judged not worth their cost.
};

// The FF heuristic (Hoffmann & Nebel 2001) over additive costs. Each thread needs its own.
class RelaxedPlanner {
 public:
  struct Step {
    Move move = 0;
    int purpose = 0;  // The proposition that it is there for.
    int depth = 0;    // 0 if its conditions hold already.
  };

  explicit RelaxedPlanner(const RelaxedGraph& graph);

  // Chooses achievers by length or by cost, each scaled at random by up to `noise` times more.
  void Reweigh(bool by_cost, double noise, Random& random);
  // Nothing if the state is a dead end. `goals` are propositions.
  std::optional<Estimate> Evaluate(const Word* state, const std::vector<int>& goals,
                                   const Ambition& ambition);

  // These describe the last evaluation.
  const std::vector<Step>& steps() const { return steps_; }
  // 0 unless the move is one that the relaxed plan could begin with; then higher, the more of its
  // first subgoals it reaches. With `broadly`, that includes other ways to reach any one of them.
  int Helpfulness(Move move, bool broadly) const;
  // Roughly the nanoseconds that it took.
  int64_t work() const { return work_; }

 private:
  struct Counter {
    int waiting = 0;
    int cost = 0;
  };
  struct Reached {
    int cost = 0;
    int supporter = kNone;
    int repetitions = 1;
  };

  void CollectWanted(const Wish& wish, const Word* state);
  void Explore(const Word* state, int targets);
  void Reach(int proposition, int cost, int supporter, int repetitions);
  void Fire(int op, const Word* state);
  int Repetitions(int op, const RelaxedGraph::Boost& boost, const Word* state);
  void Support(int proposition, Estimate& estimate);
  void Unmark(size_t propositions, size_t steps);
  void Pursue(const Ambition& ambition, Estimate& estimate);
  void Replenish(const Word* state, Estimate& estimate);

  const RelaxedGraph& graph_;
  const Task& task_;
  std::vector<Counter> fresh_, counters_;  // By operator.
  std::vector<int> unconditional_;
  std::vector<Reached> reached_;  // By proposition.
  std::vector<std::vector<int>> buckets_;
  size_t buckets_used_ = 0;
  std::priority_queue<int64_t> far_;
  std::vector<int> wanted_;
  // For each wish that is still open: its number, and where its part of `wanted_` ends.
  std::vector<std::pair<int, size_t>> open_wishes_;
  size_t hard_wanted_ = 0;
  std::vector<char> is_target_, is_marked_;
  std::vector<char> in_plan_;  // By move: 1, or 2 if it is ready too.
  std::vector<int> marked_, stack_;
  std::vector<Step> steps_;
  State scratch_;
  std::vector<double> balances_;  // By fluent.
  int64_t work_ = 0;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_RELAXED_PLAN_H_
