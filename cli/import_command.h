// `platy import`, of files and of a forge's issues.
#ifndef PLATY_CLI_IMPORT_COMMAND_H_
#define PLATY_CLI_IMPORT_COMMAND_H_

#include "cli/grammar.h"

namespace platy::cli {

void AddImportCommand(const Command& platy);

}  // namespace platy::cli

#endif  // PLATY_CLI_IMPORT_COMMAND_H_
