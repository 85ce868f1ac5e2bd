#include "worker-agent/worker_agent_pool.h"

#include <unistd.h>

#include "common/base/status.h"
#include "common/process/linux.h"
#include "common/process/subprocess.h"

namespace platy {
namespace {

constexpr absl::Duration kLongestWait = absl::Seconds(2);

}  // namespace

absl::StatusOr<WorkerAgentProcess> WorkerAgentPool::Take(const std::string& dir) {
  absl::MutexLock lock(&mutex_);
  for (auto entry = waiting_.begin(); entry != waiting_.end(); ++entry) {
    if (!HasExited(entry->second.pid)) return std::move(waiting_.extract(entry).mapped());
  }
  ASSIGN_OR_RETURN(Pipe input, MakePipe());
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn({.argv = {OwnProgram(), "worker-agent"}, .dir = dir, .new_session = true},
                         {input.read.get(), output.write.get(), STDERR_FILENO}));
  alive_.insert(pid);
  return WorkerAgentProcess{pid, std::move(input.write), std::move(output.read)};
}

void WorkerAgentPool::Offer(WorkerAgentProcess process, const Latch& stop) {
  absl::ReleasableMutexLock offering(&mutex_);
  const int64_t offer = ++offers_;
  waiting_.emplace(offer, std::move(process));
  offering.Release();
  stop.WaitFor(kLongestWait);
  absl::ReleasableMutexLock withdrawing(&mutex_);
  const auto unwanted = waiting_.extract(offer);
  withdrawing.Release();
  if (unwanted) End(std::move(unwanted.mapped()));
}

int WorkerAgentPool::End(WorkerAgentProcess process,
                         const std::function<bool(pid_t)>& is_bystander) {
  process.input.Close();
  const int exit_status = WaitForExit(process.pid);
  absl::MutexLock lock(&mutex_);
  alive_.erase(process.pid);
  if (exit_status >= 128 && is_bystander) {
    EndDescendants(absl::ZeroDuration(), [&](pid_t child) {
      mutex_.AssertHeld();
      return alive_.contains(child) || is_bystander(child);
    });
  }
  return exit_status;
}

}  // namespace platy
