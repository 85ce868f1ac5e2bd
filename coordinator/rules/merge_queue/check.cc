#include "coordinator/rules/merge_queue/check.h"

namespace platy {

bool Check::Start(WorkerPool& pool, const RunEntry& run, const std::string& task_id) {
  if (!pool.HasFreeSlot(run.id(), v1::JOB_KIND_VERIFICATION)) return false;
  lease =
      pool.Grant(run.id(), v1::JOB_KIND_VERIFICATION, task_id, run.settings().lease_ms()).token();
  return true;
}

void Check::Reset(WorkerPool& pool) {
  if (running()) {
    pool.RequestStop(lease);
    pool.Release(lease);
  }
  *this = {std::move(commit), std::move(base)};
}

bool WasCutShort(const v1::Failure& failure) {
  return failure.kind() == v1::FAILURE_KIND_LOST || failure.kind() == v1::FAILURE_KIND_INTERRUPTED;
}

}  // namespace platy
