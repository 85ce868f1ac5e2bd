#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_FRONTIER_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_FRONTIER_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "coordinator/planner/search/random.h"
#include "coordinator/planner/search/space.h"

namespace platy::planner {

// The moves that a search has yet to try, in several queues that take turns. A node is queued with
// all its moves at once, and a move that one queue has handed out is gone from the others.
class Frontier {
 public:
  enum Queue {
    kByKey,
    kPreferredByKey,
    kByLandmarks,
    kPreferredByLandmarks,
    kByNovelty,
    kLocal,
    kPreferredLocal,
    kAtRandom
  };
  struct Edge {
    int node = 0;
    Move move = 0;
  };

  // Takes a node whose first `preferred` moves are the preferred ones. Push it next.
  void Open(int node, std::span<const Move> moves, size_t preferred);
  // Lower keys go first, then older nodes.
  void Push(Queue queue, double key);
  // For kAtRandom, which picks a kind and then a node of that kind.
  void PushKind(int distance, int steps);
  void ClearLocal();
  // Gives the queues of preferred moves many turns in a row.
  void Boost();
  std::optional<Edge> Pop(Random& random);
  int64_t bytes() const;

 private:
  struct Opening {
    int node = 0;
    size_t next = 0;
    size_t preferred_end = 0;
    size_t end = 0;
  };
  struct Entry {
    double key = 0;
    int opening = 0;
    bool operator<(const Entry& other) const {
      return key != other.key ? key > other.key : opening > other.opening;
    }
  };

  Opening* Top(int queue, Random& random);

  std::vector<Opening> openings_;
  std::vector<Move> moves_;
  std::array<std::vector<Entry>, kAtRandom> heaps_;
  TupleTable<int> kind_keys_;
  std::vector<std::vector<int>> kinds_;
  std::vector<int> filled_kinds_;
  std::array<int64_t, kAtRandom + 1> turns_ = {};
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_FRONTIER_H_
