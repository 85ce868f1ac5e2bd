#ifndef PLATY_CLI_CONFIG_COMMAND_H_
#define PLATY_CLI_CONFIG_COMMAND_H_

#include "cli/grammar.h"

namespace platy::cli {

// `platy config`: the user's models, and the sign-in of each agent CLI, which keeps its own keys.
void AddConfigCommand(const Command& platy);

}  // namespace platy::cli

#endif  // PLATY_CLI_CONFIG_COMMAND_H_
