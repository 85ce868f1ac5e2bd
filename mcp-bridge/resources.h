// MCP resources: the guides, and the results of read-only tools.
#ifndef PLATY_MCP_BRIDGE_RESOURCES_H_
#define PLATY_MCP_BRIDGE_RESOURCES_H_

#include <string>

#include "absl/status/statusor.h"
#include "mcp-bridge/bridge.h"
#include "mcp-bridge/json.h"

namespace platy::mcp {

Json ListResources(const ServerOptions& options);
Json ListResourceTemplates(const ServerOptions& options);

// The result of `resources/read`, whether or not the resource is listed. NOT_FOUND if there is
// none.
absl::StatusOr<Json> ReadResource(const Backend& backend, const ServerOptions& options,
                                  const std::string& uri, rpc::Cancellation& cancellation);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_RESOURCES_H_
