#include "coordinator/backlog/config.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "common/process/subprocess.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/yaml_fields.h"

namespace platy {
namespace {

constexpr int kMostSlots = 1024;
constexpr char kClaude[] = "claude";

void ReadBacklog(Fields backlog, Config& config) {
  if (const auto prefix = backlog.Text("id_prefix")) {
    if (CleanIdPrefix(*prefix).empty()) {
      backlog.Complain("id_prefix", "needs a letter from A to Z");
    } else {
      config.id_prefix = CleanIdPrefix(*prefix);
    }
  }
  for (const auto& [key, dir] :
       {std::pair("items", &config.items_dir), {"epics", &config.epics_dir}}) {
    const Strings paths = backlog.Paths(key);
    if (paths.size() > 1) backlog.Complain(key, "must be one folder");
    if (paths.size() == 1) *dir = paths[0];
  }
  backlog.RejectMisspelt();
}

v1::Workflow ReadWorkflow(Fields fields) {
  v1::Workflow workflow;
  Fields section = fields.Section("integration");
  auto& integration = *workflow.mutable_integration();
  integration.set_merge_style(section.Enum("merge_style", v1::MERGE_STYLE_MERGE_COMMIT));
  integration.set_require_clean_manager_workspace(
      section.Bool("require_clean_manager_workspace").value_or(true));
  integration.set_require_verification_evidence(
      section.Bool("require_verification_evidence").value_or(false));
  section.RejectMisspelt();

  workflow.mutable_dispatch()->set_auto_commit_artifacts_default(
      fields.Section("dispatch").Bool("auto_commit_artifacts_default").value_or(false));

  section = fields.Section("execution");
  auto& execution = *workflow.mutable_execution();
  execution.set_default_path(section.Enum("default_path", v1::EXECUTION_PATH_DIRECT_EDIT));
  execution.set_direct_planning_gate(section.Enum("direct_planning_gate", v1::PLANNING_GATE_NONE));
  execution.set_worker_planning_gate(
      section.Enum("worker_planning_gate", v1::PLANNING_GATE_TASK_PLAN));
  section.RejectMisspelt();
  fields.RejectMisspelt();
  return workflow;
}

v1::Agent ReadAgent(const std::string& name, Fields fields) {
  v1::Agent agent;
  agent.set_name(name);
  agent.set_kind(
      fields.Enum("kind", name == kClaude ? v1::AGENT_KIND_CLAUDE : v1::AGENT_KIND_COMMAND));
  const bool is_command = agent.kind() == v1::AGENT_KIND_COMMAND;
  if (is_command && fields.IsText("command")) {
    agent.add_command("sh");
    agent.add_command("-c");
  }
  agent.mutable_command()->MergeFrom(fields.List("command"));
  agent.set_model(fields.Text("model").value_or(""));
  if (is_command && agent.command().empty()) fields.Complain("command", "or kind is needed");
  if (is_command && !agent.model().empty()) fields.Complain("model", "needs `kind: claude`");
  if (!is_command && agent.command().empty()) agent.add_command(kClaude);
  fields.RejectUnknown();
  return agent;
}

void ReadRun(Fields fields, Config& config) {
  config.agent = fields.Text("agent").value_or("");
  config.agent_line = fields.Line("agent");
  Fields agents = fields.Section("agents");
  for (const std::string& name : agents.Keys()) {
    config.agents[name] = ReadAgent(name, agents.Section(name));
  }

  v1::RunSettings& run = config.run;
  run.set_workers(fields.Int("workers", 0, kMostSlots).value_or(4));
  run.set_verifiers(fields.Int("verifiers", 1, kMostSlots).value_or(0));
  *run.mutable_verify() = fields.List("verify");
  *run.mutable_setup() = fields.List("setup");
  *run.mutable_copy() = fields.Paths("copy");
  run.set_branch(fields.Text("branch").value_or(""));
  if (!run.branch().empty() && !git::IsValidBranchName(run.branch())) {
    fields.Complain("branch", "is not a valid branch name");
    run.clear_branch();
  }
  run.set_enforce_scope(fields.Choice("scope", {"enforce", "warn"}) != "warn");
  run.set_serialize_overlap(fields.Choice("overlap", {"serialize", "allow"}) != "allow");
  *run.mutable_shared_surfaces() = fields.Paths("shared_surfaces");
  run.set_reuse_worktrees(fields.Bool("reuse_worktrees").value_or(true));
  run.set_max_attempts(fields.Int("max_attempts", 1, 1000).value_or(3));
  run.set_timeout_ms(fields.Millis("timeout").value_or(60 * 60'000));
  run.set_stall_timeout_ms(fields.Millis("stall_timeout").value_or(10 * 60'000));
  run.set_lease_ms(fields.Millis("lease").value_or(30'000));

  // A safeguard that is asked for and not given would be worse than a refusal.
  const auto refuse = [&](const char* key) {
    fields.Complain(key, "is not supported by this version of Platy; remove it to run without");
  };
  if (fields.Choice("land", {"auto", "review"}) == "review") refuse("land");
  if (fields.Bool("sandbox").value_or(false)) refuse("sandbox");
  for (const char* key : {"remote", "budget_usd", "task_budget_usd"}) {
    if (fields.Has(key)) refuse(key);
  }
  fields.RejectUnknown();
}

}  // namespace

Config ParseConfig(absl::string_view bytes) {
  Config config;
  const Problems problems = {"platy.yaml", &config.problems};
  std::optional<Fields> top = Fields::Parse(DecodeFile(bytes, problems).value_or(""), problems);
  if (!top) top = Fields::Parse("", problems);
  top->Has("project");
  ReadBacklog(top->Section("backlog"), config);
  config.workflow = ReadWorkflow(top->Section("workflow"));
  config.run.set_merge_style(config.workflow.integration().merge_style());
  top->ReportTo(&config.run_problems);
  ReadRun(top->Section("run"), config);
  top->RejectMisspelt();
  return config;
}

Config LoadConfig(const std::string& root) {
  const absl::StatusOr<std::string> bytes = ReadFile(root + "/platy.yaml", kMaxProjectFileBytes);
  Config config = ParseConfig(bytes.value_or(""));
  if (!bytes.ok() && !absl::IsNotFound(bytes.status()))
    config.problems.Add(MessageOf(bytes.status()));
  return config;
}

absl::StatusOr<v1::Agent> ChooseAgent(const Config& config, const std::string& name,
                                      const std::string& root, const std::string* search_path) {
  std::map<std::string, v1::Agent> agents = config.agents;
  if (agents.count(kClaude) == 0) {
    v1::Agent& claude = agents[kClaude];
    claude.set_name(kClaude);
    claude.set_kind(v1::AGENT_KIND_CLAUDE);
    claude.add_command(kClaude);
  }
  const std::string& chosen = !name.empty() ? name : config.agent;
  const auto found = agents.find(chosen.empty() ? kClaude : chosen);
  if (found == agents.end()) {
    std::vector<std::string> names;
    for (const auto& [known, agent] : agents) names.push_back(known);
    return absl::InvalidArgumentError(absl::StrCat(
        name.empty() ? absl::StrCat("platy.yaml:", config.agent_line, ": ") : "",
        "there is no agent \"", OneLine(chosen, 60), "\" (there are: ", ListSome(names, 20),
        "; any other program can be added under run.agents)", Suggestion(chosen, names)));
  }
  const v1::Agent& agent = found->second;
  if (search_path == nullptr || FindProgram(agent.command(0), *search_path, root)) return agent;
  if (agent.command(0) != kClaude) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the agent \"", agent.name(), "\" runs \"", OneLine(agent.command(0)),
        "\", which is not installed or not executable; install it, or correct run.agents"));
  }
  return absl::FailedPreconditionError(absl::StrCat(
      chosen.empty() ? "no coding agent is installed" : "Claude Code is not installed",
      ": `claude` is not on PATH. Install it (npm install -g @anthropic-ai/claude-code), or define "
      "an agent under run.agents in platy.yaml and name it in run.agent"));
}

std::string CleanIdPrefix(absl::string_view text) {
  std::string prefix = absl::AsciiStrToUpper(text);
  std::erase_if(prefix, [](char c) { return !absl::ascii_isupper(c); });
  return prefix;
}

}  // namespace platy
