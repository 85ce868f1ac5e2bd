// The handlers of Plato's tools.
#include "absl/algorithm/container.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/graphs/launch.h"
#include "coordinator/graphs/planner.h"
#include "coordinator/graphs/reports.h"
#include "coordinator/graphs/validation.h"
#include "coordinator/runs/steer_service.h"

namespace platy::graphs {
namespace {

using absl::StatusOr;
using rpc::Call;

// For a rejected agent to stop.
constexpr absl::Duration kStopPatience = absl::Seconds(20);

template <typename Request>
Caller CallerOf(const Request& request) {
  Caller caller = {request.request_id(), request.environment()};
  if constexpr (requires { request.workers(); }) {
    if (request.has_workers()) caller.workers = request.workers();
  }
  return caller;
}

absl::Status CheckRuntime(Services& services, const std::string& name) {
  if (name.empty()) return absl::OkStatus();
  const std::string& root = services.project.layout().root;
  const absl::Status known = ChooseAgent(LoadConfig(root), name, root, nullptr).status();
  return known.ok() ? known : Coded(known.code(), "RUNTIME_NOT_REGISTERED", known.message());
}

StatusOr<Graph> Find(Services& services, const v1::PlatoLookup& lookup) {
  RETURN_IF_ERROR(CheckRuntime(services, lookup.runtime_id()));
  return FindGraph(services, lookup.task_id());
}

StatusOr<v1::PlatoTask> TaskNamed(Services& services, const v1::PlatoLookup& lookup) {
  ASSIGN_OR_RETURN(const Graph graph, Find(services, lookup));
  return graph.named_task();
}

StatusOr<Graph> LaunchChecked(Services& services, const v1::PlatoPlan& plan, const Caller& caller) {
  const v1::PlatoStart& parent = plan.parent();
  RETURN_IF_ERROR(CheckRuntime(services, Or(parent.runtime_id(), parent.agent().runtime_id())));
  for (const v1::PlatoPlannedChild& child : plan.children())
    RETURN_IF_ERROR(CheckRuntime(services, child.task().runtime_id()));
  return Launch(services, plan, caller);
}

v1::PlatoPlanned WithValidation(v1::PlatoPlan plan) {
  v1::PlatoPlanned planned;
  SettleAgent(*plan.mutable_parent());
  *planned.mutable_validation() = Validate(plan);
  *planned.mutable_plan() = std::move(plan);
  return planned;
}

// The planner reads only the repository that the call was routed to.
v1::PlatoPlanned Plan(Services& services, const v1::PlatoBrief& brief) {
  const std::string& root = services.project.layout().root;
  return WithValidation(
      PlanFor(brief, RepositoryOf(brief.start().workspace_path()) == root ? root : ""));
}

StatusOr<v1::PlatoPlanned> StartIfValid(Services& services, v1::PlatoPlanned planned,
                                        const Caller& caller) {
  if (!planned.validation().valid()) return planned;
  ASSIGN_OR_RETURN(const Graph graph, LaunchChecked(services, planned.plan(), caller));
  *planned.mutable_graph() = Show(graph);
  return planned;
}

StatusOr<v1::PlatoPlanned> DelegateTaskPlan(Services& services,
                                            const v1::PlatoDelegateTaskPlanRequest& request,
                                            Call&) {
  return Plan(services, request.brief());
}

StatusOr<v1::PlatoPlanned> DelegateTask(Services& services,
                                        const v1::PlatoDelegateTaskRequest& request, Call&) {
  return StartIfValid(services, Plan(services, request.brief()), CallerOf(request));
}

StatusOr<v1::PlatoPlanned> PlanTaskGraph(Services& services,
                                         const v1::PlatoPlanTaskGraphRequest& request, Call&) {
  if (request.has_parent() || !request.children().empty()) {
    v1::PlatoPlan plan;
    plan.set_plan_id(request.wishes().plan_id());
    plan.set_summary(request.wishes().summary());
    *plan.mutable_parent() = request.parent();
    *plan.mutable_children() = request.children();
    *plan.mutable_documentation() = request.wishes().documentation();
    return WithValidation(std::move(plan));
  }
  if (request.task_id().empty() || request.workspace_path().empty() || request.prompt().empty()) {
    return absl::InvalidArgumentError(
        "give a plan (planId, summary, parent, children) or a brief (taskId, workspacePath, "
        "prompt)");
  }
  v1::PlatoBrief brief;
  *brief.mutable_wishes() = request.wishes();
  v1::PlatoStart& start = *brief.mutable_start();
  start.set_task_id(request.task_id());
  start.set_workspace_path(request.workspace_path());
  start.set_prompt(request.prompt());
  start.set_runtime_id(request.runtime_id());
  if (request.has_priority()) start.set_priority(request.priority());
  if (request.has_context_package()) *start.mutable_context_package() = request.context_package();
  return Plan(services, brief);
}

StatusOr<v1::PlatoPlanned> ValidatePlan(Services&, const v1::PlatoValidatePlanRequest& request,
                                        Call&) {
  v1::PlatoPlanned planned = WithValidation(request.plan());
  if (planned.validation().valid()) {
    v1::PlatoGraphInput& input = *planned.mutable_graph_input();
    *input.mutable_parent() = planned.plan().parent();
    for (const auto& child : planned.plan().children()) *input.add_children() = child.task();
  }
  planned.clear_plan();
  return planned;
}

StatusOr<v1::PlatoPlanned> CreateGraphFromPlan(Services& services,
                                               const v1::PlatoCreateGraphFromPlanRequest& request,
                                               Call&) {
  ASSIGN_OR_RETURN(v1::PlatoPlanned planned,
                   StartIfValid(services, WithValidation(request.plan()), CallerOf(request)));
  planned.clear_plan();
  return planned;
}

StatusOr<v1::PlatoGraph> CreateGraph(Services& services, const v1::PlatoCreateGraphRequest& request,
                                     Call&) {
  if (request.input().children().empty()) {
    return Coded(absl::StatusCode::kInvalidArgument, "PLAN_CHILDREN_REQUIRED",
                 "a graph needs at least one child");
  }
  v1::PlatoPlan plan;
  *plan.mutable_parent() = request.input().parent();
  for (const auto& child : request.input().children()) *plan.add_children()->mutable_task() = child;
  ASSIGN_OR_RETURN(const Graph graph, LaunchChecked(services, plan, CallerOf(request)));
  return Show(graph);
}

StatusOr<v1::PlatoTask> StartTask(Services& services, const v1::PlatoStartTaskRequest& request,
                                  Call&) {
  v1::PlatoPlan plan;
  *plan.mutable_parent() = request.start();
  ASSIGN_OR_RETURN(const Graph graph, LaunchChecked(services, plan, CallerOf(request)));
  return graph.parent;
}

StatusOr<v1::PlatoTask> GetTask(Services& services, const v1::PlatoGetTaskRequest& request, Call&) {
  return TaskNamed(services, request.lookup());
}

StatusOr<v1::PlatoTasks> TasksIn(Services& services, const std::string& runtime_id,
                                 v1::PlatoState state) {
  RETURN_IF_ERROR(CheckRuntime(services, runtime_id));
  const bool approvals = state == v1::PLATO_STATE_AWAITING_APPROVAL;
  ASSIGN_OR_RETURN(const std::vector<Graph> graphs, ListGraphs(services, approvals));
  v1::PlatoTasks list;
  const auto consider = [&](const v1::PlatoTask& task) {
    if ((state == v1::PLATO_STATE_UNSPECIFIED || state == task.state()) &&
        (runtime_id.empty() || runtime_id == task.execution().runtime_id())) {
      *list.add_tasks() = task;
    }
  };
  for (const Graph& graph : graphs) {
    // A parent has no question of its own.
    if (!graph.is_lone() && !approvals) consider(graph.parent);
    for (const Member& member : graph.members) consider(member.shown);
  }
  return list;
}

StatusOr<v1::PlatoTasks> ListTasks(Services& services, const v1::PlatoListTasksRequest& request,
                                   Call&) {
  return TasksIn(services, request.runtime_id(), request.state());
}

StatusOr<v1::PlatoTasks> ListApprovals(Services& services,
                                       const v1::PlatoListApprovalsRequest& request, Call&) {
  return TasksIn(services, request.runtime_id(), v1::PLATO_STATE_AWAITING_APPROVAL);
}

StatusOr<v1::PlatoGraph> GetGraph(Services& services, const v1::PlatoGetGraphRequest& request,
                                  Call&) {
  ASSIGN_OR_RETURN(const Graph graph, Find(services, request.lookup()));
  return Show(graph);
}

StatusOr<v1::PlatoResults> GetResults(Services& services, const v1::PlatoGetResultsRequest& request,
                                      Call&) {
  ASSIGN_OR_RETURN(const Graph graph, Find(services, request.lookup()));
  return ResultsOf(services, graph);
}

StatusOr<v1::PlatoGraphReview> ReviewGraph(Services& services,
                                           const v1::PlatoReviewGraphRequest& request, Call&) {
  ASSIGN_OR_RETURN(const Graph graph, Find(services, request.lookup()));
  return ReviewOf(graph);
}

StatusOr<v1::PlatoPlanReview> ReviewPlan(Services&, const v1::PlatoReviewPlanRequest& request,
                                         Call&) {
  return ReviewOf(request.plan());
}

StatusOr<v1::PlatoEvents> ListEvents(Services& services, const v1::PlatoListEventsRequest& request,
                                     Call& call) {
  RETURN_IF_ERROR(CheckRuntime(services, request.lookup().runtime_id()));
  StatusOr<std::vector<v1::PlatoEvent>> events;
  const auto has_news = [&](const Graph& graph) {
    events = EventsOf(services.store, graph);
    return !events.ok() || (!events->empty() && events->back().sequence() > request.after());
  };
  const absl::Status found = AwaitGraph(services, call, request.lookup().task_id(),
                                        absl::Seconds(request.wait_seconds()), has_news)
                                 .status();
  v1::PlatoEvents page;
  if (absl::IsNotFound(found)) return page;
  RETURN_IF_ERROR(found);
  RETURN_IF_ERROR(events.status());
  for (v1::PlatoEvent& event : *events) {
    const bool full = request.limit() > 0 && page.events_size() >= request.limit();
    if (full && event.sequence() != page.events().rbegin()->sequence()) break;
    if (event.sequence() > request.after()) *page.add_events() = std::move(event);
  }
  return page;
}

StatusOr<v1::PlatoInterrupted> InterruptTask(Services& services,
                                             const v1::PlatoInterruptTaskRequest& request,
                                             Call& call) {
  ASSIGN_OR_RETURN(const Graph graph, Find(services, request.lookup()));
  const v1::PlatoTask& task = graph.named_task();
  const auto refusal = [&](const std::string& why) {
    return Coded(absl::StatusCode::kFailedPrecondition, "TASK_STATE_INVALID", why);
  };
  const auto has_ended = [](const Member* m) { return m->outcome != v1::PLATO_CLASS_UNSPECIFIED; };
  if (absl::c_all_of(graph.Named(), has_ended))
    return refusal(absl::StrCat("task \"", task.task_id(), "\" has ", Spell(task.state())));
  v1::InterruptItemRequest interrupt;
  interrupt.set_request_id(request.request_id());
  interrupt.set_item_id(task.execution().backend_task_id());
  ASSIGN_OR_RETURN(const auto done, InterruptItem(services, interrupt, call));
  if (done.outcome().status() != v1::OUTCOME_STATUS_COMPLETED)
    return refusal(done.outcome().summary());
  v1::PlatoInterrupted interrupted;
  interrupted.set_task_id(task.task_id());
  interrupted.set_interrupted(true);
  return interrupted;
}

StatusOr<v1::PlatoTask> ResumeTask(Services& services, const v1::PlatoResumeTaskRequest& request,
                                   Call&) {
  ASSIGN_OR_RETURN(const Graph graph, Find(services, request.lookup()));
  RETURN_IF_ERROR(Resume(services, graph, CallerOf(request)));
  return TaskNamed(services, request.lookup());
}

StatusOr<v1::PlatoTask> Approve(Services& services, const v1::PlatoApproveRequest& request, Call&) {
  ASSIGN_OR_RETURN(const Graph graph, Find(services, request.lookup()));
  RETURN_IF_ERROR(Answer(services, graph, /*approve=*/true, "", CallerOf(request)));
  return TaskNamed(services, request.lookup());
}

StatusOr<v1::PlatoTask> Reject(Services& services, const v1::PlatoRejectRequest& request,
                               Call& call) {
  ASSIGN_OR_RETURN(Graph graph, Find(services, request.lookup()));
  RETURN_IF_ERROR(
      Answer(services, graph, /*approve=*/false, request.reason(), {request.request_id()}));
  const auto has_failed = [](const Graph& now) {
    return now.named_task().state() == v1::PLATO_STATE_FAILED;
  };
  ASSIGN_OR_RETURN(
      graph, AwaitGraph(services, call, request.lookup().task_id(), kStopPatience, has_failed));
  return graph.named_task();
}

StatusOr<v1::PlatoTools> ListTools(Services&, const v1::PlatoListToolsRequest& request, Call&) {
  v1::PlatoTools list;
  const auto* service = request.GetDescriptor()->file()->service(0);
  for (int i = 0; i < service->method_count(); ++i) {
    const v1::ToolOptions& options = service->method(i)->options().GetExtension(v1::tool);
    if (options.name().empty()) continue;
    v1::PlatoTools::Tool& tool = *list.add_tools();
    tool.set_operation(std::string(absl::StripPrefix(options.name(), "plato_")));
    tool.set_name("plato." + tool.operation());
    tool.set_description(options.description());
    tool.set_read_only(options.read_only());
  }
  return list;
}

StatusOr<v1::PlatoWorkerTools> ListWorkerTools(Services&, const v1::PlatoListWorkerToolsRequest&,
                                               Call&) {
  v1::PlatoWorkerTools list;
  list.mutable_tools()->Add(WorkerToolCatalog().begin(), WorkerToolCatalog().end());
  return list;
}

}  // namespace

void AddTools(Services& services, rpc::Handlers& handlers) {
  const auto serve = [&](auto... handles) { (Serve(services, handlers, handles), ...); };
  serve(DelegateTaskPlan, DelegateTask, PlanTaskGraph, DraftPlan, ValidatePlan, ReviewPlan);
  serve(StartTask, CreateGraph, CreateGraphFromPlan, Land);
  serve(GetTask, ListTasks, ListApprovals, GetGraph, GetResults, ReviewGraph, ListEvents);
  serve(InterruptTask, ResumeTask, Approve, Reject, ListTools, ListWorkerTools);
}

}  // namespace platy::graphs
