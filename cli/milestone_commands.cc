#include "cli/commands.h"

namespace platy::cli {

void AddMilestoneCommands(const Command&) {}

}  // namespace platy::cli
