// The submodules of a job's worktree, to any depth.
#ifndef PLATY_WORKER_AGENT_SUBMODULES_H_
#define PLATY_WORKER_AGENT_SUBMODULES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "worker-agent/mirror.h"

namespace platy {

struct Gitlink {
  std::string path;
  std::string commit;
};

// Those in the index.
absl::StatusOr<std::vector<Gitlink>> GitlinksOf(const git::Git& git);

// Fills the empty folders of the submodules of the repository at `dir`, whose objects are in
// `mirror`. Each comes from the project's own checkout of it if that has the commit, and otherwise
// from its URL.
absl::Status CheckOutSubmodules(const rpc::Client& client, const Mirror& mirror,
                                const std::string& dir);

// Fails if a submodule holds edits, or commits that it did not get from anywhere: a snapshot could
// keep neither. `git` runs in `dir`.
absl::Status RefuseWorkInSubmodules(const git::Git& git, const std::string& dir);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_SUBMODULES_H_
