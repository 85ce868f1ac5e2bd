// What the rest of the coordinator needs of task graphs.
#ifndef PLATY_COORDINATOR_GRAPHS_AS_ITEMS_H_
#define PLATY_COORDINATOR_GRAPHS_AS_ITEMS_H_

#include <string>
#include <utility>
#include <vector>

#include "coordinator/handlers/services.h"
#include "platy/v1/inspect.pb.h"

namespace platy::graphs {

void AddTools(Services& services, rpc::Handlers& handlers);

// One line for each graph that has not completed.
absl::StatusOr<std::vector<v1::ItemStatus>> OpenGraphs(Services& services);

// One line for each of the newest graphs that have completed and wait for `platy land`.
absl::StatusOr<std::vector<v1::ItemStatus>> UnlandedGraphs(Services& services);

// These take an internal id, and are NOT_FOUND if it names nothing.

// The item's id is the graph's.
absl::StatusOr<v1::ItemStatus> StatusOf(Services& services, const std::string& id);
// Pairs of commits: what has landed on the graph's branch, or is saved.
absl::StatusOr<std::vector<std::pair<std::string, std::string>>> ChangesOf(Services& services,
                                                                           const std::string& id);

}  // namespace platy::graphs

#endif  // PLATY_COORDINATOR_GRAPHS_AS_ITEMS_H_
