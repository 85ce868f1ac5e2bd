// What the rest of the coordinator needs of task graphs.
#ifndef PLATY_COORDINATOR_PLATO_SERVICE_H_
#define PLATY_COORDINATOR_PLATO_SERVICE_H_

#include <string>
#include <utility>
#include <vector>

#include "coordinator/service/services.h"
#include "platy/v1/inspect.pb.h"

namespace platy::plato {

void AddTools(Services& services, rpc::Handlers& handlers);

// Whether this is the internal id of a graph, of one of its tasks or of its landing.
bool IsGraphId(absl::string_view id);

// The command, in backticks, that starts a run for what has this internal id.
std::string CommandThatStarts(const std::string& id);

// The text with the commands that suit a graph, where it advises those that suit the backlog.
std::string WithGraphAdvice(const std::string& text, const std::string& task_id);

// For a caller's id that names no item of the backlog, the internal one. Otherwise `typed`.
std::string InternalId(Services& services, const std::string& typed);

// As Serve, for a request whose `item_id` may also be a caller's id.
template <typename Request, typename Result>
void ServeByAnyId(Services& services, rpc::Handlers& handlers,
                  Result (*handle)(Services&, const Request&, rpc::Call&)) {
  const auto bound = [&services, handle](Request request, rpc::Call& call) {
    request.set_item_id(InternalId(services, request.item_id()));
    return handle(services, request, call);
  };
  if constexpr (std::is_same_v<Result, absl::Status>) {
    handlers.AddStream<Request>(bound);
  } else {
    handlers.Add<Request>(bound);
  }
}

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

}  // namespace platy::plato

#endif  // PLATY_COORDINATOR_PLATO_SERVICE_H_
