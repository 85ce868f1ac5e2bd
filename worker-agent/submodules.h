// The submodules of a job's worktree, to any depth.
#ifndef PLATY_WORKER_AGENT_SUBMODULES_H_
#define PLATY_WORKER_AGENT_SUBMODULES_H_

#include <string>

#include "absl/status/status.h"
#include "worker-agent/mirror.h"

namespace platy {

// Fills the empty folders of the submodules of the repository at `dir`, whose objects are in
// `mirror`. Each comes from the project's own checkout of it if that has the commit, and otherwise
// from its URL.
absl::Status CheckOutSubmodules(const rpc::Client& client, const Mirror& mirror,
                                const std::string& dir);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_SUBMODULES_H_
