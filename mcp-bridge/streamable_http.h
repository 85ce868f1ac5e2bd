// MCP over Streamable HTTP. This header is free of the JSON library.
#ifndef PLATY_MCP_BRIDGE_STREAMABLE_HTTP_H_
#define PLATY_MCP_BRIDGE_STREAMABLE_HTTP_H_

#include <memory>

#include "common/rpc/http.h"

namespace platy::mcp {

// Nothing is remembered between requests, so a host goes on through a restart of the coordinator.
std::shared_ptr<http::Interpreter> NewHttpInterpreter();

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_STREAMABLE_HTTP_H_
