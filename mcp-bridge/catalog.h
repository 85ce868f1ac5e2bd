// The tools: every RPC that has a `tool` option.
#ifndef PLATY_MCP_BRIDGE_CATALOG_H_
#define PLATY_MCP_BRIDGE_CATALOG_H_

#include <string>

#include "absl/status/statusor.h"
#include "mcp-bridge/backend.h"
#include "mcp-bridge/json.h"

namespace platy::mcp {

// As `tools/list` gives them, in a stable order.
Json ListTools();

// Returns the result's envelope, in which a failed RPC has the status "failed". An error means that
// nothing was called: NOT_FOUND for the name, INVALID_ARGUMENT for the arguments.
absl::StatusOr<Json> CallTool(const Backend& backend, const std::string& name,
                              const Json& arguments, rpc::Cancellation& cancellation);

// The envelope of a call that failed.
Json FailedEnvelope(const std::string& name, const absl::Status& error);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_CATALOG_H_
