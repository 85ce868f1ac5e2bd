#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_FORECAST_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_FORECAST_H_

#include <optional>
#include <queue>
#include <vector>

#include "coordinator/planner/search/relaxed_graph.h"
#include "coordinator/planner/search/schedule.h"

namespace platy::planner {

// A temporal relaxed planning graph (Do & Kambhampati 2003): how soon each proposition could hold,
// given the schedule so far and the facts that timed literals end for good. One for each thread.
class Forecast {
 public:
  explicit Forecast(const RelaxedGraph& graph);

  // False if it is too late for the goal.
  bool IsInTime(const Word* state, const Schedule& schedule);

 private:
  struct Timing {
    Ticks duration = 0;  // From the action's start to the operator's effect.
    Ticks earliest = 0;
    Ticks latest_start = kForever;
  };

  void Reach(int proposition, Ticks time);
  void Fire(int op, Ticks now);

  const RelaxedGraph& graph_;
  const Task& task_;
  std::vector<Timing> timings_;  // By operator.
  std::vector<int> waiting_;
  std::vector<Ticks> times_;  // By proposition.
  std::vector<int> seeds_;
  std::priority_queue<std::pair<Ticks, int>> queue_;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_FORECAST_H_
