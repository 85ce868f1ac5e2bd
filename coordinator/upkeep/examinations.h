// What `platy doctor` looks for, each in the file of its name. A defect's `repair` must not outlive
// the call.
#ifndef PLATY_COORDINATOR_UPKEEP_EXAMINATIONS_H_
#define PLATY_COORDINATOR_UPKEEP_EXAMINATIONS_H_

#include "coordinator/handlers/tool_call.h"
#include "coordinator/upkeep/defect.h"

namespace platy::upkeep {

// Locks that killed processes left in the repository.
absl::StatusOr<Defects> FindStaleLocks(ToolCall& call);

// Jobs that killed workers did not hand in, damaged mirrors, and files that were set aside.
absl::StatusOr<Defects> FindDeadWorkers(ToolCall& call);

// Runs and tasks that will not move by themselves.
absl::StatusOr<Defects> FindStuckWork(ToolCall& call);

// Handoffs' worktrees that nobody has any more, and those that are gone.
absl::StatusOr<Defects> FindStaleWorktrees(ToolCall& call);

// Where the store and the snapshots in git disagree.
absl::StatusOr<Defects> FindLostWork(ToolCall& call);

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_EXAMINATIONS_H_
