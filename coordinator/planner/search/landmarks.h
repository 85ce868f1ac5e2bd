#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_LANDMARKS_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_LANDMARKS_H_

#include <vector>

#include "coordinator/planner/search/relaxed_graph.h"

namespace platy::planner {

// The propositions that every relaxed plan passes through (Keyder, Richter & Helmert 2010), counted
// as LAMA counts them (Richter & Westphal 2010). Immutable.
class Landmarks {
 public:
  struct Landmark {
    int proposition = 0;
    bool is_goal = false;
    std::vector<int> needs;         // The propositions that all its first achievers need.
    std::vector<int> enables;       // The landmarks that have this one among those.
    std::vector<int> always_needs;  // The landmarks that every achiever needs.
  };
  struct Scratch {
    std::vector<int> missing;
    std::vector<char> is_settled;
  };

  Landmarks(const RelaxedGraph& graph, const Word* initial, Meter& meter);

  const std::vector<Landmark>& all() const { return landmarks_; }
  // The size of a set of landmarks.
  int words() const { return WordsFor(landmarks_.size()); }
  // Adds those that hold in the state to `accepted`, the ones met on the way to it. Returns how
  // many are yet to be reached, for the first time or again.
  int Advance(const Word* state, Word* accepted, Scratch& scratch) const;

 private:
  const RelaxedGraph& graph_;
  std::vector<Landmark> landmarks_;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_LANDMARKS_H_
