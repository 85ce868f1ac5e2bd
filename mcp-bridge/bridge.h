// What the command line needs of the bridge. This header is free of the JSON library.
#ifndef PLATY_MCP_BRIDGE_BRIDGE_H_
#define PLATY_MCP_BRIDGE_BRIDGE_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "mcp-bridge/backend.h"

namespace platy::mcp {

inline constexpr size_t kMaxMessageBytes = 16 << 20;

struct ServerOptions {
  // Whose tools are listed.
  std::vector<std::string> toolsets;
  // The backend serves one project, so tools offer no `root`.
  bool confined = false;
  // If not empty, these tools are listed and nothing else is offered or can be called.
  std::vector<std::string> only_tools;
  // Of `notifications/progress`, for a call that asks for them.
  absl::Duration progress_interval = absl::Seconds(2);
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
absl::StatusOr<ToolOutput> RunTool(const Backend& backend, const ServerOptions& options,
                                   const std::string& name, const std::string& arguments_json);

// Each tool's name and description.
std::vector<std::pair<std::string, std::string>> DescribeTools();

// A JSON list of all tools as `tools/list` gives them, each with its `toolsets`.
std::string DescribeToolsAsJson(bool confined);

// The text of docs/tools.md.
std::string DescribeToolsAsMarkdown();

// A message as tools would show it, on one line and without its `outcome`.
std::string ToJsonLine(const rpc::Message& message);

// Reads JSON into a message as a tool's arguments would be.
absl::Status FromJsonText(const std::string& json, rpc::Message& message);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_BRIDGE_H_
