#ifndef PLATY_CLI_PROJECTS_H_
#define PLATY_CLI_PROJECTS_H_

#include <string>

#include "mcp-bridge/backend.h"

namespace platy::cli {

// Sends each of the bridge's calls to the project that it names, or else to `default_root`, which
// is as for FindProject. If `confined`, a call that names any other project is refused.
// Where no root is named at all, a request's `cwd` gets the current folder.
mcp::Backend RouteToProjects(std::string default_root, bool confined);

}  // namespace platy::cli

#endif  // PLATY_CLI_PROJECTS_H_
