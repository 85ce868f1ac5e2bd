// The user's own checkout: what has changed in it, and commits that a tool makes there for them.
#ifndef PLATY_COORDINATOR_WORKTREES_WORKSPACE_H_
#define PLATY_COORDINATOR_WORKTREES_WORKSPACE_H_

#include <string>
#include <vector>

#include "coordinator/handlers/tool_call.h"

namespace platy {

// Staged, unstaged and untracked. A rename is two paths.
absl::StatusOr<std::vector<std::string>> ChangedPaths(const git::Git& git);

// The item that a path is the file or the plan of, or "".
std::string ItemOfPlanningFile(const Config& config, const std::string& path);

// Leaves out items, plans and epics, which are read from the checkout and so need no commit.
absl::StatusOr<std::vector<std::string>> ChangesBesidesPlanning(ToolCall& call);

std::string DescribeDirty(const std::vector<std::string>& paths);

// A caller's text as the start of a commit message, in which nothing can act as a trailer of ours,
// or hide those that follow.
std::string AsCommitText(absl::string_view text);

// Commits these paths alone, whatever else is staged, with the caller's hooks and signing.
absl::StatusOr<std::string> CommitPaths(ToolCall& call, const std::vector<std::string>& paths,
                                        const std::string& message);

}  // namespace platy

#endif  // PLATY_COORDINATOR_WORKTREES_WORKSPACE_H_
