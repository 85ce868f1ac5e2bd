#include "mcp-bridge/bridge.h"

#include <unistd.h>

#include "common/base/files.h"
#include "common/base/status.h"
#include "mcp-bridge/calls.h"
#include "mcp-bridge/catalog.h"
#include "mcp-bridge/codec.h"
#include "mcp-bridge/line_framer.h"
#include "mcp-bridge/session.h"

namespace platy::mcp {

void ServeStdio(const Backend& backend, const ServerOptions& options) {
  // Whatever a library prints goes to stderr from here on.
  const Fd out(dup(STDOUT_FILENO));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  absl::Mutex writing;
  Session session(backend, options, [&](const std::string& message) {
    absl::MutexLock lock(&writing);
    WriteAll(out.get(), message + "\n").IgnoreError();
  });

  LineFramer framer(
      kMaxMessageBytes, [&](absl::string_view line) { session.Receive(line); },
      [&] { session.Refuse("the message is larger than the limit of 16 MB"); });
  for (std::string chunk; ReadSome(STDIN_FILENO, chunk) > 0; chunk.clear()) framer.Add(chunk);
  framer.EndLine();
}

absl::StatusOr<ToolOutput> RunTool(const Backend& backend, const ServerOptions& options,
                                   const std::string& name, const std::string& arguments_json) {
  ASSIGN_OR_RETURN(const Json arguments, ParseJson(arguments_json));
  rpc::Cancellation never;
  ASSIGN_OR_RETURN(const ToolResult result, CallTool(backend, options, name, arguments, never));
  return ToolOutput{result.value.is_null() ? result.text : Dump(result.value, 2),
                    !result.error.ok()};
}

std::vector<std::pair<std::string, std::string>> DescribeTools() {
  std::vector<std::pair<std::string, std::string>> tools;
  for (const Json& tool : ListTools({.toolsets = {"all"}}))
    tools.emplace_back(tool["name"], tool["description"]);
  return tools;
}

std::string DescribeToolsAsJson(bool confined) {
  Json tools = Json::array();
  for (const rpc::Method* method : ToolMethods()) {
    tools.push_back(Describe(method, confined));
    tools.back()["toolsets"] = Json::array();
    for (const std::string& set : ToolOf(method).toolset()) tools.back()["toolsets"].push_back(set);
  }
  return Dump(tools);
}

std::string ToJsonLine(const rpc::Message& message) {
  Json object = ToJson(message);
  if (object.is_object()) object.erase("outcome");
  return Dump(object);
}

absl::Status FromJsonText(const std::string& json, rpc::Message& message) {
  ASSIGN_OR_RETURN(const Json value, ParseJson(json));
  return FromJson(value, message);
}

}  // namespace platy::mcp
