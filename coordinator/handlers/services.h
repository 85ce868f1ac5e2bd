// What every handler works with, and how it is registered.
#ifndef PLATY_COORDINATOR_HANDLERS_SERVICES_H_
#define PLATY_COORDINATOR_HANDLERS_SERVICES_H_

#include <atomic>
#include <string>

#include "common/process/subprocess.h"
#include "common/rpc/handlers.h"
#include "coordinator/backlog/project.h"
#include "coordinator/engine/effect_runner.h"
#include "coordinator/engine/engine.h"
#include "platy/v1/options.pb.h"

namespace platy {

class Access;
class Notifier;
class WorkArchive;

// Outlives the handlers.
struct Services {
  Project& project;
  Store& store;
  Engine& engine;
  EffectRunner& effects;
  Access& access;
  WorkArchive& archive;
  Notifier& notifier;
  // Open WatchRun calls.
  std::atomic<int> watchers = 0;
  // Held by whoever changes the backlog's files.
  absl::Mutex writing_files;
};

// Gives a run that is not attached its local worker, with the caller's environment, unless it has
// one or wants none.
absl::Status StartLocalWorker(Services& services, const std::string& run_id, Environment env);

// Registers `handle(services, request, call)`, which returns a StatusOr of the response, or a
// Status if it streams.
template <typename Request, typename Result>
void Serve(Services& services, rpc::Handlers& handlers,
           Result (*handle)(Services&, const Request&, rpc::Call&)) {
  const auto bound = [&services, handle](const Request& request, rpc::Call& call) {
    return handle(services, request, call);
  };
  if constexpr (std::is_same_v<Result, absl::Status>) {
    handlers.AddStream<Request>(bound);
  } else {
    handlers.Add<Request>(bound);
  }
}

// Runs a change to the project's files, one at a time, unless the request was answered before.
// `write` fills the response, and says whether it is to be kept for a retry.
absl::Status WriteOnce(Services& services, const std::string& request_id, rpc::Message& response,
                       absl::FunctionRef<absl::StatusOr<bool>()> write);

template <typename Response>
absl::StatusOr<Response> WriteOnce(Services& services, const std::string& request_id,
                                   absl::FunctionRef<absl::StatusOr<Response>()> write) {
  Response response;
  RETURN_IF_ERROR(WriteOnce(services, request_id, response, [&]() -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(response, write());
    return true;
  }));
  return response;
}

inline void SetOutcome(v1::Outcome* outcome, v1::OutcomeStatus status, std::string summary,
                       std::string next_action = "") {
  outcome->set_status(status);
  outcome->set_summary(std::move(summary));
  if (!next_action.empty()) outcome->set_next_action(std::move(next_action));
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDLERS_SERVICES_H_
