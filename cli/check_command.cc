#include "cli/commands.h"

namespace platy::cli {

void AddCheckCommand(const Command&) {}

}  // namespace platy::cli
