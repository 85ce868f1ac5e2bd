// What the server tells a model: the Markdown under guidance/ and instructions/.
#ifndef PLATY_MCP_BRIDGE_GUIDANCE_H_
#define PLATY_MCP_BRIDGE_GUIDANCE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "mcp-bridge/bridge.h"
#include "mcp-bridge/json.h"

namespace platy::mcp {

// A page that is served both as a resource and as a prompt.
struct Guide {
  std::string prompt_name;
  std::string uri;
  std::string title;
  std::string description;
  std::string text;
};

std::vector<Guide> Guides(const ServerOptions& options);

// The guides are about the backlog, so only a server that lists its tools lists them.
bool ListsGuides(const ServerOptions& options);

// A paragraph for each set of tools that is listed.
std::string Instructions(const ServerOptions& options);

Json ListPrompts(const ServerOptions& options);

// The result of `prompts/get`.
absl::StatusOr<Json> GetPrompt(const Json& name, const ServerOptions& options);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_GUIDANCE_H_
