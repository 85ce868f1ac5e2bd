// One machine's worker: takes leases from the coordinator and gives each to a worker-agent.
#ifndef PLATY_WORKER_AGENT_WORKER_H_
#define PLATY_WORKER_AGENT_WORKER_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/layout.h"
#include "common/base/thread_pool.h"
#include "common/process/signals.h"
#include "common/rpc/client.h"
#include "platy/v1/worker.pb.h"
#include "worker-agent/worker_agent_pool.h"

namespace platy {

class Worker {
 public:
  struct Options {
    // Holds the mirror and the slots. The caller has its lock.
    std::string dir;
    // On the coordinator's machine: the project, and a way to a coordinator that answers.
    std::optional<Layout> project;
    std::function<absl::StatusOr<std::shared_ptr<rpc::Client>>(const rpc::Pause&)> connect;
    // On another: the join string, and the file that it came from, if any.
    std::string join;
    std::string join_file;
    // Its id and name are filled in.
    v1::Worker offer;
    // Told each time that the worker has joined, and of each new cause for which it has to again.
    std::function<void()> on_join = [] {};
    std::function<void(const absl::Status&)> on_trouble = [](auto&) {};
  };

  explicit Worker(Options options);

  // Works until it is dismissed, stopped or refused, or no local coordinator can be had. When it
  // returns, every job has saved its work and no process of any is left.
  absl::Status Run();

  // Thread-safe.
  void Stop();

 private:
  absl::Status Identify();
  void NoteTrouble(const absl::Status& cause);
  absl::StatusOr<std::shared_ptr<rpc::Client>> Connect();
  // One Attend call. OK means dismissed.
  absl::Status Attend(const rpc::Client& client);
  void Obey(const v1::Order& order);
  void RunJob(const v1::Lease& lease);
  // Hands in what jobs have left in slots that are not in use.
  void RecoverSlots();
  // The same for the project's other worker directories that no worker has, and may never again.
  void RecoverNeighbours();
  // Waits for a free slot, and takes the lowest, which is the warmest.
  std::string TakeSlot(v1::JobKind kind);
  void ReleaseSlot(const std::string& slot);
  // Has a worker-agent do the job. Without a lease, it only recovers the slot.
  absl::Status Supervise(const std::string& dir, const std::string& slot, const v1::Lease* lease);
  void ReportLost(const v1::Lease& lease, const absl::Status& cause);

  struct Job {
    // The worker-agent's stdin. Closing it stops the job.
    Fd input;
    bool stopped = false;
  };

  Options options_;
  // What every worker-agent is told.
  v1::Handover handover_;
  // Tries since the worker was last welcomed, and why the last one ended.
  int setbacks_ = 0;
  absl::Status trouble_;
  Latch stop_;

  absl::Mutex mutex_;
  absl::CondVar slot_released_;
  rpc::Stream* orders_ ABSL_GUARDED_BY(mutex_) = nullptr;
  // By lease.
  std::map<std::string, Job> jobs_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> busy_slots_ ABSL_GUARDED_BY(mutex_);
  WorkerAgentPool pool_;

  ThreadPool threads_{SIZE_MAX};
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_WORKER_H_
