#include "coordinator/handlers/services.h"

#include "common/process/background.h"

namespace platy {

absl::Status WriteOnce(Services& services, const std::string& request_id, rpc::Message& response,
                       absl::FunctionRef<absl::StatusOr<bool>()> write) {
  absl::MutexLock turn(&services.writing_files);
  ASSIGN_OR_RETURN(const bool answered, services.engine.Recall(request_id, response));
  if (answered) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool keep, write());
  if (!keep) return absl::OkStatus();
  return services.engine.Apply(
      [&](Rules& rules) { return rules.Once(request_id, response, absl::OkStatus); });
}

absl::Status StartLocalWorker(Services& services, const std::string& run_id, Environment env) {
  Command worker = {.env = std::move(env)};
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    const RunEntry* run = state.runs.FindActive(run_id);
    if (run != nullptr && !run->record.attached() && run->clients == 0 &&
        run->settings().workers() > 0) {
      worker.argv =
          WorkerArguments(run_id, run->record.lands_only() ? 0 : run->settings().workers(),
                          run->settings().verifiers());
    }
  }));
  return worker.argv.empty() ? absl::OkStatus()
                             : StartInBackground(services.project.layout(), std::move(worker), {});
}

}  // namespace platy
