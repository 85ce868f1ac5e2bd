#ifndef PLATY_MCP_BRIDGE_BACKEND_H_
#define PLATY_MCP_BRIDGE_BACKEND_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "common/rpc/client.h"

namespace platy::mcp {

// Makes an RPC to the coordinator of the project at `root`, or of the default one if that is empty.
// Called from many threads.
using Backend =
    std::function<absl::Status(const std::string& root, rpc::Message& request,
                               rpc::Message& response, rpc::Cancellation& cancellation)>;

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_BACKEND_H_
