#include "coordinator/service/attempt_service.h"

#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/platypus/handoffs.h"
#include "platy/v1/attempt.pb.h"

namespace platy {
namespace {

absl::StatusOr<TaskEntry*> TaskUnder(State& state, const std::string& lease) {
  if (lease.empty()) return absl::FailedPreconditionError("only an agent in a run can call this");
  const v1::Attempt* attempt = state.FindAttempt(lease);
  if (attempt == nullptr) return absl::AbortedError("the attempt has ended");
  return state.graph().Find(attempt->task_id());
}

absl::StatusOr<v1::ReportProgressResponse> ReportProgress(Services& services,
                                                          const v1::ReportProgressRequest& request,
                                                          rpc::Call&) {
  return services.engine.ExecuteOnce<v1::ReportProgressResponse>(
      request.request_id(), [&](State& state, v1::ReportProgressResponse& response) {
        ASSIGN_OR_RETURN(const TaskEntry* task, TaskUnder(state, request.lease()));
        state.graph().Log("agent_progress", *task, OneLine(request.summary()));
        SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED, "Noted.");
        return absl::OkStatus();
      });
}

absl::StatusOr<v1::ReportProgressResponse> ReportResult(Services&, const v1::ReportResultRequest&,
                                                        rpc::Call&) {
  return absl::FailedPreconditionError(
      "only an agent that a run has started can report a result; for a handoff, call finish_work");
}

absl::StatusOr<v1::FindingResponse> RecordOwnFinding(Services& services,
                                                     const v1::RecordOwnFindingRequest& request,
                                                     rpc::Call&) {
  ASSIGN_OR_RETURN(v1::Finding finding, platypus::FindingFrom(request.finding()));
  return services.engine.ExecuteOnce<v1::FindingResponse>(
      request.request_id(), [&](State& state, v1::FindingResponse& response) {
        ASSIGN_OR_RETURN(const TaskEntry* task, TaskUnder(state, request.lease()));
        finding.set_source_item_id(task->spec().item_id());
        finding.set_source_task_id(task->id());
        *response.mutable_finding() = state.records().Add(finding);
        const std::string& id = response.finding().id();
        state.graph().Log("agent_finding", *task, absl::StrCat(id, ": ", OneLine(finding.title())));
        SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
                   "Recorded " + id + ".");
        return absl::OkStatus();
      });
}

absl::StatusOr<v1::ReadProjectConfigResponse> ReadProjectConfig(
    Services& services, const v1::ReadProjectConfigRequest& request, rpc::Call&) {
  RETURN_IF_ERROR(services.engine.Execute(
      [&](State& state) { return TaskUnder(state, request.lease()).status(); }));
  v1::ReadProjectConfigResponse response;
  const std::string path = services.project.layout().config();
  if (Exists(path)) {
    ASSIGN_OR_RETURN(*response.mutable_yaml(), ReadFile(path, kMaxProjectFileBytes));
  }
  return response;
}

}  // namespace

void AddAttemptService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, ReportProgress);
  Serve(services, handlers, ReportResult);
  Serve(services, handlers, RecordOwnFinding);
  Serve(services, handlers, ReadProjectConfig);
}

}  // namespace platy
