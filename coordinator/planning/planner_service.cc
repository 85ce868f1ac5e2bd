#include "common/base/text.h"
#include "coordinator/handlers/services.h"
#include "coordinator/planning/handlers.h"
#include "coordinator/planning/planner_process.h"
#include "coordinator/planning/task_plan.h"

namespace platy {
namespace {

// Runs the request as the job's field that `slot` gives, for as long as the call lasts.
template <typename Request>
absl::StatusOr<v1::PlannerAnswer> Plan(Request* (v1::PlannerJob::*slot)(), const Request& request,
                                       rpc::Call& call) {
  v1::PlannerJob job;
  *(job.*slot)() = request;
  const auto cancel = std::make_shared<Latch>();
  call.OnClosed([cancel] { cancel->Raise(); });
  return RunPlannerJob(job, *cancel);
}

absl::StatusOr<v1::Solution> Solve(Services&, const v1::SolveRequest& request, rpc::Call& call) {
  ASSIGN_OR_RETURN(const auto answer, Plan(&v1::PlannerJob::mutable_solve, request, call));
  return answer.solution();
}

absl::StatusOr<v1::ParseReport> ParsePddl(Services&, const v1::ParsePddlRequest& request,
                                          rpc::Call& call) {
  ASSIGN_OR_RETURN(const auto answer, Plan(&v1::PlannerJob::mutable_parse, request, call));
  return answer.report();
}

absl::StatusOr<v1::PlanVerdict> ValidatePlan(Services&, const v1::ValidatePlanRequest& request,
                                             rpc::Call& call) {
  ASSIGN_OR_RETURN(const auto answer, Plan(&v1::PlannerJob::mutable_validate, request, call));
  return answer.verdict();
}

absl::StatusOr<v1::Decomposition> Decompose(Services&, const v1::DecomposeRequest& request,
                                            rpc::Call& call) {
  ASSIGN_OR_RETURN(const auto answer, Plan(&v1::PlannerJob::mutable_decompose, request, call));
  return answer.decomposition();
}

absl::StatusOr<v1::PlanToTaskGraphResponse> PlanToTaskGraph(
    Services& services, const v1::PlanToTaskGraphRequest& request, rpc::Call& call) {
  using Response = v1::PlanToTaskGraphResponse;
  ASSIGN_OR_RETURN(const auto answer, Plan(&v1::PlannerJob::mutable_graph, request, call));
  return WriteOnce<Response>(services, request.request_id(), [&]() -> absl::StatusOr<Response> {
    ASSIGN_OR_RETURN(Response response, CreateTaskPlan(services.project, request, answer.graph()));
    SetOutcome(
        response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
        absl::StrCat(request.preview() ? "Would create " : "Created ", response.item_id(), ": ",
                     Count(response.tasks_size(), "task"), ", at most ", response.depth(),
                     " in a row."),
        request.preview() ? "Call again without preview." : "Call start_run to have it worked.");
    return response;
  });
}

}  // namespace

void AddPlannerService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, Solve);
  Serve(services, handlers, ParsePddl);
  Serve(services, handlers, ValidatePlan);
  Serve(services, handlers, Decompose);
  Serve(services, handlers, PlanToTaskGraph);
}

}  // namespace platy
