#include "coordinator/graphs/launch.h"

#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "common/base/agent_kinds.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/drafting.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/trailers.h"
#include "coordinator/graphs/planner.h"
#include "coordinator/graphs/validation.h"
#include "coordinator/handlers/graph_names.h"
#include "coordinator/readiness/preflight.h"
#include "coordinator/rules/budgets/budgets.h"
#include "coordinator/rules/origins/origin.h"

namespace platy::graphs {
namespace {

using Code = absl::StatusCode;

constexpr size_t kMostDescribed = 32 << 20;
constexpr size_t kLongestBranchWord = 80;

void AppendContext(std::string& text, const v1::PlatoContext& context) {
  if (!context.summary().empty()) absl::StrAppend(&text, "\n", context.summary(), "\n");
  for (const auto* entries : {&context.sources(), &context.artifacts()}) {
    for (const v1::PlatoContext::Entry& entry : *entries) {
      absl::StrAppend(&text, "\n- ", entry.label(), entry.uri().empty() ? "" : ": ", entry.uri(),
                      entry.summary().empty() ? "" : ". ", entry.summary(), "\n");
      if (entry.content().empty()) continue;
      std::string fence = "```";
      while (absl::StrContains(entry.content(), fence)) fence += fence;
      absl::StrAppend(&text, "\n", fence, "\n", entry.content(), "\n", fence, "\n");
    }
  }
}

void AppendSection(std::string& text, const char* heading, const std::string& body) {
  if (!body.empty()) absl::StrAppend(&text, "\n## ", heading, "\n", body);
}

std::string Describe(const v1::PlatoPlan& plan, const v1::PlatoPlannedChild& child,
                     const std::string& title) {
  std::string text = absl::StrCat("# ", title, "\n\n", child.task().prompt(), "\n");
  if (!plan.children().empty())
    AppendSection(text, "The goal that this is a part of", "\n" + plan.parent().prompt() + "\n");
  std::string criteria, context, documentation;
  for (const std::string& criterion : child.verification().acceptance_criteria())
    absl::StrAppend(&criteria, criteria.empty() ? "\n" : "", "- ", criterion, "\n");
  AppendContext(context, plan.parent().context_package());
  AppendContext(context, child.task().context_package());
  for (const v1::PlatoDocumentation& need : child.required_documentation().empty()
                                                ? plan.documentation()
                                                : child.required_documentation()) {
    absl::StrAppend(&documentation, "\n", need.label(), ": ", need.reason(), "\n");
    for (const auto& source : need.sources()) {
      absl::StrAppend(&documentation, "- ", source.label(), " ", source.version(), " (",
                      source.uri(), ") ", source.summary(), "\n");
    }
    for (const std::string& gap : need.gaps())
      absl::StrAppend(&documentation, "- Gap: ", gap, "\n");
  }
  AppendSection(text, "Acceptance", criteria);
  AppendSection(text, "Context", context);
  AppendSection(text, "Documentation", documentation);
  return text;
}

// The id as it is where that is plainly safe; otherwise its harmless part and the graph's own id.
// Never a branch that exists.
std::string FreeBranch(const git::Repository& repository, const std::string& prefix,
                       const std::string& task_id, const std::string& graph_id) {
  std::string word;
  for (const char c : task_id.substr(0, kLongestBranchWord)) {
    const bool plain = absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
    if (plain) word += c;
  }
  const auto is_free = [&](const std::string& name) {
    return git::IsValidBranchName(name) && absl::IsNotFound(repository.Tip(name).status());
  };
  if (word == task_id && is_free(prefix + word)) return prefix + word;
  std::erase(word, '.');
  std::string name = absl::StrCat(prefix, word, word.empty() ? "" : "-", graph_id);
  return is_free(name) ? name : name + "-" + RandomId();
}

absl::Status Deduct(const v1::Usage& spent, const char* prefix, v1::Budget& budget) {
  if (IsSpent(budget, spent)) {
    return Coded(Code::kFailedPrecondition, "PLAN_NOT_DRAFTED",
                 absl::StrCat("the drafts so far have spent the budget (",
                              DescribeSpent(prefix, budget, spent), "); raise it and try again"));
  }
  budget = AllowanceOf({}, budget, spent);
  return absl::OkStatus();
}

// The run that works the record's tasks, by the configuration as it is now.
absl::StatusOr<v1::Run> PrepareRun(Services& services, const ProjectView& view,
                                   const v1::PlatoRecord& record, const Caller& caller) {
  v1::StartRunRequest request;
  request.set_agent(record.parent().execution().runtime_id());
  request.set_model(record.model());
  if (record.has_workers()) request.set_workers(record.workers());
  request.set_wait(true);
  *request.mutable_environment() = caller.environment;
  ASSIGN_OR_RETURN(v1::Run run, Preflight(services.project, view, request));
  v1::RunSettings& settings = *run.mutable_settings();
  settings.set_enforce_scope(true);
  // A graph's own branch stays here. `platy land` takes it to the remote.
  settings.clear_remote();
  // Its work is judged then, too, and its tasks name their own agents.
  settings.clear_reviewer();
  settings.clear_escalate();
  settings.clear_usual_protected();
  settings.clear_protected_paths();
  if (record.is_draft()) {
    run.set_drafts(true);
    settings.clear_verify();
    settings.set_review(false);
    RETURN_IF_ERROR(Deduct(caller.spent, "run.", *settings.mutable_budget()));
    RETURN_IF_ERROR(Deduct(caller.spent, "run.task_", *settings.mutable_task_budget()));
  }
  return run;
}

void SetAgent(const v1::Agent& agent, v1::PlatoTask& task) {
  task.mutable_execution()->set_runtime_id(agent.name());
  task.mutable_execution()->set_backend(Spell(agent.kind()));
}

absl::StatusOr<v1::TaskSpec> SpecOf(const v1::PlatoPlan& plan, const v1::PlatoPlannedChild& child,
                                    const v1::RunSettings& settings, const std::string& root) {
  const v1::PlatoChild& task = child.task();
  v1::TaskSpec spec;
  spec.set_title(absl::StrCat(OneLine(task.task_id(), 40), ": ",
                              OneLine(Or(child.objective(), task.prompt()), 60)));
  spec.set_description(Describe(plan, child, spec.title()));
  // Among the tasks of one graph this is what orders them.
  spec.set_priority(v1::PRIORITY_P1);
  spec.set_critical_path(task.priority());
  spec.set_agent(task.runtime_id());
  spec.set_model(task.model());
  spec.set_requires_approval(child.requires_approval());
  spec.set_may_change_nothing(child.may_change_nothing() || child.allowed_tool_names().empty());
  *spec.mutable_allowed_tools() = child.allowed_tool_names();
  for (const std::string& command : child.verification().commands()) {
    // The merge queue runs those anyway, for work that changes something.
    if (!Writes(child) || !absl::c_linear_search(settings.verify(), command))
      spec.add_checks(command);
  }
  // A reader's scope would only keep writers waiting.
  for (const std::string& path : Writes(child) ? child.write_scope().paths() : Strings()) {
    absl::StatusOr<std::string> surface = SurfaceOf(path, root);
    if (!surface.ok()) surface = SurfaceOf(path, plan.parent().workspace_path());
    ASSIGN_OR_RETURN(*spec.add_surfaces(), surface);
  }
  return spec;
}

// Fills the record's tasks, and gives their specs.
absl::StatusOr<ItemWork> PlanTasks(const v1::PlatoPlan& plan, const Config& config,
                                   const std::string& root, const Caller& caller,
                                   const v1::RunSettings& settings, v1::PlatoRecord& record) {
  auto children = plan.children();
  if (children.empty()) {
    v1::PlatoPlannedChild& lone = *children.Add();
    lone.mutable_task()->set_task_id(plan.parent().task_id());
    lone.mutable_task()->set_prompt(plan.parent().prompt());
    lone.mutable_task()->set_priority(plan.parent().priority());
    if (record.is_draft()) {
      lone.add_allowed_tool_names("apply_patch");
      lone.mutable_write_scope()->add_paths(kDraftFile);
      lone.set_may_change_nothing(true);
    }
  }
  std::map<std::string, std::string> ids;
  for (const auto& child : children)
    ids.emplace(child.task().task_id(), absl::StrFormat("%s-T%03d", record.id(), ids.size() + 1));

  Environment env = EnvironmentFrom(caller.environment);
  ItemWork work = {record.id()};
  size_t described = 0;
  for (const v1::PlatoPlannedChild& child : children) {
    const v1::PlatoChild& asked = child.task();
    ASSIGN_OR_RETURN(v1::TaskSpec spec, SpecOf(plan, child, settings, root));
    described += spec.description().size();
    if (spec.description().size() > kLongestDescription || described > kMostDescribed) {
      return Coded(Code::kInvalidArgument, "TASK_TOO_LARGE",
                   "prompts and context may come to 512 kB for a task, and 32 MB for a graph");
    }
    spec.set_id(ids[asked.task_id()]);
    spec.set_item_id(record.id());
    spec.set_origin(v1::ORIGIN_GRAPH);
    for (const std::string& id : asked.dependency_task_ids()) spec.add_depends_on(ids[id]);

    v1::PlatoTask& task = *record.add_tasks() = record.parent();
    task.set_task_id(asked.task_id());
    task.set_prompt(asked.prompt());
    task.set_priority(asked.priority());
    task.mutable_execution()->set_backend_task_id(spec.id());
    if (!asked.workspace_path().empty()) task.set_workspace_path(asked.workspace_path());
    if (!asked.runtime_id().empty()) {
      ASSIGN_OR_RETURN(const v1::Agent agent,
                       ChooseAgent(config, asked.runtime_id(), root,
                                   settings.workers() > 0 ? &env["PATH"] : nullptr));
      SetAgent(agent, task);
    }
    if (!asked.model().empty() && task.execution().backend() == Spell(v1::AGENT_KIND_COMMAND)) {
      return absl::InvalidArgumentError(absl::StrCat("the agent of ", asked.task_id(),
                                                     " is a plain command, which takes no model"));
    }
    if (!plan.children().empty()) {
      v1::PlatoTask::Decomposition& place = *task.mutable_decomposition();
      place.set_kind("subtask");
      place.set_parent_task_id(plan.parent().task_id());
      *place.mutable_dependency_task_ids() = asked.dependency_task_ids();
    }
    work.tasks.push_back(std::move(spec));
  }
  return work;
}

absl::Status RefuseTakenIds(Store& store, const v1::PlatoRecord& record) {
  std::vector<std::string> ids = {record.parent().task_id()};
  for (const v1::PlatoTask& task : record.tasks()) ids.push_back(task.task_id());
  for (const std::string& id : ids) {
    ASSIGN_OR_RETURN(const std::string owner, GraphNaming(store, id));
    if (!owner.empty()) {
      return Coded(Code::kAlreadyExists, "TASK_ALREADY_EXISTS",
                   absl::StrCat("task \"", id, "\" already exists; choose another id"));
    }
    // It would hide the task that has, or will have, that id inside Platy.
    if (IsTaskId(id) && IsReservedId(ItemOfTask(id))) {
      return Coded(Code::kInvalidArgument, "TASK_ID_INVALID",
                   absl::StrCat("ids like \"", id, "\" are Platy's own; choose another"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Graph> Start(Services& services, const v1::PlatoPlan& plan, const Caller& caller,
                            bool is_draft) {
  RETURN_IF_ERROR(CheckStructure(plan));
  const v1::PlatoStart& start = plan.parent();
  const std::string& root = services.project.layout().root;
  if (RepositoryOf(start.workspace_path()) != root) {
    return Coded(Code::kInvalidArgument, "WORKSPACE_NOT_FOUND",
                 absl::StrCat("workspacePath \"", OneLine(start.workspace_path()),
                              "\" is not a folder of a git repository that this call can reach"));
  }
  absl::MutexLock one_at_a_time(&services.writing_files);
  // A call that is repeated finds its own graph.
  if (absl::StatusOr<Graph> same = FindGraph(services, start.task_id());
      same.ok() && !caller.request_id.empty() && same->record.request_id() == caller.request_id) {
    return same;
  }
  const ProjectView view = services.project.View();
  v1::PlatoRecord record;
  ASSIGN_OR_RETURN(*record.mutable_id(), NextGraphId(services.store));
  record.set_target(view.branch);
  record.set_model(start.model());
  if (caller.workers) record.set_workers(*caller.workers);
  record.set_is_draft(is_draft);
  record.set_request_id(caller.request_id);
  v1::PlatoTask& parent = *record.mutable_parent();
  parent.set_task_id(start.task_id());
  parent.set_workspace_path(start.workspace_path());
  parent.set_prompt(start.prompt());
  parent.set_priority(start.priority());
  parent.mutable_execution()->set_runtime_id(Or(start.runtime_id(), start.agent().runtime_id()));
  parent.mutable_execution()->set_backend_task_id(record.id());
  ASSIGN_OR_RETURN(v1::Run run, PrepareRun(services, view, record, caller));
  SetAgent(run.settings().agent(), parent);
  record.set_base(*view.tip);

  ItemWork work;
  RETURN_IF_ERROR(services.project.WithRepository([&](git::Repository& repository) {
    parent.set_branch(FreeBranch(repository,
                                 plan.children().empty() ? "platy/task/" : "platy/graph/",
                                 start.task_id(), record.id()));
    ASSIGN_OR_RETURN(work, PlanTasks(plan, view.config, root, caller, run.settings(), record));
    RETURN_IF_ERROR(RefuseTakenIds(services.store, record));
    return repository.SetRef("refs/heads/" + parent.branch(), *view.tip);
  }));
  run.mutable_settings()->set_branch(parent.branch());
  ASSIGN_OR_RETURN(const std::string run_id, services.engine.Apply([&](Rules& rules) {
    return rules.graphs.Start(run, work, record);
  }));

  RETURN_IF_ERROR(StartLocalWorker(services, run_id, EnvironmentFrom(caller.environment)));
  return FindGraph(services, start.task_id());
}

// Gives a refusal by the rules Plato's code.
absl::Status InWrongState(const absl::Status& status) {
  return absl::IsFailedPrecondition(status)
             ? Coded(status.code(), "TASK_STATE_INVALID", status.message())
             : status;
}

// Runs `command` once, with the graph in a run.
absl::Status InARun(Services& services, const Graph& graph, const Caller& caller,
                    absl::FunctionRef<absl::Status(Rules&, const v1::RunSettings*)> command) {
  const absl::StatusOr<v1::Run> run =
      PrepareRun(services, services.project.View(graph.parent.branch()), graph.record, caller);
  std::string run_id;
  const auto done = services.engine.ApplyOnce<v1::PlatoInterrupted>(
      caller.request_id, [&](Rules& rules, v1::PlatoInterrupted&) {
        const absl::StatusOr<std::string> started = rules.graphs.EnsureRun(graph.record.id(), run);
        if (!started.ok())
          return started.status() == run.status() ? run.status() : InWrongState(started.status());
        run_id = *started;
        return command(rules, run.ok() ? &run->settings() : nullptr);
      });
  RETURN_IF_ERROR(StartLocalWorker(services, run_id, EnvironmentFrom(caller.environment)));
  return done.status();
}

absl::StatusOr<std::vector<const Member*>> NamedIn(const Graph& graph, v1::PlatoState state) {
  std::vector<const Member*> members = graph.Named();
  std::erase_if(members, [&](const Member* member) { return member->shown.state() != state; });
  if (!members.empty()) return members;
  return Coded(Code::kFailedPrecondition, "TASK_STATE_INVALID",
               absl::StrCat("task \"", graph.named_task().task_id(), "\" is ",
                            Spell(graph.named_task().state()), ", not ", Spell(state)));
}

}  // namespace

absl::StatusOr<Graph> Launch(Services& services, const v1::PlatoPlan& plan, const Caller& caller) {
  return Start(services, plan, caller, /*is_draft=*/false);
}

absl::StatusOr<Graph> LaunchDraft(Services& services, const v1::PlatoPlan& plan,
                                  const Caller& caller) {
  return Start(services, plan, caller, /*is_draft=*/true);
}

absl::Status Resume(Services& services, const Graph& graph, const Caller& caller) {
  ASSIGN_OR_RETURN(const auto members, NamedIn(graph, v1::PLATO_STATE_INTERRUPTED));
  return InARun(services, graph, caller, [&](Rules& rules, const v1::RunSettings* settings) {
    for (const Member* member : members)
      RETURN_IF_ERROR(InWrongState(rules.graphs.Resume(member->id(), settings)));
    return absl::OkStatus();
  });
}

absl::Status Answer(Services& services, const Graph& graph, bool approve, const std::string& reason,
                    const Caller& caller) {
  ASSIGN_OR_RETURN(const auto members, NamedIn(graph, v1::PLATO_STATE_AWAITING_APPROVAL));
  if (members.size() > 1) {
    return Coded(Code::kFailedPrecondition, "TASK_STATE_INVALID",
                 "several children await approval; name one of `platy review approvals`");
  }
  const std::string& question = members[0]->shown.pending_approval().approval_request_id();
  if (!approve) {
    return services.engine.Apply(
        [&](Rules& rules) { return rules.graphs.Reject(members[0]->id(), question, reason); });
  }
  return InARun(services, graph, caller, [&](Rules& rules, auto*) {
    return rules.approvals.Respond(question, /*approve=*/true, "user", reason).status();
  });
}

absl::StatusOr<Graph> AwaitGraph(Services& services, rpc::Call& call, const std::string& id,
                                 absl::Duration patience,
                                 absl::FunctionRef<bool(const Graph&)> done) {
  Graph graph;
  const auto is_done = [&]() -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(graph, FindGraph(services, id));
    return done(graph);
  };
  RETURN_IF_ERROR(services.engine.Await(is_done, {patience, &call}).status());
  return graph;
}

}  // namespace platy::graphs
