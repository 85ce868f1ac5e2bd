// The coordinator words its advice for a person at a shell. A host needs the tools' names.
#ifndef PLATY_MCP_BRIDGE_ADVICE_H_
#define PLATY_MCP_BRIDGE_ADVICE_H_

#include "mcp-bridge/json.h"

namespace platy::mcp {

// In Platy's own sentences of a result, turns "`platy retry T-1`" into "retry_item (T-1)". Commands
// that have no tool stay as they are.
void NameTools(Json& envelope);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_ADVICE_H_
