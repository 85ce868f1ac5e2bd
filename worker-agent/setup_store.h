// run.setup_inputs: keeps what `run.setup` made in a slot, for the slot's later jobs.
#ifndef PLATY_WORKER_AGENT_SETUP_STORE_H_
#define PLATY_WORKER_AGENT_SETUP_STORE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/git/command.h"
#include "platy/v1/slot.pb.h"
#include "platy/v1/worker.pb.h"
#include "worker-agent/folder_walk.h"

namespace platy {

// The files themselves go from job to job, so a job that leaves them alone costs no copying. What a
// job has changed comes back from a copy. Slots share nothing, since such files name their paths.
class SetupStore {
 public:
  // `git` works on the files in `dir`, and its index has the job's `start`.
  SetupStore(const std::string& slot_dir, std::string dir, git::Git git);

  // Before a checkout: takes the files out of the worktree.
  void PutAway();

  // After it: puts them back as the set-up left them, if the job's commands and inputs are the
  // same. If not, or if that fails, returns false and forgets them.
  bool Restore(const v1::Job& job);

  // After the job's set-up, which began at `since`. The error says why it cannot be reused.
  absl::Status Keep(const v1::Job& job, absl::Time since);

 private:
  absl::StatusOr<std::string> KeyOf(const v1::Job& job) const;
  absl::StatusOr<std::vector<std::string>> FindMade(absl::Time since, const PathTest& skip) const;
  absl::Status PutBack(const PathTest& skip);
  // Notes how the files are now.
  absl::Status WriteRecord(const PathTest& skip);

  const std::string store_;
  const std::string dir_;
  const git::Git git_;
  v1::SetupRecord record_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_SETUP_STORE_H_
