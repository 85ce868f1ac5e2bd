// One of a worker's folders for jobs: its worktree, and the journal by which any process can hand
// in the job's work.
#ifndef PLATY_WORKER_AGENT_SLOT_H_
#define PLATY_WORKER_AGENT_SLOT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "platy/v1/worker.pb.h"
#include "worker-agent/link.h"
#include "worker-agent/mirror.h"
#include "worker-agent/sandbox.h"
#include "worker-agent/setup_store.h"
#include "worker-agent/worktree.h"

namespace platy {

// Whether the slot holds a job whose result has not been delivered.
bool HasUnfinishedJob(const std::string& worker_dir, const std::string& slot);

// The lease of that job, or "".
std::string UnfinishedLease(const std::string& worker_dir, const std::string& slot);

// A file that a worker-agent makes in its slot when it is about to report its result and exit.
std::string FinishingMark(const std::string& slot_dir);

v1::Failure NewFailure(v1::FailureKind kind, absl::string_view summary);

// The methods are listed in the order of a job.
class Slot {
 public:
  // The caller holds the slot's lock.
  Slot(const v1::Handover& handover, std::string dir, Link& link);

  const std::string& dir() const { return dir_; }
  const std::string& worktree_dir() const { return worktree_.dir(); }
  // Filled in as far as the job has got.
  v1::FinishJobRequest& result() { return *journal_.mutable_result(); }
  absl::Status WriteJournal(Sync sync);

  // Hands in whatever the last job left behind.
  absl::Status Recover();

  void Begin(const v1::Lease& lease);
  absl::Status CheckOut(const v1::Job& job, v1::JobKind kind);
  Sandbox NewSandbox() const;
  SetupStore NewSetupStore() const { return {dir_, worktree_.dir(), worktree_.IndexGit()}; }

  // After the set-up. What changes from now on is the attempt's work.
  absl::Status BeginWork(const v1::Job& job);
  // On another thread, while the agent works. What fails is tried again next time.
  void SendProgress();
  // Takes a snapshot, if the worktree may hold work that has none. If that fails, returns false,
  // and the result has the failure.
  bool SaveWork();
  // Says what was taken out of the work, if anything was.
  const std::optional<v1::Failure>& refusal() const { return refusal_; }
  // The failure, also telling the next attempt of the refusal.
  v1::Failure WithRefusal(v1::Failure failure) const;

  // Pushes the work and reports the result. On an error, both stay in the slot.
  absl::Status Deliver(bool is_own_job);
  // Gets the worktree ready for the next job. No process of this one may be left.
  void Tidy();

 private:
  absl::Status TryAFewTimes(absl::FunctionRef<absl::Status()> step);
  void KeepFiles(const absl::Status& cause);

  const v1::Handover& handover_;
  const std::string home_;
  std::vector<std::string> hidden_;
  const std::string dir_;
  Link& link_;
  const Mirror mirror_;
  Worktree worktree_;
  v1::SlotJournal journal_;
  // The commit, once the worktree has the job's files.
  std::string checked_out_;
  std::string sent_tree_;
  // Unknown for a job that is recovered.
  absl::Time work_began_ = absl::InfiniteFuture();
  std::optional<v1::Failure> refusal_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_SLOT_H_
