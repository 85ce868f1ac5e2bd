#ifndef PLATY_CLI_AGENT_MCP_COMMAND_H_
#define PLATY_CLI_AGENT_MCP_COMMAND_H_

#include "cli/grammar.h"

namespace platy::cli {

// The hidden `platy agent-mcp`: the MCP server that an agent in a run is given.
void AddAgentMcpCommand(const Command& platy);

}  // namespace platy::cli

#endif  // PLATY_CLI_AGENT_MCP_COMMAND_H_
