// The tools: every RPC that has a `tool` option.
#ifndef PLATY_MCP_BRIDGE_CATALOG_H_
#define PLATY_MCP_BRIDGE_CATALOG_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "mcp-bridge/backend.h"
#include "mcp-bridge/json.h"

namespace platy::mcp {

// The members of these toolsets as `tools/list` gives them, in a stable order.
Json ListTools(const std::vector<std::string>& toolsets);

struct ToolResult {
  std::string text;
  // What the text stands for, if it is JSON.
  Json value;
  // The value goes beside the text.
  bool structured = false;
  // An envelope that says "failed" is no error to MCP.
  bool failed = false;
  bool is_error = false;
};

// An error means that nothing was called: NOT_FOUND for the name, INVALID_ARGUMENT for the
// arguments.
absl::StatusOr<ToolResult> CallTool(const Backend& backend, const std::string& name,
                                    const Json& arguments, rpc::Cancellation& cancellation);

// Tells a model what was wrong with its arguments.
ToolResult BadArguments(const std::string& name, const absl::Status& error);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_CATALOG_H_
