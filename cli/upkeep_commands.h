#ifndef PLATY_CLI_UPKEEP_COMMANDS_H_
#define PLATY_CLI_UPKEEP_COMMANDS_H_

#include "cli/grammar.h"

namespace platy::cli {

void AddUpkeepCommands(const Command& platy);

}  // namespace platy::cli

#endif  // PLATY_CLI_UPKEEP_COMMANDS_H_
