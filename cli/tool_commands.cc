#include <unistd.h>

#include <map>

#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "mcp-bridge/bridge.h"

namespace platy::cli {
namespace {

struct ToolArguments : Arguments {
  std::string name, object = "{}";
};

struct McpArguments : Arguments {
  std::vector<std::string> toolsets;
  bool as_platypus = false;
};

// Routes the bridge's calls to the projects that they name. Thread-safe.
class Projects {
 public:
  explicit Projects(std::string default_root) : default_root_(std::move(default_root)) {}

  mcp::Backend AsBackend() { return std::bind_front(&Projects::Call, this); }

 private:
  absl::Status Call(const std::string& root, rpc::Message& request, rpc::Message& response,
                    rpc::Cancellation& cancellation) {
    ASSIGN_OR_RETURN(const Layout layout, FindProject(root.empty() ? default_root_ : root));
    return ConnectionTo(layout).Call(request, response, &cancellation);
  }

  Connection& ConnectionTo(const Layout& layout) {
    absl::MutexLock lock(&mutex_);
    return connections_.try_emplace(layout.root, layout).first->second;
  }

  const std::string default_root_;
  absl::Mutex mutex_;
  std::map<std::string, Connection> connections_ ABSL_GUARDED_BY(mutex_);
};

Result Tool(const ToolArguments& arguments) {
  if (arguments.name.empty()) {
    std::vector<std::vector<std::string>> rows;
    for (const auto& [name, description] : mcp::DescribeTools())
      rows.push_back({name, description});
    Print(Table(rows));
    return kDone;
  }
  std::string json = arguments.object;
  if (json == "-") {
    for (json.clear(); ReadSome(STDIN_FILENO, json) > 0;) {
      if (json.size() > mcp::kMaxMessageBytes)
        return absl::InvalidArgumentError("the arguments are over 16 MB");
    }
  }
  Projects projects(arguments.root);
  ASSIGN_OR_RETURN(const mcp::ToolOutput output,
                   mcp::RunTool(projects.AsBackend(), arguments.name, json));
  Print(output.text + "\n");
  return output.failed ? kFailed : kDone;
}

Result Mcp(const McpArguments& arguments) {
  Projects projects(arguments.root);
  mcp::ServerOptions options = {arguments.toolsets};
  if (options.toolsets.empty())
    options.toolsets.emplace_back(arguments.as_platypus ? "platypus" : "core");
  mcp::ServeStdio(projects.AsBackend(), options);
  return kDone;
}

}  // namespace

void AddToolCommands(const Command& platy) {
  const Command serve = platy.Add(
      "mcp", "Serve MCP on stdin and stdout",
      "Every tool can be called, whichever are listed. `platy bootstrap` sets a host up.");
  McpArguments& flags = serve.Runs(Mcp);
  serve.Value("--tools", &flags.toolsets, "The sets of tools to list. Default: core")
      .SplitAtCommas()
      .OneOf(mcp::ToolsetNames());
  serve.Flag("--as-platypus", flags.as_platypus, "").Hidden();
  const Command tool = platy.Add("tool", "Call an MCP tool and print its result",
                                 "Example: platy tool inspect_work_queue '{\"limit\": 5}'");
  ToolArguments& call = tool.Runs(Tool);
  tool.Value("name", &call.name, "The tool. Without it, all are listed");
  tool.Value("json", &call.object, "Its arguments, as an object; - reads them from stdin");
}

}  // namespace platy::cli
