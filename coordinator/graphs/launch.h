// Starting a graph as an ordinary run on a branch of its own, and steering it.
#ifndef PLATY_COORDINATOR_GRAPHS_LAUNCH_H_
#define PLATY_COORDINATOR_GRAPHS_LAUNCH_H_

#include <optional>
#include <string>

#include "coordinator/graphs/graph.h"
#include "coordinator/rules/scheduling/surfaces.h"
#include "platy/v1/plato.pb.h"

namespace platy::graphs {

inline constexpr size_t kLongestDescription = 512 << 10;

// Who asks, and with what.
struct Caller {
  std::string request_id;
  Strings environment;
  std::optional<int> workers;
  // Counts against the budgets of the run that is started.
  v1::Usage spent;
};

// Starts the plan's children; with none, its parent alone. A child without allowed tools has no
// limits. Checks the structure, and leaves the rest of validation to the caller.
absl::StatusOr<Graph> Launch(Services& services, const v1::PlatoPlan& plan, const Caller& caller);

// The same for a lone task whose work is to write a plan, which nothing verifies.
absl::StatusOr<Graph> LaunchDraft(Services& services, const v1::PlatoPlan& plan,
                                  const Caller& caller);

// Lets the named tasks go on, in a new run if theirs has ended.
absl::Status Resume(Services& services, const Graph& graph, const Caller& caller);

// Answers the question of the one named task that has any. A no fails the task.
absl::Status Answer(Services& services, const Graph& graph, bool approve, const std::string& reason,
                    const Caller& caller);

// Waits until `done` holds of the graph that `id` names, the time is up or the call is over.
absl::StatusOr<Graph> AwaitGraph(Services& services, rpc::Call& call, const std::string& id,
                                 absl::Duration patience,
                                 absl::FunctionRef<bool(const Graph&)> done);

absl::StatusOr<v1::PlatoDraft> DraftPlan(Services& services,
                                         const v1::PlatoDraftPlanRequest& request, rpc::Call& call);

absl::StatusOr<v1::PlatoLanded> Land(Services& services, const v1::PlatoLandRequest& request,
                                     rpc::Call& call);

}  // namespace platy::graphs

#endif  // PLATY_COORDINATOR_GRAPHS_LAUNCH_H_
