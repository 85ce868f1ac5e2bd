// The worktree of a handed-out task: .platy/worktrees/<task>, on the branch platy/task/<task>.
#ifndef PLATY_COORDINATOR_WORKTREES_TASK_WORKTREE_H_
#define PLATY_COORDINATOR_WORKTREES_TASK_WORKTREE_H_

#include <string>
#include <vector>

#include "coordinator/handlers/tool_call.h"
#include "platy/v1/handoff.pb.h"

namespace platy {

class TaskWorktree {
 public:
  TaskWorktree(ToolCall& call, const v1::HandoffTask& task);

  const std::string& path() const { return path_; }
  const std::string& branch() const { return branch_; }
  bool exists() const;
  // Skipped if the task never had one; an error if it is gone.
  absl::Status Require() const;

  // Reuses the task's branch, if there is one, and otherwise starts it at `base_ref`, or at the
  // target branch if that is empty. Returns that commit.
  absl::StatusOr<std::string> Create(const std::string& base_ref) const;

  // Of all that is in it now, less what git ignores.
  absl::StatusOr<std::string> Tree() const;

  struct Survey {
    std::string tree;
    // Where it left the target branch, or last merged it.
    std::string base;
    // Differences from `base`: git's letter or `??`, by path.
    std::map<std::string, std::string> files;
    bool dirty = false;
    bool has_conflicts = false;
  };
  absl::StatusOr<Survey> Examine() const;
  absl::StatusOr<v1::WorktreeChanges> Describe(const Survey& survey, size_t max_diff_bytes) const;

  // Keeps the work, and the commits that lead to it, under refs/platy/work/. Changes nothing else.
  absl::StatusOr<v1::Work> Save(const Survey& survey) const;
  // Commits what is uncommitted on the task's branch, then saves it.
  absl::StatusOr<v1::Work> CommitAndSave(const std::string& message) const;

  // Fails if a repository inside it has work that Save cannot keep.
  absl::Status RefuseInnerWork(const Survey& survey) const;
  // Moves its folder, with the repositories of its submodules, to .platy/kept/. Returns the path.
  absl::StatusOr<std::string> SetAside() const;

  // The work must have been saved or set aside.
  absl::Status Remove(bool with_branch) const;

 private:
  ToolCall& call_;
  const v1::HandoffTask task_;
  const std::string path_, branch_;
  const git::Git git_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_WORKTREES_TASK_WORKTREE_H_
