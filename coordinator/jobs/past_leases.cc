#include "coordinator/jobs/past_leases.h"

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/jobs/worker_pool.h"

namespace platy {

absl::StatusOr<std::string> TaskOfLease(Store& store, const std::string& lease) {
  ASSIGN_OR_RETURN(const std::optional<Row> row, store.Get(RowKind::kAttempt, lease));
  if (v1::Attempt attempt; row && attempt.ParseFromString(row->value)) return attempt.task_id();
  if (IsOfJoinedWorker(lease)) return absl::PermissionDeniedError("that lease was for no attempt");
  return "";
}

absl::Status CheckLeaseWasForTask(Store& store, const std::string& lease,
                                  const std::string& task_id) {
  if (!IsOfJoinedWorker(lease)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string own, TaskOfLease(store, lease));
  if (own == task_id) return absl::OkStatus();
  return absl::PermissionDeniedError("that lease was for no attempt at " + OneLine(task_id, 100));
}

}  // namespace platy
