#include "cli/commands.h"

namespace platy::cli {

void AddPddlCommands(const Command&) {}

}  // namespace platy::cli
