// The worker-agent processes of one worker. Starting one costs about as much as the rest of a short
// job, so one that has finished waits a moment for another.
#ifndef PLATY_WORKER_AGENT_WORKER_AGENT_POOL_H_
#define PLATY_WORKER_AGENT_WORKER_AGENT_POOL_H_

#include <sys/types.h>

#include <functional>
#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/files.h"
#include "common/process/signals.h"

namespace platy {

struct WorkerAgentProcess {
  pid_t pid = 0;
  // Its stdin and stdout. Closing `input` stops its job, and ends it.
  Fd input;
  Fd output;
};

// Thread-safe.
class WorkerAgentPool {
 public:
  // One that waits, or a new one that runs in `dir`.
  absl::StatusOr<WorkerAgentProcess> Take(const std::string& dir);
  // Lets Take have the process for a while, or until `stop`. If nobody has, ends it. Blocks that
  // long.
  void Offer(WorkerAgentProcess process, const Latch& stop);
  // Closes its input and returns its exit status. If it was killed during a job, that job's
  // processes have fallen to this one. They are ended if `is_bystander` names the other children.
  int End(WorkerAgentProcess process, const std::function<bool(pid_t)>& is_bystander = nullptr);

 private:
  absl::Mutex mutex_;
  std::set<pid_t> alive_ ABSL_GUARDED_BY(mutex_);
  // By the number of the offer.
  std::map<int64_t, WorkerAgentProcess> waiting_ ABSL_GUARDED_BY(mutex_);
  int64_t offers_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_WORKER_AGENT_POOL_H_
