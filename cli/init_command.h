// `platy init`.
#ifndef PLATY_CLI_INIT_COMMAND_H_
#define PLATY_CLI_INIT_COMMAND_H_

#include "cli/grammar.h"

namespace platy::cli {

void AddInitCommand(const Command& platy);

}  // namespace platy::cli

#endif  // PLATY_CLI_INIT_COMMAND_H_
