#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_ARENA_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_ARENA_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "coordinator/planner/search/landmarks.h"
#include "coordinator/planner/search/relaxed_graph.h"
#include "coordinator/planner/search/schedule.h"
#include "coordinator/planner/search/stepper.h"

namespace platy::planner {

// A space and all that is worked out about it beforehand. Immutable, so threads share it.
struct Arena {
  // Unusable if the meter is spent.
  Arena(const Task& task, Space::Splitting splitting, Meter& meter)
      : task(task), space(task, splitting), footprints(task), graph(space, meter) {
    const Stepper stepper(space);
    if (stepper.initial() && !meter.spent())
      landmarks.emplace(graph, stepper.initial()->data(), meter);
  }

  const Task& task;
  const Space space;
  const Footprints footprints;
  const RelaxedGraph graph;
  std::optional<Landmarks> landmarks;
};

// A plan that has not been validated yet.
struct Candidate {
  const Arena* arena = nullptr;
  std::vector<Move> moves;
  double cost = 0;
};

// Whether `cost` is lower by more than rounding.
inline bool IsCheaper(double cost, double other) {
  return cost + 1e-9 * (1 + std::abs(cost)) < other;
}

inline bool IsBetter(const Candidate& a, const Candidate& b) {
  return IsCheaper(a.cost, b.cost) ||
         (!IsCheaper(b.cost, a.cost) && a.moves.size() < b.moves.size());
}

// A share of computing. It is counted in estimated nanoseconds, not measured, so that a search does
// the same on every run.
struct Turn {
  const Budget& budget;
  int64_t work_left = 0;
  int64_t evaluations_left = 0;
  std::atomic<bool> abandoned = false;

  bool IsOver() const {
    return work_left <= 0 || evaluations_left <= 0 || abandoned || budget.OutOfTime();
  }
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_ARENA_H_
