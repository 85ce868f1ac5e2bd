// What the command line needs of the bridge. This header is free of the JSON library.
#ifndef PLATY_MCP_BRIDGE_BRIDGE_H_
#define PLATY_MCP_BRIDGE_BRIDGE_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "mcp-bridge/backend.h"

namespace platy::mcp {

inline constexpr size_t kMaxMessageBytes = 16 << 20;

struct ServerOptions {
  // Whose tools are listed.
  std::vector<std::string> toolsets;
};

// What `ServerOptions::toolsets` may hold.
std::vector<std::string> ToolsetNames();

// Serves MCP, one message a line, until stdin ends. Nothing else is written to stdout.
void ServeStdio(const Backend& backend, const ServerOptions& options);

struct ToolOutput {
  // Indented, if it is JSON.
  std::string text;
  bool failed = false;
};

// An error means that the name or the arguments are wrong.
absl::StatusOr<ToolOutput> RunTool(const Backend& backend, const std::string& name,
                                   const std::string& arguments_json);

// Each tool's name and description.
std::vector<std::pair<std::string, std::string>> DescribeTools();

// A message as tools would show it, on one line and without its `outcome`.
std::string ToJsonLine(const rpc::Message& message);

// Reads JSON into a message as a tool's arguments would be.
absl::Status FromJsonText(const std::string& json, rpc::Message& message);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_BRIDGE_H_
