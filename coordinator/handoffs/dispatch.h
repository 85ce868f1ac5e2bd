// The steps by which a task is handed out: queued, claimed, given a worktree, and assigned.
#ifndef PLATY_COORDINATOR_HANDOFFS_DISPATCH_H_
#define PLATY_COORDINATOR_HANDOFFS_DISPATCH_H_

#include <string>

#include "coordinator/handlers/tool_call.h"
#include "platy/v1/dispatch.pb.h"

namespace platy {

// Takes the item's first task whose dependencies have landed and whose surfaces nobody is changing.
// The caller has checked that the item is ready.
absl::StatusOr<v1::Handoff> QueueTask(ToolCall& call, const BacklogItem& item,
                                      const std::string& worker);

// Skipped unless the checkout is clean enough for a worktree to have all that the user sees.
absl::Status RequireCleanCheckout(ToolCall& call);

// Makes the worktree unless it exists, and records it.
absl::Status GiveWorktree(ToolCall& call, v1::Handoff& handoff, const std::string& base_ref);

// Takes a queued or claimed task to a prepared assignment. After an error it is not claimed.
absl::Status Assign(ToolCall& call, v1::Handoff& handoff, const v1::Terms& terms,
                    const std::string& base_ref);

// Commits the changed planning files. Fills all of the response but its outcome; commits nothing if
// a path is rejected.
absl::Status CommitPlanningFiles(ToolCall& call, const v1::CommitPlanningArtifactsRequest& request,
                                 v1::CommitPlanningArtifactsResponse& response);

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDOFFS_DISPATCH_H_
