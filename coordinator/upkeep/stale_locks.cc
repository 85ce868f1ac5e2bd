#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "coordinator/upkeep/disk_use.h"
#include "coordinator/upkeep/examinations.h"
#include "coordinator/upkeep/snapshots.h"

namespace platy::upkeep {
namespace {

constexpr absl::Duration kStaleAfter = absl::Minutes(5);

bool IsStale(const std::string& lock) {
  return absl::Now() - ChangeTime(lock).value_or(absl::InfiniteFuture()) > kStaleAfter;
}

}  // namespace

absl::StatusOr<Defects> FindStaleLocks(ToolCall& call) {
  const git::Git git = call.Git(call.root());
  ASSIGN_OR_RETURN(const std::string own, git.Run({"rev-parse", "--absolute-git-dir"}));
  ASSIGN_OR_RETURN(const std::string common,
                   git.Run({"rev-parse", "--path-format=absolute", "--git-common-dir"}));
  Defects found;
  // These may belong to a command of the user's that waits in an editor.
  for (const std::string& lock :
       {own + "/index.lock", own + "/HEAD.lock", common + "/packed-refs.lock",
        absl::StrCat(common, "/refs/heads/", call.view().branch, ".lock")}) {
    if (!IsStale(lock)) continue;
    found.push_back({lock + " has been there for a while, and can keep work from landing",
                     "If no git command is running, remove it."});
  }
  const std::string work_refs = absl::StrCat(common, "/", git::kWorkRefs);
  for (const std::string& task_id : ListDir(work_refs)) {
    for (const std::string& name : ListDir(work_refs + task_id)) {
      const std::string lock = absl::StrCat(work_refs, task_id, "/", name);
      if (!absl::EndsWith(name, ".lock") || !IsStale(lock)) continue;
      found.push_back(
          {"a killed process left " + lock, "removes it", [lock]() -> absl::StatusOr<std::string> {
             RETURN_IF_ERROR(RemoveTree(lock));
             return "removed it";
           }});
    }
  }
  return found;
}

}  // namespace platy::upkeep
