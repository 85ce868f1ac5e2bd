#include <algorithm>

#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "common/process/linux.h"
#include "coordinator/backlog/scaffold.h"
#include "mcp-bridge/bootstrap/bootstrap.h"
#include "mcp-bridge/bootstrap/hosts.h"
#include "mcp-bridge/bridge.h"

namespace platy::cli {
namespace {

struct BootstrapArguments : Arguments {
  mcp::BootstrapRequest request;
  std::string project_root, project_name;
  bool project = false, global = false, no_approve = false;
  bool init_project = false, dry_run = false, check = false;
};

absl::Status CheckFlags(const BootstrapArguments& flags) {
  if (flags.project && flags.global)
    return absl::InvalidArgumentError("give --project or --global, not both");
  if (flags.dry_run && flags.check)
    return absl::InvalidArgumentError("give --dry-run or --check, not both");
  if (!flags.project_name.empty() && !flags.init_project)
    return absl::InvalidArgumentError("--project-name needs --init-project");
  return absl::OkStatus();
}

absl::StatusOr<mcp::BootstrapRequest> RequestOf(const BootstrapArguments& flags) {
  RETURN_IF_ERROR(CheckFlags(flags));
  const std::string& root = flags.root.empty() ? flags.project_root : flags.root;
  ASSIGN_OR_RETURN(const Layout layout, FindProject(root));
  mcp::BootstrapRequest request = flags.request;
  request.root = layout.root;
  request.pin_root = !root.empty();
  if (flags.project || flags.global) request.global = flags.global;
  request.approve = !flags.no_approve;
  request.own_program = OwnProgram();
  request.environment = CurrentEnvironment();
  return request;
}

// The state is the one that was found, before any change.
std::string Report(const char* verdict, const mcp::BootstrapPlan& plan, bool needed) {
  const mcp::FileChange& settings = plan.files.front();
  std::string text =
      absl::StrCat(verdict, " ", plan.host_title, " bootstrap\npath: ", settings.path, "\nstate: ",
                   !needed           ? "already configured"
                   : settings.before ? "update required"
                                     : "create required",
                   "\n");
  if (!plan.command.empty())
    absl::StrAppend(&text, "runs: ", absl::StrJoin(plan.command, " "), "\n");
  std::vector<std::string> others;
  for (const mcp::FileChange& file : plan.files) {
    if (&file != &settings && file.needed()) others.push_back(file.path);
  }
  if (!others.empty()) absl::StrAppend(&text, "also: ", ListSome(others, 1), "\n");
  return text;
}

Result Bootstrap(const BootstrapArguments& flags) {
  if (flags.request.host == "hosts" || flags.request.host == "list") {
    std::vector<std::vector<std::string>> rows = mcp::DescribeHosts(CurrentEnvironment());
    rows.insert(rows.begin(), {"HOST", "PROJECT FILE", "GLOBAL FILE"});
    Print(Table(rows));
    return kDone;
  }
  ASSIGN_OR_RETURN(const mcp::BootstrapRequest request, RequestOf(flags));
  ASSIGN_OR_RETURN(const mcp::BootstrapPlan plan, mcp::PlanBootstrap(request));
  const bool needed =
      std::any_of(plan.files.begin(), plan.files.end(), std::mem_fn(&mcp::FileChange::needed));
  const std::vector<std::string> missing =
      flags.init_project ? MissingFromScaffold(request.root) : std::vector<std::string>();
  const bool complete = !needed && missing.empty();

  const bool writes = !flags.dry_run && !flags.check;
  if (writes) RETURN_IF_ERROR(mcp::Apply(plan));
  if (writes && !missing.empty()) {
    v1::InitProjectRequest init;
    init.set_project_name(flags.project_name);
    RETURN_IF_ERROR(InContext("the host is set up, but the project is not",
                              Ask<v1::InitProjectResponse>(request.root, init).status()));
  }
  Print(Report(writes          ? "completed"
               : flags.dry_run ? "planned"
               : complete      ? "configured"
                               : "missing",
               plan, needed));
  if (flags.init_project) {
    Print(absl::StrCat("scaffold: ",
                       missing.empty() ? "complete"
                       : writes        ? "wrote "
                                       : "lacks ",
                       ListSome(missing), "\n"));
  }
  if (flags.check) return complete ? kDone : kFailed;
  for (const std::string& note : plan.notes) Print("note: " + note + "\n");
  return kDone;
}

}  // namespace

void AddBootstrapCommand(const Command& platy) {
  const Command command =
      platy.Add("bootstrap", "Set an MCP host up to use Platy",
                "All else in the host's settings stays as it is, comments included. A Platypus "
                "entry is taken\n"
                "over. With --root, the server serves that project wherever the host starts it.");
  BootstrapArguments& flags = command.Runs(Bootstrap);
  mcp::BootstrapRequest& request = flags.request;
  std::vector<std::string> hosts;
  for (const mcp::Host& host : mcp::AllHosts()) hosts.emplace_back(host.name);
  command
      .Value("host", &request.host,
             "claude, codex, opencode, pi, cursor or windsurf; `hosts` lists their files")
      .Offers(std::move(hosts))
      .Required();
  command.Flag("--project", flags.project, "Change the project's settings. This is the default");
  command.Flag("--global,--user", flags.global, "Change your own settings, for all projects");
  command.Value("--config", &request.config, "Change this file instead").Named("FILE");
  command.Value("--project-root", &flags.project_root, "Another name for --root").Named("DIR");
  command.Flag("--init-project", flags.init_project,
               "Also write what the project lacks, as `platy init` does");
  command.Value("--project-name", &flags.project_name, "Its name, with --init-project").Text();
  command.Flag("--dry-run", flags.dry_run, "Only say what would change");
  command.Flag("--check", flags.check, "Change nothing; exit with 1 unless all is set up");
  command.Flag("--force", request.force, "Replace another server that has the entry's name");
  command.Value("--tools", &request.toolsets, "The sets of tools to list. Default: core")
      .SplitAtCommas()
      .OneOf(mcp::ToolsetNames());
  command.Flag("--confine", request.confine, "The server refuses calls that name another project");
  command.Flag("--no-approve", flags.no_approve,
               "Do not allow Platy's tools in advance in Claude Code or Codex");
  command.Value(
      "--command", &request.command,
      "What the host runs, such as `platy` in a shared file. Default: this binary's path");
  command.Flag("--as-platypus", request.as_platypus, "").Hidden();
}

}  // namespace platy::cli
