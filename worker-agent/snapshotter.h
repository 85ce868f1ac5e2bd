// Turns what an attempt has in its worktree into a commit in the mirror.
#ifndef PLATY_WORKER_AGENT_SNAPSHOTTER_H_
#define PLATY_WORKER_AGENT_SNAPSHOTTER_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "platy/v1/worker.pb.h"
#include "worker-agent/change_screen.h"
#include "worker-agent/worktree.h"

namespace platy {

struct WorkSnapshot {
  // Nothing if there is no work to keep.
  std::optional<v1::Work> work;
  // Set if something had to be taken out of the work. It says what.
  std::optional<v1::Failure> refusal;
  std::vector<std::string> ignored_files;
};

// Each object is for one call.
class Snapshotter {
 public:
  Snapshotter(Worktree& worktree, const v1::SlotJournal& journal)
      : worktree_(worktree), journal_(journal), index_(worktree.index()) {}

  // The tree of all that is there and not ignored. It has not been screened.
  absl::StatusOr<std::string> WriteTree();

  // Commits the files, less what `run.setup` changed and the agent left alone, and less what the
  // ChangeScreen finds. Commits that the agent made become further parents, if they pass it. A
  // repository that the agent has put inside, of which a commit holds only the name, is set aside.
  // The agent began at `since`.
  absl::StatusOr<WorkSnapshot> Take(absl::Time since);

  // The same while the agent works, with no effect on the files or on later snapshots. `tree` is
  // that of the last such snapshot, and is updated. Nothing if it is still the same.
  absl::StatusOr<std::optional<v1::Work>> TakeMeanwhile(std::string& tree);

 private:
  git::Git IndexGit() const { return worktree_.IndexGit().With("GIT_INDEX_FILE", index_); }
  git::Git FilesGit() const { return worktree_.FilesGit().With("GIT_INDEX_FILE", index_); }
  const git::Git& mirror_git() const { return worktree_.mirror().git(); }

  absl::Status AddFiles();
  absl::Status Untrack(const std::vector<std::string>& paths);
  absl::Status FollowAgentsIndex();
  absl::Status UndoSetup();
  // Of the changes, those that add a file of `run.copy` under another name.
  absl::StatusOr<std::vector<git::Change>> CopiesAmong(std::vector<git::Change> changes) const;
  // `changes` lead from the base to `tree`.
  absl::StatusOr<WorkSnapshot> Commit(ChangeScreen& screen, std::string tree,
                                      std::vector<git::Change> changes);
  absl::StatusOr<std::vector<std::string>> KeepAgentCommits(ChangeScreen& screen) const;
  // Whether the agent's commit, or one before it, may hold what no snapshot may. `known` lists the
  // history that the job was given, as `git rev-list --stdin` reads it.
  bool Leaks(ChangeScreen& screen, const std::string& commit, const std::string& known) const;

  Worktree& worktree_;
  const v1::SlotJournal& journal_;
  std::string index_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_SNAPSHOTTER_H_
