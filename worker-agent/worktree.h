// The directory in which a slot's jobs run.
#ifndef PLATY_WORKER_AGENT_WORKTREE_H_
#define PLATY_WORKER_AGENT_WORKTREE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "platy/v1/worker.pb.h"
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

  // Discards what is there, apart from ignored files if it is an attempt whose settings keep them.
  absl::Status Reset(const v1::Job& job, v1::JobKind kind, const rpc::Client& client);

  // Until the next Reset, git runs in the sandbox too, since it obeys the configuration of any
  // repository that the job has left in the directory.
  void Confine(Sandbox sandbox);

  // The tree of all that is there and not ignored.
  absl::StatusOr<std::string> WriteTree(const v1::SlotJournal& journal);

  // Commits the files, less what `run.setup` changed and the agent left alone. Commits that the
  // agent made become further parents. Nothing if there is no work to keep. A repository that the
  // agent has put inside, of which a commit holds only the name, is set aside.
  absl::StatusOr<std::optional<v1::Work>> Snapshot(const v1::SlotJournal& journal);

  // The same while the agent works, with no effect on later snapshots. `tree` is that of the last
  // such snapshot, and is updated. Nothing if it is still the same.
  absl::StatusOr<std::optional<v1::Work>> SnapshotMeanwhile(const v1::SlotJournal& journal,
                                                            std::string& tree) const;

  void RemoveCopiedFiles(const v1::SlotJournal& journal);

  // For work that cannot be committed: moves the directory to where no job resets it.
  absl::StatusOr<std::string> SetAside(const std::string& name);

 private:
  std::string kept_dir() const { return DirName(slot_dir_) + "/kept"; }
  void SetUpGit(const std::vector<std::string>& wrapper);
  absl::Status CheckOut(const v1::Job& job, v1::JobKind kind);
  absl::Status CreateRepository(const v1::Job& job);
  absl::Status RemoveSubmodules();
  absl::StatusOr<std::optional<v1::Work>> Commit(const v1::SlotJournal& journal,
                                                 const std::string& tree);
  absl::Status Untrack(const std::vector<std::string>& paths);
  absl::Status FollowAgentsIndex();
  // Returns the tree without the files of `run.copy` that it has under other names.
  absl::StatusOr<std::string> WithoutCopies(const v1::SlotJournal& journal,
                                            const std::string& tree);
  // Whether the agent's commit, or one before it, may hold a file of `run.copy`.
  bool Leaks(const v1::SlotJournal& journal, const std::string& commit) const;
  absl::Status UndoSetup(const v1::SlotJournal& journal);
  absl::StatusOr<std::vector<std::string>> KeepAgentCommits(const v1::SlotJournal& journal);

  const Mirror& mirror_;
  const std::string slot_dir_;
  const std::string dir_;
  const std::string index_;
  // With the mirror and the outside index; and with the job's own .git.
  git::Git own_git_;
  git::Git agent_git_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_WORKTREE_H_
