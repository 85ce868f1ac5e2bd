// Looks for the change of a landing whose commit is no longer on the branch.
#ifndef PLATY_COORDINATOR_BACKLOG_LOST_LANDING_H_
#define PLATY_COORDINATOR_BACKLOG_LOST_LANDING_H_

#include "coordinator/backlog/branch_history.h"
#include "coordinator/backlog/landing_memory.h"
#include "platy/v1/closure.pb.h"

namespace platy {

// The change is on the branch if it is in the files now, or came with some commit and was then
// built on rather than undone. The answer is kept in `history`, which must have a tip.
v1::LostLanding::Fate FateOf(const RememberedLanding& landing, BranchHistory& history);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_LOST_LANDING_H_
