// Closing the item of a merged pull request, even if a squash has dropped its trailers.
#ifndef PLATY_COORDINATOR_FORGE_MERGES_H_
#define PLATY_COORDINATOR_FORGE_MERGES_H_

#include <string>

#include "absl/status/status.h"
#include "coordinator/backlog/project.h"
#include "coordinator/forge/forge.h"

namespace platy::forge {

// The item that the task's pull request closes, or "".
std::string ItemClosedBy(const v1::TaskSpec& task);

// Unless the branch has closed the item, the project remembers the commit's change as its work.
// The item is then closed for as long as the branch has that change.
absl::Status RememberMerge(Project& project, const std::string& branch, const v1::TaskSpec& task,
                           const std::string& commit);

// The same for the pull requests of open items that were merged while this clone was not following
// them. The branch must have been fetched.
absl::Status RememberRecentMerges(Project& project, Forge& forge, const v1::RunSettings& settings);

}  // namespace platy::forge

#endif  // PLATY_COORDINATOR_FORGE_MERGES_H_
