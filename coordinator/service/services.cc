#include "coordinator/service/services.h"

namespace platy {

absl::Status WriteOnce(Services& services, const std::string& request_id, rpc::Message& response,
                       absl::FunctionRef<absl::StatusOr<bool>()> write) {
  absl::MutexLock turn(&services.writing_files);
  bool answered = false;
  RETURN_IF_ERROR(services.engine.Execute([&](State& state) {
    answered = state.receipts().Recall(request_id, response);
    return absl::OkStatus();
  }));
  if (answered) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool keep, write());
  if (!keep) return absl::OkStatus();
  return services.engine.Execute([&](State& state) {
    state.receipts().Keep(request_id, response);
    return absl::OkStatus();
  });
}

}  // namespace platy
