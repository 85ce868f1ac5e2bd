
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/handlers/findings.h"
#include "coordinator/jobs/handlers.h"
#include "platy/v1/attempt.pb.h"

namespace platy {
namespace {

absl::StatusOr<v1::ReportProgressResponse> ReportProgress(Services& services,
                                                          const v1::ReportProgressRequest& request,
                                                          rpc::Call&) {
  return services.engine.ApplyOnce<v1::ReportProgressResponse>(
      request.request_id(), [&](Rules& rules, v1::ReportProgressResponse& response) {
        RETURN_IF_ERROR(rules.jobs.ReportProgress(request.lease(), request.summary()));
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
  ASSIGN_OR_RETURN(v1::Finding finding, FindingFrom(request.finding()));
  return services.engine.ApplyOnce<v1::FindingResponse>(
      request.request_id(), [&](Rules& rules, v1::FindingResponse& response) {
        ASSIGN_OR_RETURN(*response.mutable_finding(),
                         rules.jobs.ReportFinding(request.lease(), finding));
        SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
                   "Recorded " + response.finding().id() + ".");
        return absl::OkStatus();
      });
}

absl::StatusOr<v1::ReadProjectConfigResponse> ReadProjectConfig(
    Services& services, const v1::ReadProjectConfigRequest& request, rpc::Call&) {
  RETURN_IF_ERROR(services.engine.Read(
      [&](const State& state) { return TaskUnder(state, request.lease()).status(); }));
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
