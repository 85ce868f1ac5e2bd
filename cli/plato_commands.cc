// Plato's command groups. Each prints the JSON of its tool, and exits with 1 if that fails.
#include "cli/plato_commands.h"

#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/slots.h"
#include "common/base/text.h"
#include "coordinator/graphs/validation.h"
#include "mcp-bridge/bridge.h"
#include "mcp-bridge/codec.h"
#include "platy/v1/plato.pb.h"

namespace platy::cli {
namespace {

constexpr int kMostGraphDrafts = 3;

struct Flags : Arguments {
  std::string task_id, workspace_path, prompt, runtime_id, model, state, reason;
  std::string plan_id, milestone_id, context_json, children_json, plan_json, planner;
  std::vector<std::string> write_scope, commands;
  std::optional<int> priority, workers;
  int64_t after = 0;
  bool partial = false;
  bool no_verify = false;
};

using Shown = absl::StatusOr<mcp::Json>;

template <Shown (*kProduce)(const Flags&)>
Result Printing(const Flags& flags) {
  const Shown shown = kProduce(flags);
  if (!shown.ok()) {
    ReportError(shown.status());
    return kFailed;
  }
  Print(mcp::Dump(*shown, 2) + "\n");
  return kDone;
}

template <typename Response, typename Request>
Shown Show(const Flags& flags, Request request) {
  if constexpr (requires { request.workers(); }) {
    if (flags.workers) request.set_workers(*flags.workers);
  }
  ASSIGN_OR_RETURN(const Response response, AskGraphs<Response>(flags.root, request));
  return mcp::ToJson(response);
}

template <typename Request>
Request About(const Flags& flags) {
  Request request;
  request.mutable_lookup()->set_task_id(flags.task_id);
  request.mutable_lookup()->set_runtime_id(flags.runtime_id);
  return request;
}

template <typename Request, typename Response>
Shown Lookup(const Flags& flags) {
  return Show<Response>(flags, About<Request>(flags));
}

void ApplyAgentFlags(const Flags& flags, v1::PlatoStart& start) {
  if (!flags.runtime_id.empty()) start.set_runtime_id(flags.runtime_id);
  if (!flags.model.empty()) start.set_model(flags.model);
}

absl::StatusOr<v1::PlatoStart> StartOf(const Flags& flags) {
  v1::PlatoStart start;
  start.set_task_id(flags.task_id.empty() ? "task-" + RandomId().substr(0, 8) : flags.task_id);
  ASSIGN_OR_RETURN(const Layout here, FindProject(flags.root));
  start.set_workspace_path(Or(flags.workspace_path, CleanUtf8(here.root)));
  start.set_prompt(flags.prompt);
  if (flags.priority) start.set_priority(*flags.priority);
  ApplyAgentFlags(flags, start);
  if (flags.context_json.empty()) return start;
  RETURN_IF_ERROR(InContext(
      "--context-json", mcp::FromJsonText(flags.context_json, *start.mutable_context_package())));
  return start;
}

Shown StartTask(const Flags& flags) {
  v1::PlatoStartTaskRequest request;
  ASSIGN_OR_RETURN(*request.mutable_start(), StartOf(flags));
  return Show<v1::PlatoTask>(flags, request);
}

Shown GraphEvents(const Flags& flags) {
  auto request = About<v1::PlatoListEventsRequest>(flags);
  request.set_after(flags.after);
  return Show<v1::PlatoEvents>(flags, request);
}

Shown RejectInGraph(const Flags& flags) {
  auto request = About<v1::PlatoRejectRequest>(flags);
  request.set_reason(flags.reason);
  return Show<v1::PlatoTask>(flags, request);
}

Shown List(const Flags& flags) {
  v1::PlatoListTasksRequest request;
  request.set_runtime_id(flags.runtime_id);
  ASSIGN_OR_RETURN(const auto state, EnumFlag<v1::PlatoState>("--state", flags.state));
  request.set_state(state);
  return Show<v1::PlatoTasks>(flags, request);
}

Shown Approvals(const Flags& flags) {
  v1::PlatoListApprovalsRequest request;
  request.set_runtime_id(flags.runtime_id);
  return Show<v1::PlatoTasks>(flags, request);
}

// The agent decides only the summary and the children.
absl::StatusOr<v1::PlatoPlan> ReadDraft(const v1::PlatoDraft& draft) {
  const std::string& text = draft.text();
  const size_t first = text.find('{'), last = text.rfind('}');
  if (first == text.npos || last == text.npos || last < first)
    return absl::InvalidArgumentError("there is no JSON object in platy-plan.json");
  ASSIGN_OR_RETURN(const mcp::Json drafted, mcp::ParseJson(text.substr(first, last - first + 1)));
  mcp::Json whole = mcp::ToJson(draft.frame());
  whole["children"] = mcp::Member(drafted, "children");
  if (drafted.contains("summary")) whole["summary"] = drafted["summary"];
  v1::PlatoPlan plan;
  RETURN_IF_ERROR(mcp::FromJson(whole, plan));
  return plan;
}

// The last draft is returned even if validation refuses it.
absl::StatusOr<v1::PlatoPlan> Draft(const Flags& flags, const v1::PlatoBrief& brief) {
  v1::PlatoDraftPlanRequest request;
  *request.mutable_brief() = brief;
  request.set_agent(flags.planner);
  for (int round = 1; true; ++round) {
    Say(flags.planner + " is drafting a plan.");
    request.clear_request_id();
    ASSIGN_OR_RETURN(const auto draft, AskGraphs<v1::PlatoDraft>(flags.root, request));
    absl::StatusOr<v1::PlatoPlan> plan = ReadDraft(draft);
    const absl::Status usable =
        plan.ok() ? graphs::CheckAgainstBrief(*plan, brief.wishes()) : plan.status();
    std::string objections = MessageOf(usable);
    const v1::PlatoValidation found = usable.ok() ? graphs::Validate(*plan) : v1::PlatoValidation();
    for (const v1::PlatoIssue& issue : found.issues())
      absl::StrAppend(&objections, issue.code(), " ", issue.task_id(), ": ", issue.message(), "\n");
    if (found.valid() || round == kMostGraphDrafts) {
      RETURN_IF_ERROR(InContext("the agent's plan cannot be used", usable));
      return plan;
    }
    Say("That draft was refused: " + OneLine(objections));
    request.set_rejected(draft.text());
    *request.mutable_spent() = draft.spent();
    request.set_objections(CleanUtf8(objections));
  }
}

template <typename Request>
Shown Delegate(const Flags& flags) {
  Request request;
  v1::PlatoBrief& brief = *request.mutable_brief();
  ASSIGN_OR_RETURN(*brief.mutable_start(), StartOf(flags));
  v1::PlatoWishes& wishes = *brief.mutable_wishes();
  wishes.set_plan_id(flags.plan_id);
  wishes.set_milestone_id(flags.milestone_id);
  wishes.mutable_write_scope_paths()->Add(flags.write_scope.begin(), flags.write_scope.end());
  wishes.mutable_verification_commands()->Add(flags.commands.begin(), flags.commands.end());
  if (flags.planner.empty()) return Show<v1::PlatoPlanned>(flags, request);

  v1::PlatoCreateGraphFromPlanRequest start;
  ASSIGN_OR_RETURN(*start.mutable_plan(), Draft(flags, brief));
  mcp::Json shown = {{"plan", mcp::ToJson(start.plan())},
                     {"validation", mcp::ToJson(graphs::Validate(start.plan()))}};
  if (std::is_same_v<Request, v1::PlatoDelegateTaskPlanRequest>) return shown;
  ASSIGN_OR_RETURN(const mcp::Json started, Show<v1::PlatoPlanned>(flags, start));
  shown.update(started);
  return shown;
}

template <typename Request, typename Response>
Shown OnPlan(const Flags& flags) {
  Request request;
  RETURN_IF_ERROR(
      InContext("--plan-json", mcp::FromJsonText(flags.plan_json, *request.mutable_plan())));
  ApplyAgentFlags(flags, *request.mutable_plan()->mutable_parent());
  return Show<Response>(flags, request);
}

Shown PlanGraph(const Flags& flags) {
  v1::PlatoPlanTaskGraphRequest request;
  RETURN_IF_ERROR(InContext("--plan-json", mcp::FromJsonText(flags.plan_json, request)));
  if (!flags.runtime_id.empty()) request.set_runtime_id(flags.runtime_id);
  if (request.has_parent()) ApplyAgentFlags(flags, *request.mutable_parent());
  return Show<v1::PlatoPlanned>(flags, request);
}

Shown StartGraph(const Flags& flags) {
  ASSIGN_OR_RETURN(const v1::PlatoStart parent, StartOf(flags));
  const mcp::Json input = {{"parent", mcp::ToJson(parent)}, {"children", flags.children_json}};
  v1::PlatoCreateGraphRequest request;
  RETURN_IF_ERROR(mcp::FromJson(input, request));
  return Show<v1::PlatoGraph>(flags, request);
}

Result Land(const Flags& flags) {
  auto request = About<v1::PlatoLandRequest>(flags);
  request.set_partial(flags.partial);
  request.set_wait_to_end(true);
  request.set_no_verify(flags.no_verify);
  const auto landed = AskGraphs<v1::PlatoLanded>(flags.root, request);
  if (absl::IsInvalidArgument(landed.status())) return landed.status();
  if (!landed.ok()) {
    ReportError(landed.status());
    return kFailed;
  }
  if (flags.json) return PrintJson(*landed);
  Print(landed->summary() + "\n");
  return kDone;
}

// A subcommand that is being declared.
class Verb {
 public:
  Verb(const Command& group, const char* names, const char* summary,
       Result (*handler)(const Flags&))
      : command_(group.Add(names, summary)), flags_(command_.Runs(handler)) {
    Text("--runtime-id", &Flags::runtime_id, "An agent. Default: run.agent");
  }

  template <typename Value>
  Option Add(const char* name, Value Flags::*field, const char* help) const {
    return command_.Value(name, &(flags_.*field), help);
  }
  template <typename Value>
  Option Text(const char* name, Value Flags::*field, const char* help) const {
    return Add(name, field, help).Text();
  }

  const Verb& OnTask() const {
    Text("--task-id", &Flags::task_id, "A task, a parent or a child").Required();
    return *this;
  }
  const Verb& OnPlan() const {
    Text("--plan-json", &Flags::plan_json, "The plan").Required();
    return *this;
  }
  const Verb& OnPrompt() const {
    Text("--prompt", &Flags::prompt, "What to do").Required();
    Text("--task-id", &Flags::task_id, "A new id. Default: a random one");
    Text("--workspace-path", &Flags::workspace_path, "The repository. Default: this one");
    Add("--priority", &Flags::priority, "Higher starts first");
    Text("--context-json", &Flags::context_json, "A context package for the agents");
    return WithModel();
  }
  const Verb& WithModel() const {
    Text("--model", &Flags::model, "The model of the agent");
    return *this;
  }
  const Verb& Starts() const {
    Add("--max-concurrent-tasks", &Flags::workers, "Agents at once. Default: run.workers")
        .Between(0, kMostSlots);
    return *this;
  }
  const Verb& Plans() const {
    Text("--plan-id", &Flags::plan_id, "A name for the plan");
    Text("--milestone-id", &Flags::milestone_id, "The milestone that the agents are told of");
    Text("--write-scope", &Flags::write_scope, "What may change, as a,b").SplitAtCommas();
    Text("--verification-command", &Flags::commands, "What must pass, as a,b").SplitAtCommas();
    Text("--agent", &Flags::planner, "Have this agent draft the plan");
    return OnPrompt();
  }

 private:
  const Command command_;
  Flags& flags_;
};

void AddTaskGroup(const Command& task) {
  Verb(task, "start", "Have an agent work a prompt, on platy/task/ID", Printing<StartTask>)
      .OnPrompt()
      .Starts();
  Verb(task, "status", "Show a task", Printing<Lookup<v1::PlatoGetTaskRequest, v1::PlatoTask>>)
      .OnTask();
  Verb(task, "events", "List a task's events", Printing<GraphEvents>)
      .OnTask()
      .Add("--after", &Flags::after, "Only those with a higher sequence");
  Verb(task, "interrupt", "Pause a task or a graph, keeping its work",
       Printing<Lookup<v1::PlatoInterruptTaskRequest, v1::PlatoInterrupted>>)
      .OnTask();
  Verb(task, "resume", "Let it go on", Printing<Lookup<v1::PlatoResumeTaskRequest, v1::PlatoTask>>)
      .OnTask();
  Verb(task, "approve", "Allow what a task asks for",
       Printing<Lookup<v1::PlatoApproveRequest, v1::PlatoTask>>)
      .OnTask();
  Verb(task, "reject", "Refuse it, which fails the task", Printing<RejectInGraph>)
      .OnTask()
      .Text("--reason", &Flags::reason, "Why")
      .Required();
  Verb(task, "list", "List all tasks", Printing<List>)
      .Text("--state", &Flags::state, "Only those in this state");
}

void AddGraphGroup(const Command& graph) {
  Verb(graph, "plan", "Validate a plan, or make one from a brief", Printing<PlanGraph>).OnPlan();
  Verb(graph, "validate", "List what is wrong with a plan",
       Printing<OnPlan<v1::PlatoValidatePlanRequest, v1::PlatoPlanned>>)
      .OnPlan();
  Verb(graph, "start-plan", "Start a plan if it is valid",
       Printing<OnPlan<v1::PlatoCreateGraphFromPlanRequest, v1::PlatoPlanned>>)
      .OnPlan()
      .WithModel()
      .Starts();
  Verb(graph, "start", "Start children without a plan, on platy/graph/ID", Printing<StartGraph>)
      .OnPrompt()
      .Starts()
      .Text("--children-json", &Flags::children_json, "[{taskId, prompt, dependencyTaskIds}]")
      .Required();
  Verb(graph, "status", "Show a graph", Printing<Lookup<v1::PlatoGetGraphRequest, v1::PlatoGraph>>)
      .OnTask();
  Verb(graph, "results,synthesis", "Show what its children did",
       Printing<Lookup<v1::PlatoGetResultsRequest, v1::PlatoResults>>)
      .OnTask();
}

}  // namespace

void AddPlatoCommands(const Command& platy) {
  AddTaskGroup(platy.Add("task", "Start and steer tasks that are not in the backlog"));
  const Command delegate = platy.Add("delegate", "Break a prompt into a graph of tasks");
  Verb(delegate, "plan", "Show the plan", Printing<Delegate<v1::PlatoDelegateTaskPlanRequest>>)
      .Plans();
  Verb(delegate, "start", "Plan and start", Printing<Delegate<v1::PlatoDelegateTaskRequest>>)
      .Plans()
      .Starts();
  AddGraphGroup(platy.Add("graph", "Start and follow graphs of tasks"));

  const Command review = platy.Add("review", "Look over a plan, a graph or what awaits approval");
  Verb(review, "plan", "Show a plan's problems, boundaries and approval gates",
       Printing<OnPlan<v1::PlatoReviewPlanRequest, v1::PlatoPlanReview>>)
      .OnPlan();
  Verb(review, "graph", "Show which results are missing",
       Printing<Lookup<v1::PlatoReviewGraphRequest, v1::PlatoGraphReview>>)
      .OnTask();
  Verb(review, "approvals", "List the tasks that await approval", Printing<Approvals>);

  const Command land = platy.Add("land", "Verify a graph's or task's branch and land it");
  Flags& flags = land.Runs(Land);
  land.Value("id", &flags.task_id, "A parent, or a lone task").Required().Text();
  land.Flag("--partial", flags.partial, "Even if not every child has completed");
  land.Flag("--no-verify", flags.no_verify, "Do not run run.verify");
  land.JsonFlag(flags);
  platy.Add("smoke", "Try task graphs out in a scratch repository, with a scripted agent")
      .Runs(Smoke);
}

}  // namespace platy::cli
