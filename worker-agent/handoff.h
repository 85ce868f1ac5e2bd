// A worker-agent that a person starts in the worktree of a handed-out task.
#ifndef PLATY_WORKER_AGENT_HANDOFF_H_
#define PLATY_WORKER_AGENT_HANDOFF_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/layout.h"
#include "common/rpc/api.h"

namespace platy {

struct Takeover {
  Layout project;
  std::string task_id;
  std::string worktree;
  // Empty: the configured one.
  std::string agent;
  // Calls the coordinator, starting it if need be.
  std::function<absl::Status(rpc::Message& request, rpc::Message& response)> call;
  std::function<void(const std::string& line)> say;
};

// Runs the agent on the task's assignment under a lease, verifies, and hands the result in.
// Returns whether the work is ready to land. Call BlockStopSignals first, and start no thread.
absl::StatusOr<bool> TakeOver(const Takeover& takeover);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_HANDOFF_H_
