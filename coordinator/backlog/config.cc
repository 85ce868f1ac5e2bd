#include "coordinator/backlog/config.h"

#include <algorithm>
#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/agent_kinds.h"
#include "common/base/files.h"
#include "common/base/slots.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "common/process/subprocess.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/yaml_fields.h"

namespace platy {
namespace {

constexpr int64_t kSnapshotIntervalMs = 60'000;

constexpr double kLeastDollars = 1e-6;
constexpr double kMostDollars = 1e9;

void ReadBacklog(Fields& backlog, Config& config) {
  if (const auto prefix = backlog.Text("id_prefix")) {
    if (CleanIdPrefix(*prefix).empty()) {
      backlog.Complain("id_prefix", "needs a letter from A to Z");
    } else if (!std::all_of(prefix->begin(), prefix->end(), absl::ascii_isascii)) {
      backlog.Complain("id_prefix", "can hold only the letters from A to Z");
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
}

// Adds the mappings that it has read to `sections`.
v1::Workflow ReadWorkflow(Fields fields, std::vector<Fields>& sections) {
  v1::Workflow workflow;
  Fields* section = &sections.emplace_back(fields.Section("integration"));
  auto& integration = *workflow.mutable_integration();
  integration.set_merge_style(section->Enum("merge_style", v1::MERGE_STYLE_MERGE_COMMIT));
  integration.set_require_clean_manager_workspace(
      section->Bool("require_clean_manager_workspace").value_or(true));
  integration.set_require_verification_evidence(
      section->Bool("require_verification_evidence").value_or(false));

  section = &sections.emplace_back(fields.Section("dispatch"));
  workflow.mutable_dispatch()->set_auto_commit_artifacts_default(
      section->Bool("auto_commit_artifacts_default").value_or(false));

  section = &sections.emplace_back(fields.Section("execution"));
  auto& execution = *workflow.mutable_execution();
  execution.set_default_path(section->Enum("default_path", v1::EXECUTION_PATH_DIRECT_EDIT));
  execution.set_direct_planning_gate(section->Enum("direct_planning_gate", v1::PLANNING_GATE_NONE));
  execution.set_worker_planning_gate(
      section->Enum("worker_planning_gate", v1::PLANNING_GATE_TASK_PLAN));
  sections.push_back(std::move(fields));
  return workflow;
}

// Zero if it is not set.
double ReadDollars(Fields& fields, const std::string& key, bool may_be_zero) {
  const std::optional<std::string> text = fields.Text(key);
  double dollars = 0;
  if (!text) return 0;
  if (absl::SimpleAtod(absl::StripPrefix(*text, "$"), &dollars) && dollars <= kMostDollars &&
      (dollars >= kLeastDollars || (may_be_zero && dollars == 0))) {
    return dollars;
  }
  fields.Complain(key, absl::StrCat("must be a number of dollars", may_be_zero ? "" : " above 0",
                                    ", not \"", OneLine(*text, 60), "\""));
  return 0;
}

// `prefix` goes before the keys.
v1::Budget ReadBudget(Fields& fields, const std::string& prefix) {
  v1::Budget budget;
  budget.set_usd(ReadDollars(fields, prefix + "budget_usd", /*may_be_zero=*/false));
  budget.set_tokens(fields.Int(prefix + "budget_tokens", 1, INT_MAX).value_or(0));
  return budget;
}

v1::Price ReadPrice(Fields fields) {
  fields.Require("input");
  fields.Require("output");
  v1::Price price;
  price.set_input(ReadDollars(fields, "input", /*may_be_zero=*/true));
  price.set_output(ReadDollars(fields, "output", /*may_be_zero=*/true));
  price.set_cached_input(fields.Has("cached_input")
                             ? ReadDollars(fields, "cached_input", /*may_be_zero=*/true)
                             : price.input());
  fields.RejectUnknown();
  return price;
}

// `usual` has the name, and the kind and asking that hold unless the fields say otherwise.
v1::Agent ReadAgent(v1::Agent usual, Fields fields) {
  v1::Agent agent = std::move(usual);
  agent.set_kind(fields.Enum("kind", agent.kind()));
  agent.set_ask(fields.Enum("ask", agent.ask()));
  agent.clear_command();
  const bool is_command = agent.kind() == v1::AGENT_KIND_COMMAND;
  if (is_command && fields.IsText("command")) {
    agent.add_command("sh");
    agent.add_command("-c");
  }
  agent.mutable_command()->MergeFrom(fields.List("command"));
  agent.set_model(fields.Text("model").value_or(""));
  if (fields.Has("price")) *agent.mutable_price() = ReadPrice(fields.Section("price"));
  if (is_command && agent.command().empty()) fields.Complain("command", "or kind is needed");
  if (is_command && !agent.model().empty()) {
    fields.Complain("model", "needs a kind: claude, codex, opencode or pi");
  }
  if (agent.command().empty()) agent.add_command(FactsOf(agent.kind()).program);
  fields.RejectUnknown();
  return agent;
}

void ReadAgents(Fields& fields, Config& config) {
  config.agent = fields.Text("agent").value_or("");
  config.agent_line = fields.Line("agent");
  const v1::Asking ask = fields.Enum("ask", v1::ASKING_OUTSIDE);
  const auto add = [&](const std::string& name, v1::AgentKind kind) -> v1::Agent& {
    v1::Agent& agent = config.agents[name];
    if (agent.name().empty()) agent.set_kind(kind);
    agent.set_name(name);
    agent.set_ask(ask);
    return agent;
  };
  for (const AgentFacts& cli : AgentClis()) add(cli.program, cli.kind).add_command(cli.program);
  Fields agents = fields.Section("agents");
  for (const std::string& name : agents.Keys()) {
    v1::Agent& agent = add(name, v1::AGENT_KIND_COMMAND);
    agent = ReadAgent(agent, agents.Section(name));
  }
  for (const auto& [name, agent] : config.agents) *config.run.add_agents() = agent;
}

void ReadRun(Fields& fields, Config& config) {
  ReadAgents(fields, config);
  v1::RunSettings& run = config.run;
  run.set_workers(fields.Int("workers", 0, kMostSlots).value_or(4));
  run.set_verifiers(fields.Int("verifiers", 1, kMostSlots).value_or(0));
  *run.mutable_verify() = fields.Commands("verify");
  *run.mutable_setup() = fields.Commands("setup");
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
  *run.mutable_budget() = ReadBudget(fields, "");
  *run.mutable_task_budget() = ReadBudget(fields, "task_");
  run.set_review(fields.Choice("land", {"auto", "review"}) == "review");
  run.set_sandbox(fields.Bool("sandbox").value_or(false));
  *run.mutable_sandbox_writable() = fields.List("sandbox_writable");
  for (const std::string& path : run.sandbox_writable()) {
    if (absl::StartsWith(path, "/") || absl::StartsWith(path, "~/")) continue;
    fields.Complain("sandbox_writable",
                    "takes paths that start with / or ~/, not " + OneLine(path, 60));
  }

  run.set_remote(fields.Text("remote").value_or(""));
  if (!run.remote().empty() && !git::IsValidBranchName(run.remote())) {
    fields.Complain("remote", "takes the name of a git remote, such as origin");
  }
  run.set_snapshot_ms(fields.Millis("snapshot_interval").value_or(kSnapshotIntervalMs));
  fields.RejectUnknown();
}

}  // namespace

Config ParseConfig(absl::string_view bytes) {
  Config config;
  const Problems problems = {"platy.yaml", &config.problems};
  std::optional<Fields> top = Fields::Parse(DecodeFile(bytes, problems).value_or(""), problems);
  if (!top) top = Fields::Parse("", problems);
  top->Has("project");
  std::vector<Fields> sections = {top->Section("backlog")};
  ReadBacklog(sections.front(), config);
  config.workflow = ReadWorkflow(top->Section("workflow"), sections);
  for (const Fields& section : sections) {
    section.RejectMisspelt();
    top->RejectKeysOf(section);
    for (const Fields& other : sections) section.RejectKeysOf(other);
  }
  config.run.set_merge_style(config.workflow.integration().merge_style());
  top->ReportTo(&config.run_problems);
  Fields run = top->Section("run");
  ReadRun(run, config);
  top->RejectKeysOf(run);
  for (Fields& section : sections) {
    section.ReportTo(&config.run_problems);
    section.RejectKeysOf(run);
    section.RejectKeysOf(*top);
  }
  top->RejectMisspelt();
  return config;
}

Config LoadConfig(const std::string& root) {
  const absl::StatusOr<std::string> bytes = ReadFile(root + "/platy.yaml", kMaxProjectFileBytes);
  Config config = ParseConfig(bytes.value_or(""));
  if (!bytes.ok() && !absl::IsNotFound(bytes.status()))
    config.problems.Add(MessageOf(bytes.status()));
  if (bytes.ok()) return config;
  for (const std::string& name : ListDir(root)) {
    const std::string lower = absl::AsciiStrToLower(name);
    const absl::string_view meant = absl::StripSuffix(lower, ".txt");
    if (name == "platy.yaml" || (meant != "platy.yaml" && meant != "platy.yml")) continue;
    config.problems.Add(absl::StrCat(name, " is not read; rename it to platy.yaml"));
  }
  return config;
}

absl::StatusOr<v1::Agent> ChooseAgent(const Config& config, const std::string& name,
                                      const std::string& root, const std::string* search_path) {
  const auto is_installed = [&](const v1::Agent& agent) {
    return search_path == nullptr || FindProgram(agent.command(0), *search_path, root);
  };
  const std::string& chosen = !name.empty() ? name : config.agent;
  if (chosen.empty()) {
    for (const AgentFacts& cli : AgentClis()) {
      if (const v1::Agent& agent = config.agents.at(cli.program); is_installed(agent)) return agent;
    }
    return absl::FailedPreconditionError(absl::StrCat(
        "no coding agent is installed: none of `claude`, `codex`, `opencode` and `pi` is on PATH. "
        "Install one (such as with npm install -g ",
        AgentClis()[0].npm_package,
        "), or define an agent under run.agents in platy.yaml and name it in run.agent"));
  }
  const auto found = config.agents.find(chosen);
  if (found == config.agents.end()) {
    std::vector<std::string> names;
    for (const auto& [known, agent] : config.agents) names.push_back(known);
    return absl::InvalidArgumentError(absl::StrCat(
        name.empty() ? absl::StrCat("platy.yaml:", config.agent_line, ": ") : "",
        "there is no agent \"", OneLine(chosen, 60), "\" (there are: ", ListSome(names, 20),
        "; any other program can be added under run.agents)", Suggestion(chosen, names)));
  }
  const v1::Agent& agent = found->second;
  if (is_installed(agent)) return agent;
  const AgentFacts& facts = FactsOf(agent.kind());
  if (agent.command(0) != facts.program) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the agent \"", agent.name(), "\" runs \"", OneLine(agent.command(0)),
        "\", which is not installed or not executable; install it, or correct run.agents"));
  }
  return absl::FailedPreconditionError(absl::StrCat(
      facts.title, " is not installed: `", facts.program,
      "` is not on PATH. Install it (npm install -g ", facts.npm_package,
      "), or define an agent under run.agents in platy.yaml and name it in run.agent"));
}

std::string CleanIdPrefix(absl::string_view text) {
  std::string prefix = absl::AsciiStrToUpper(text);
  std::erase_if(prefix, [](char c) { return !absl::ascii_isupper(c); });
  return prefix;
}

}  // namespace platy
