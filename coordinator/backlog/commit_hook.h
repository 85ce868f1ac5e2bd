// The project's pre-commit hook. Platy runs no hook, so its check belongs in `run.verify`.
#ifndef PLATY_COORDINATOR_BACKLOG_COMMIT_HOOK_H_
#define PLATY_COORDINATOR_BACKLOG_COMMIT_HOOK_H_

#include <optional>
#include <string>

namespace platy {

// Where `platy init` puts a copy of a hook that is not in the repository. Agents may not change it.
inline constexpr char kHookCopy[] = "backlog/pre-commit";

struct CommitHook {
  // The file that defines it.
  std::string source;
  // Checks the change between $PLATY_BASE and HEAD.
  std::string command;
  // A command that holds this is taken to run the hook.
  std::string keyword;
  // What kHookCopy must hold for `command` to work; "" if it is not needed.
  std::string copy;
};

std::optional<CommitHook> FindCommitHook(const std::string& root);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_COMMIT_HOOK_H_
