#ifndef PLATY_CLI_PLAN_COMMAND_H_
#define PLATY_CLI_PLAN_COMMAND_H_

#include "cli/grammar.h"

namespace platy::cli {

// `platy plan`: an agent drafts backlog items for a goal.
void AddPlanCommand(const Command& platy);

}  // namespace platy::cli

#endif  // PLATY_CLI_PLAN_COMMAND_H_
