// The ids that a graph's caller has chosen, which stand for Platy's own wherever an item is named.
#ifndef PLATY_COORDINATOR_HANDLERS_GRAPH_NAMES_H_
#define PLATY_COORDINATOR_HANDLERS_GRAPH_NAMES_H_

#include <string>

#include "coordinator/handlers/services.h"

namespace platy {

// The id of the graph that has a task with this caller's id, or "".
absl::StatusOr<std::string> GraphNaming(Store& store, const std::string& task_id);

// For a caller's id that names no item of the backlog, Platy's own. Otherwise `typed`.
std::string InternalId(Services& services, const std::string& typed);

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDLERS_GRAPH_NAMES_H_
