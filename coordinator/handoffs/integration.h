// Landing a handed-out task's work: its gates, then the merge queue.
#ifndef PLATY_COORDINATOR_HANDOFFS_INTEGRATION_H_
#define PLATY_COORDINATOR_HANDOFFS_INTEGRATION_H_

#include "coordinator/worktrees/task_worktree.h"

namespace platy {

// The paths among `paths` that a task with these surfaces may not change; none under `scope: warn`.
std::vector<std::string> OutOfScope(ToolCall& call, const Strings& surfaces,
                                    const std::vector<std::string>& paths);

// Skipped if a gate is not met, or if the queue needs longer than a tool may take. An error if the
// queue sends the work back.
absl::StatusOr<v1::Integration> Integrate(ToolCall& call,
                                          const v1::IntegrateWorkerResultRequest& request);

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDOFFS_INTEGRATION_H_
