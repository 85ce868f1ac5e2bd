// The project's health and configuration.
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/readiness/setup_checks.h"
#include "coordinator/work_queue/advice.h"
#include "coordinator/work_queue/handlers.h"
#include "coordinator/work_queue/queue.h"
#include "coordinator/worktrees/workspace.h"

namespace platy {
namespace {

using Session = v1::InspectSessionResponse;

Session::Health Examine(ToolCall& call, v1::Doctor& doctor) {
  return CheckSetup(call.root(), call.view(), Reader::kHost, doctor);
}

Strings FailuresOf(const v1::Doctor& doctor) {
  Strings failures;
  for (const v1::Doctor::Check& check : doctor.checks()) {
    if (check.status() == kFail) failures.Add(std::string(check.summary()));
  }
  return failures;
}

v1::ProjectStatus StatusOf(ToolCall& call) {
  v1::ProjectStatus status;
  status.set_root(CleanUtf8(call.root()));
  status.set_platy_yaml(Exists(call.root() + "/platy.yaml"));
  status.set_backlog_dir(IsDir(call.root() + "/backlog"));
  status.set_git_metadata(Exists(call.root() + "/.git"));
  status.set_backlog_items(static_cast<int>(call.view().backlog->items().size()));
  status.set_runnable_backlog_items(static_cast<int>(call.view().backlog->runnable().size()));
  status.set_tasks_supported(true);
  status.set_findings_supported(true);
  return status;
}

absl::Status DoctorSnapshot(ToolCall& call, const v1::DoctorSnapshotRequest&,
                            v1::DoctorSnapshotResponse& response) {
  v1::Doctor& doctor = *response.mutable_doctor();
  if (Examine(call, doctor).git_ok()) {
    const auto dirty = ChangesBesidesPlanning(call);
    if (dirty.ok() && dirty->empty()) {
      AddCheck(doctor, "manager_workspace", kPass, "the checkout is clean enough for a handoff");
    } else {
      AddCheck(doctor, "manager_workspace", kWarn,
               dirty.ok() ? DescribeDirty(*dirty) : MessageOf(dirty.status()),
               "Commit or stash them before a handoff.");
    }
  }
  if (doctor.ok()) return call.Done("The project is in order.", "Call inspect_work_queue.");
  return call.Fail(NotNow(absl::StrJoin(FailuresOf(doctor), "; ")),
                   "Follow the next_action of each check that failed.");
}

absl::Status InspectStatus(ToolCall& call, const v1::InspectStatusRequest&,
                           v1::InspectStatusResponse& response) {
  const v1::ProjectStatus& status = *response.mutable_status() = StatusOf(call);
  return call.Done(absl::StrCat(Count(status.backlog_items(), "item"), ", ",
                                status.runnable_backlog_items(), " runnable."));
}

absl::Status InspectWorkflowConfig(ToolCall& call, const v1::InspectWorkflowConfigRequest&,
                                   v1::InspectWorkflowConfigResponse& response) {
  RETURN_IF_ERROR(call.CheckConfig());
  *response.mutable_workflow() = call.view().config.workflow;
  return call.Done("The workflow settings in effect.");
}

absl::Status InspectSession(ToolCall& call, const v1::InspectSessionRequest& request,
                            Session& session) {
  const bool verbose = request.detail() == v1::DETAIL_VERBOSE;
  const Queue queue(call);
  v1::WorkQueue& survey = *session.mutable_queue();
  RETURN_IF_ERROR(call.engine().Read(
      [&](const State& state) { survey = queue.Survey(state, 0, verbose ? request.limit() : 1); }));
  WarnOfDeprecated(request.deprecated(), *survey.mutable_policy_warnings());
  Session::Compact& compact = *session.mutable_compact();
  Session::Health& health = *compact.mutable_health() = Examine(call, *session.mutable_doctor());
  *session.mutable_errors() = FailuresOf(session.doctor());
  session.set_ok(session.errors().empty());
  health.set_summary(session.ok() ? "The project is in order."
                                  : Count(session.errors_size(), "problem") + " to repair.");

  const bool usable = health.scaffold_ok() && health.git_ok() && health.workflow_ok();
  session.set_detail(verbose ? v1::DETAIL_VERBOSE : v1::DETAIL_COMPACT);
  session.set_recommended_tool(usable                 ? survey.recommended_tool()
                               : health.scaffold_ok() ? "doctor_snapshot"
                                                      : "init_project");
  session.set_reason(usable ? survey.reason() : session.errors(0));
  // A session that is just starting has done no work that it could complete.
  if (usable && survey.queue_state() == v1::QUEUE_STATE_DIRECT_READY) {
    session.set_recommended_tool("inspect_work_queue");
    session.set_reason(absl::StrCat("Nobody has worked on ",
                                    survey.hints().minimal_direct_loop().item_id(),
                                    " yet. Have an agent do it with start_run; or read it, edit "
                                    "and check it in the checkout, and only then complete it."));
  }
  session.set_summary(absl::StrCat(health.summary(), " ", survey.summary()));
  *session.mutable_params() = survey.params();
  *session.mutable_hints() =
      usable ? survey.hints()
             : HintsFor(v1::QUEUE_STATE_CONFIG_BLOCKED, session.recommended_tool(), "");
  *session.mutable_status() = StatusOf(call);

  compact.set_root(survey.root());
  compact.set_ok(session.ok());
  compact.set_queue_state(survey.queue_state());
  compact.set_total_items(survey.inventory().total_count());
  compact.set_runnable_items(survey.inventory().runnable_count());
  compact.set_recommended_tool(session.recommended_tool());
  compact.set_reason(session.reason());
  if (session.hints().has_minimal_direct_loop())
    *compact.mutable_minimal_direct_loop() = session.hints().minimal_direct_loop();
  *compact.mutable_errors() = session.errors();
  if (verbose) {
    *session.mutable_workflow() = call.view().config.workflow;
  } else {
    session.clear_doctor();
    survey.clear_hints();
  }
  return call.Done(session.summary(), "Call " + session.recommended_tool() + ".");
}

}  // namespace

void AddSessionTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, InspectSession);
  Serve(services, handlers, DoctorSnapshot);
  Serve(services, handlers, InspectStatus);
  Serve(services, handlers, InspectWorkflowConfig);
}

}  // namespace platy
