#ifndef PLATY_CLI_UI_COMMAND_H_
#define PLATY_CLI_UI_COMMAND_H_

#include "cli/grammar.h"

namespace platy::cli {

void AddUiCommand(const Command& platy);

}  // namespace platy::cli

#endif  // PLATY_CLI_UI_COMMAND_H_
