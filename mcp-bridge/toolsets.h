// Groups of tools: the sets that a server can list, and the steps of the backlog workflow.
#ifndef PLATY_MCP_BRIDGE_TOOLSETS_H_
#define PLATY_MCP_BRIDGE_TOOLSETS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "mcp-bridge/bridge.h"
#include "platy/v1/bridge.pb.h"

namespace platy::mcp {

struct Toolset {
  const char* name;
  const char* title;
  const char* purpose;
  const char* when_to_use;
  const char* first_tool;
  // Of a workflow step, separated by spaces. A set that can be listed has its members from their
  // `toolset` options.
  const char* members = "";
};

absl::Span<const Toolset> ListableToolsets();
absl::Span<const Toolset> WorkflowToolsets();

std::vector<std::string> MembersOf(const Toolset& toolset);

bool Lists(const ServerOptions& options, const std::string& toolset);

// A server that lists one other server's tools goes by that one's name.
std::string ServerName(const ServerOptions& options);

// What finds these tools in Claude Code's ToolSearch, and in any host's search.
std::string ClaudeSelector(const ServerOptions& options, const std::vector<std::string>& tools);
std::string SearchQuery(const ServerOptions& options, const std::string& topic,
                        const std::vector<std::string>& tools);

// The coordinator's hints call the server `platypus`. Puts in the name that this host knows.
void NameServerInHints(const ServerOptions& options, google::protobuf::Message& response);

absl::StatusOr<v1::InspectToolsetsResponse> InspectToolsets(
    const v1::InspectToolsetsRequest& request, const ServerOptions& options);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_TOOLSETS_H_
