#include "coordinator/backlog/config.h"

#include <algorithm>
#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/slots.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "coordinator/backlog/agent_config.h"
#include "coordinator/backlog/forge_config.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/yaml_fields.h"

namespace platy {
namespace {

constexpr int64_t kSnapshotIntervalMs = 60'000;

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
  integration.set_merge_style(section->Enum("merge_style", v1::MERGE_STYLE_SQUASH));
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

// `prefix` goes before the keys.
v1::Budget ReadBudget(Fields& fields, const std::string& prefix) {
  v1::Budget budget;
  budget.set_usd(ReadDollars(fields, prefix + "budget_usd", /*may_be_zero=*/false));
  budget.set_tokens(fields.Int(prefix + "budget_tokens", 1, INT_MAX).value_or(0));
  return budget;
}

// Paths outside the project.
Strings ReadMachinePaths(Fields& fields, const std::string& key) {
  Strings paths = fields.List(key);
  for (const std::string& path : paths) {
    if (absl::StartsWith(path, "/") || absl::StartsWith(path, "~/")) continue;
    fields.Complain(key, "takes paths that start with / or ~/, not " + OneLine(path, 60));
  }
  return paths;
}

// Reads what judges an agent's work, and who takes over from it.
void ReadJudges(Fields& fields, Config& config) {
  v1::RunSettings& run = config.run;
  run.set_usual_protected(!fields.Has("protected"));
  for (const std::string& path : fields.Paths("protected")) {
    if (path == "default") {
      run.set_usual_protected(true);
    } else {
      run.add_protected_paths(path);
    }
  }
  std::vector<std::string> names;
  for (const auto& [name, agent] : config.agents) names.push_back(name);
  const auto require_agent = [&](const char* key, const std::string& name) {
    if (config.agents.count(name) != 0) return;
    fields.Complain(key, absl::StrCat("names \"", OneLine(name, 60),
                                      "\", which is no agent (there are: ", ListSome(names, 20),
                                      ")", Suggestion(name, names)));
  };
  run.set_reviewer(fields.Text("reviewer").value_or(""));
  if (!run.reviewer().empty()) require_agent("reviewer", run.reviewer());
  *run.mutable_escalate() = fields.List("escalate");
  for (const std::string& name : run.escalate()) require_agent("escalate", name);
}

void ReadRun(Fields& fields, Config& config) {
  ReadAgents(fields, config);
  ReadJudges(fields, config);
  v1::RunSettings& run = config.run;
  run.set_workers(fields.Int("workers", 0, kMostSlots).value_or(4));
  run.set_verifiers(fields.Int("verifiers", 1, kMostSlots).value_or(0));
  *run.mutable_verify() = fields.Commands("verify");
  *run.mutable_setup() = fields.Commands("setup");
  *run.mutable_setup_inputs() = fields.Paths("setup_inputs");
  *run.mutable_cache() = fields.Paths("cache");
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
  const auto land = fields.Choice("land", {"auto", "review", "pull_request"});
  run.set_review(land == "review");
  config.pull_requests = land == "pull_request";
  if (config.pull_requests && !fields.Has("remote"))
    fields.Complain("land", "is pull_request, which needs run.remote, such as `remote: origin`");
  config.commit_subject = ReadCommitSubject(fields);
  run.set_sandbox(fields.Bool("sandbox").value_or(true));
  *run.mutable_sandbox_writable() = ReadMachinePaths(fields, "sandbox_writable");
  *run.mutable_sandbox_readable() = ReadMachinePaths(fields, "sandbox_readable");
  config.notify = fields.Commands("notify");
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
  for (const std::string& path :
       {std::string("platy.yaml"), std::string("backlog"), config.items_dir, config.epics_dir}) {
    if (!AnyCovers(config.run.guarded_paths(), path)) config.run.add_guarded_paths(path);
  }
  top->ReportTo(&config.run_problems);
  Fields run = top->Section("run");
  ReadRun(run, config);
  config.forge = ReadForge(top->Section("forge"));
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

std::string CleanIdPrefix(absl::string_view text) {
  std::string prefix = absl::AsciiStrToUpper(text);
  std::erase_if(prefix, [](char c) { return !absl::ascii_isupper(c); });
  return prefix;
}

}  // namespace platy
