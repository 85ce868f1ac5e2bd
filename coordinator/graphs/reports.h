// A graph's results and events, which are worked out from the store each time they are asked for.
#ifndef PLATY_COORDINATOR_GRAPHS_REPORTS_H_
#define PLATY_COORDINATOR_GRAPHS_REPORTS_H_

#include <vector>

#include "coordinator/graphs/graph.h"

namespace platy::graphs {

v1::PlatoGraph Show(const Graph& graph);

absl::StatusOr<v1::PlatoResults> ResultsOf(Services& services, const Graph& graph);

v1::PlatoGraphReview ReviewOf(const Graph& graph);

// Those of the named task, oldest first.
absl::StatusOr<std::vector<v1::PlatoEvent>> EventsOf(Store& store, const Graph& graph);

inline std::string ResultId(const Member& member) { return "result-" + member.shown.task_id(); }
inline std::string SynthesisId(const Graph& graph) { return "synthesis-" + graph.parent.task_id(); }

}  // namespace platy::graphs

#endif  // PLATY_COORDINATOR_GRAPHS_REPORTS_H_
