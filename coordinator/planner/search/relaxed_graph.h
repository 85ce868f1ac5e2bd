#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_RELAXED_GRAPH_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_RELAXED_GRAPH_H_

#include <span>
#include <vector>

#include "coordinator/planner/budget.h"
#include "coordinator/planner/search/space.h"

namespace platy::planner {

// Lists, stored back to back.
template <typename T>
class Lists {
 public:
  void Add(std::span<const T> list) {
    items_.insert(items_.end(), list.begin(), list.end());
    starts_.push_back(static_cast<int>(items_.size()));
  }
  std::span<const T> operator[](int index) const {
    return {items_.data() + starts_[index], items_.data() + starts_[index + 1]};
  }

 private:
  std::vector<T> items_;
  std::vector<int> starts_ = {0};
};

// A space without its deletes, as an AND/OR graph: a proposition is reached by any of its
// operators, and an operator needs all of its propositions. The task's facts are the first
// propositions; the rest stand for negations, comparisons, compound conditions and running actions.
struct RelaxedGraph {
  struct Operator {
    Move move = kNone;  // kNone for a step of mere logic.
    int steps = 0;
    double cost = 0;
    const GroundEffect* effect = nullptr;
  };
  // An operator's numeric effects may bring a comparison closer (Scala et al. 2016).
  struct Boost {
    int proposition = 0;
    double gain = NAN;  // NaN if it depends on the state.
  };
  // The proposition is true in a state where Holds(condition) equals `wanted`.
  struct Meaning {
    int condition = kNone;
    bool wanted = true;
  };
  // A fluent that conditions want high. Each operator that raises it gives `replenished`.
  struct Stock {
    int fluent = 0;
    int replenished = 0;
  };
  struct Progress {
    int started = kNone;
    int ended = kNone;
  };

  // Incomplete if the meter is spent.
  RelaxedGraph(const Space& space, Meter& meter);

  int propositions() const { return static_cast<int>(meanings.size()); }
  // For the conditions that monitors wait for.
  int PropositionOf(int condition) const { return by_condition[2 * condition + 1]; }
  bool IsTrue(int proposition, const Word* state) const {
    if (proposition < space.task().facts) return Test(state, proposition);
    const Meaning& meaning = meanings[proposition];
    return meaning.condition != kNone &&
           space.task().logic.Holds(meaning.condition, state) == meaning.wanted;
  }
  // Appends the propositions that are true in the state without any operator.
  void Seed(const Word* state, std::vector<int>& true_propositions) const;

  const Space& space;
  std::vector<Meaning> meanings;  // By proposition.
  std::vector<int> tested;        // The negations and comparisons.
  std::vector<int> by_condition;
  std::vector<Operator> operators;
  Lists<int> needs, gives;  // By operator.
  Lists<Boost> boosts;
  Lists<int> consumers, achievers;  // By proposition.
  std::vector<int> goals;
  std::vector<Stock> stocks;
  std::vector<Progress> progress;  // By split action.
  std::vector<int> timed_pending;  // By timed snap.
  // A typical cost of one step, to compare costs with distances.
  double cost_unit = 1;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_RELAXED_GRAPH_H_
