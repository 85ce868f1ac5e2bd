// Landing a handed-out task's work: its gates, then the merge queue.
#ifndef PLATY_COORDINATOR_PLATYPUS_INTEGRATION_H_
#define PLATY_COORDINATOR_PLATYPUS_INTEGRATION_H_

#include "coordinator/platypus/task_worktree.h"

namespace platy::platypus {

// The paths among `paths` that a task with these surfaces may not change; none under `scope: warn`.
std::vector<std::string> OutOfScope(ToolCall& call, const Strings& surfaces,
                                    const std::vector<std::string>& paths);

// Skipped if a gate is not met, or if the queue needs longer than a tool may take. An error if the
// queue sends the work back.
absl::StatusOr<v1::Integration> Integrate(ToolCall& call,
                                          const v1::IntegrateWorkerResultRequest& request);

}  // namespace platy::platypus

#endif  // PLATY_COORDINATOR_PLATYPUS_INTEGRATION_H_
