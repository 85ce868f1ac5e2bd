// The directory in which a slot's jobs run.
#ifndef PLATY_WORKER_AGENT_WORKTREE_H_
#define PLATY_WORKER_AGENT_WORKTREE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "platy/v1/slot.pb.h"
#include "platy/v1/worker.pb.h"
#include "worker-agent/filters.h"
#include "worker-agent/mirror.h"
#include "worker-agent/sandbox.h"

namespace platy {

// The files stay from job to job, and only those that differ are touched. Each job gets a new .git
// that borrows the mirror's objects, so nothing that it does to refs, config or hooks outlasts it.
// Platy's own git commands use the mirror and an index outside the directory instead.
class Worktree {
 public:
  // The caller holds the slot's lock.
  Worktree(const Mirror& mirror, std::string slot_dir);

  const std::string& dir() const { return dir_; }
  const std::string& index() const { return index_; }
  const Mirror& mirror() const { return mirror_; }
  // Where work goes that cannot be committed.
  std::string kept_dir() const { return DirName(slot_dir_) + "/kept"; }

  // These two use the mirror and the outside index. The first is for commands that run nothing of
  // the job's, and has the user's filters turned off. The second has them on, and is confined.
  git::Git IndexGit() const;
  git::Git FilesGit() const;
  // With the job's own .git, and confined.
  git::Git JobGit() const;

  // Git obeys the configuration of any repository that a job leaves in the directory, and a filter
  // may be a script of the job's commit. So for a sandboxed job, they run in the sandbox too.
  void Confine(std::optional<Sandbox> sandbox, const v1::RunSettings& settings);

  // Leaves the files of the job's `start` and of `run.copy`, and of what was there before only:
  // for an attempt, the ignored files, unless its settings say otherwise; for an attempt or a
  // verification, the paths of `run.cache`. Also sets the rules from the job.
  absl::Status Reset(const v1::Job& job, v1::JobKind kind, const rpc::Client& client);

  // After that job has been handed in and its processes have ended: cleans a large worktree, and
  // leaves it at `commit`. A job that follows at once then need not wait for that.
  absl::Status Tidy(const std::string& commit);

  const v1::ScreeningRules& rules() const { return rules_; }
  Filters& filters() { return *rules_.mutable_filters(); }
  // For a process that saves the work of one that was killed.
  absl::Status StoreRules() const;
  void LoadRules(const v1::SlotJournal& journal);

  void RemoveCopiedFiles(const v1::SlotJournal& journal);

  // For work that cannot be committed: moves the directory to where no job resets it.
  absl::StatusOr<std::string> SetAside(const std::string& name);

 private:
  std::string record_file() const { return slot_dir_ + "/checkout"; }
  // Removes it from the disk, since the files are about to change.
  absl::StatusOr<v1::CheckoutRecord> TakeRecord() const;
  absl::Status WriteRecord(v1::CheckoutRecord record) const;
  std::string DescribeLeftovers() const;
  absl::Status CheckOut(const std::string& commit, const v1::CheckoutRecord& last);
  absl::Status RemoveUntracked();
  // Applies the job's attributes, filters and ignore rules to the files, and records them.
  absl::StatusOr<v1::CheckoutRecord> ApplyRules(const v1::Job& job, const v1::CheckoutRecord& last,
                                                const rpc::Client& client);
  absl::Status RemoveSubmodules();
  absl::Status WriteCopiedFiles(const v1::Job& job);

  const Mirror& mirror_;
  const std::string slot_dir_;
  const std::string dir_;
  const std::string index_;
  // What of an earlier job stays.
  bool keeps_ignored_ = false;
  std::vector<std::string> cache_;
  std::optional<Sandbox> sandbox_;
  v1::ScreeningRules rules_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_WORKTREE_H_
