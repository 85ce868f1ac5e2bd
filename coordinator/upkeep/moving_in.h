#ifndef PLATY_COORDINATOR_UPKEEP_MOVING_IN_H_
#define PLATY_COORDINATOR_UPKEEP_MOVING_IN_H_

#include "coordinator/backlog/project.h"
#include "coordinator/engine/engine.h"

namespace platy {

// Takes over what the Platypus MCP server recorded in .platy/platypus.sqlite3, once and in one
// transaction, and leaves that file as it is. An unreadable one is an error: going on without it
// would reopen the items that only it closes.
absl::Status MoveIn(Project& project, Engine& engine);

}  // namespace platy

#endif  // PLATY_COORDINATOR_UPKEEP_MOVING_IN_H_
