// Calling a tool: from its arguments to an RPC, and from the response to its result.
#ifndef PLATY_MCP_BRIDGE_CALLS_H_
#define PLATY_MCP_BRIDGE_CALLS_H_

#include <string>

#include "absl/status/statusor.h"
#include "mcp-bridge/bridge.h"
#include "mcp-bridge/json.h"

namespace platy::mcp {

struct ToolResult {
  std::string text;
  // What the text stands for, if it is JSON.
  Json value;
  // The value goes beside the text.
  bool structured = false;
  // Why the tool failed, if it did. An envelope that says "failed" is no error to MCP.
  absl::Status error;
  bool is_error = false;
};

// An error means that nothing was called: NOT_FOUND for the name, INVALID_ARGUMENT for the
// arguments.
absl::StatusOr<ToolResult> CallTool(const Backend& backend, const ServerOptions& options,
                                    const std::string& name, const Json& arguments,
                                    rpc::Cancellation& cancellation);

// Tells a model what was wrong with its arguments.
ToolResult BadArguments(const std::string& name, const absl::Status& error);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_CALLS_H_
