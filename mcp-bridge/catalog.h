// The tools: every RPC that has a `tool` option.
#ifndef PLATY_MCP_BRIDGE_CATALOG_H_
#define PLATY_MCP_BRIDGE_CATALOG_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "mcp-bridge/bridge.h"
#include "mcp-bridge/json.h"
#include "platy/v1/options.pb.h"

namespace platy::mcp {

// In a stable order.
const std::vector<const rpc::Method*>& ToolMethods();

const v1::ToolOptions& ToolOf(const rpc::Method* method);

// By name or alias. Hosts turn a dot into an underscore, so the two are one.
absl::StatusOr<const rpc::Method*> FindTool(const std::string& name);

bool IsIn(const rpc::Method* method, const std::string& toolset);
bool HasEnvelope(const rpc::Method* method);

// One entry of `tools/list`, without an output schema.
Json Describe(const rpc::Method* method, bool confined);

Json ListTools(const ServerOptions& options);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_CATALOG_H_
