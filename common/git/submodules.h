// The submodules of a checkout, to any depth.
#ifndef PLATY_COMMON_GIT_SUBMODULES_H_
#define PLATY_COMMON_GIT_SUBMODULES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/command.h"
#include "common/git/repository.h"

namespace platy::git {

struct Gitlink {
  std::string path;
  std::string commit;
};

// Those in the index of a folder that `git` reaches with `-C`.
absl::StatusOr<std::vector<Gitlink>> GitlinksIn(const Git& git, const std::string& folder = ".");

// The paths at which the changes add a repository without adding a submodule.
std::vector<std::string> EmbeddedRepositories(const std::vector<Change>& changes);

// The paths of those that are checked out, each after those inside it. `git` runs in `dir`.
std::vector<std::string> CheckedOutSubmodules(const Git& git, const std::string& dir);

// Fails if a submodule holds edits, or commits that it did not get from anywhere: a snapshot could
// keep neither.
absl::Status RefuseWorkInSubmodules(const Git& git, const std::string& dir);

// Git keeps a submodule's repository with that of the checkout around it. This moves each into the
// submodule's own folder, so that it outlives the other.
absl::Status DetachSubmodules(const Git& git, const std::string& dir);

}  // namespace platy::git

#endif  // PLATY_COMMON_GIT_SUBMODULES_H_
