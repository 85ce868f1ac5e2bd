#include "cli/commands.h"

namespace platy::cli {

void AddBootstrapCommand(const Command&) {}

}  // namespace platy::cli
