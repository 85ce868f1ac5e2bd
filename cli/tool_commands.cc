#include <unistd.h>

#include "absl/strings/numbers.h"
#include "cli/commands.h"
#include "cli/joined.h"
#include "cli/output.h"
#include "cli/projects.h"
#include "common/base/files.h"
#include "common/process/subprocess.h"
#include "mcp-bridge/bridge.h"
#include "platy/v1/checks.pb.h"

namespace platy::cli {
namespace {

struct BridgeArguments : Arguments {
  bool confine = false;
  bool as_platypus = false;
};

struct ToolArguments : BridgeArguments {
  std::string name, object = "{}";
  bool markdown = false;
};

struct McpArguments : BridgeArguments {
  std::vector<std::string> toolsets;
  std::string project, join_file;
  bool no_impact = false;
};

std::string Catalog(const ToolArguments& arguments) {
  if (arguments.markdown) return mcp::DescribeToolsAsMarkdown();
  if (arguments.json) return mcp::DescribeToolsAsJson(arguments.confine) + "\n";
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, description] : mcp::DescribeTools()) rows.push_back({name, description});
  return Table(rows);
}

Result Tool(const ToolArguments& arguments) {
  if (arguments.name.empty()) {
    Print(Catalog(arguments));
    return kDone;
  }
  if (arguments.markdown)
    return absl::InvalidArgumentError("--markdown describes all tools; name none");
  std::string json = arguments.object;
  if (json == "-") {
    for (json.clear(); ReadSome(STDIN_FILENO, json) > 0;) {
      if (json.size() > mcp::kMaxMessageBytes)
        return absl::InvalidArgumentError("the arguments are over 16 MB");
    }
  }
  const absl::StatusOr<mcp::ToolOutput> output = mcp::RunTool(
      RouteToProjects(arguments.root, arguments.confine),
      {.toolsets = {"platypus"}, .confined = arguments.confine},
      arguments.name == "catalog" ? "plato_list_orchestration_tools" : arguments.name, json);
  if (!output.ok()) {
    const ExitStatus usual = ReportError(output.status());
    return arguments.as_platypus ? kFailed : usual;
  }
  Print(output->text + "\n");
  return output->failed ? kFailed : kDone;
}

// "" leaves it to the current directory.
std::string ProjectOf(const McpArguments& arguments) {
  for (const std::string& root :
       {arguments.root, arguments.project, GetEnv("PLATYPUS_MCP_ROOT"),
        GetEnv("PLATFORMOS_PROJECT_DIR"), GetEnv("POS_SUPERVISOR_PROJECT_DIR")}) {
    if (!root.empty()) return root;
  }
  return "";
}

mcp::Backend WithoutImpact(mcp::Backend backend) {
  return [backend = std::move(backend)](const std::string& root, rpc::Message& request,
                                        rpc::Message& response, rpc::Cancellation& cancellation) {
    if (auto* check = dynamic_cast<v1::ValidateCodeRequest*>(&request)) check->set_no_impact(true);
    return backend(root, request, response, cancellation);
  };
}

Result Mcp(const McpArguments& arguments) {
  UseJoinFile(arguments.join_file);
  mcp::Backend backend = RouteToProjects(ProjectOf(arguments), arguments.confine);
  bool no_impact = false;
  if (arguments.no_impact ||
      (absl::SimpleAtob(GetEnv("POS_SUPERVISOR_NO_IMPACT"), &no_impact) && no_impact))
    backend = WithoutImpact(std::move(backend));
  mcp::ServerOptions options = {arguments.toolsets, arguments.confine};
  if (options.toolsets.empty())
    options.toolsets.emplace_back(arguments.as_platypus ? "platypus" : "core");
  mcp::ServeStdio(backend, options);
  return kDone;
}

void AddBridgeFlags(const Command& command, BridgeArguments& flags) {
  command.Flag("--confine", flags.confine, "Refuse calls that name another project");
  command.Flag("--as-platypus", flags.as_platypus, "").Hidden();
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
  serve.Value("--project", &flags.project, "Another name for --root").Named("DIR");
  serve.Value("--join-file", &flags.join_file, "Serve the coordinator that its join string names")
      .Named("FILE");
  serve.Flag("--no-impact", flags.no_impact, "validate_code does not look at other files");
  AddBridgeFlags(serve, flags);

  const Command tool = platy.Add("tool", "Call an MCP tool and print its result",
                                 "Example: platy tool inspect_work_queue '{\"limit\": 5}'");
  ToolArguments& call = tool.Runs(Tool);
  tool.Value("name", &call.name,
             "The tool. Without it, all are listed; `catalog` lists those that a plan may allow");
  tool.Value("json", &call.object, "Its arguments, as an object; - reads them from stdin");
  tool.Flag("--json", call.json, "List the tools as JSON, with their schemas");
  tool.Flag("--markdown", call.markdown, "List the tools as a reference page");
  AddBridgeFlags(tool, call);
}

}  // namespace platy::cli
