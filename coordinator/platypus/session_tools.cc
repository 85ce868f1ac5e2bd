// The project's health and configuration.
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/platypus/advice.h"
#include "coordinator/platypus/queue.h"
#include "coordinator/platypus/workspace.h"

namespace platy::platypus {
namespace {

using Session = v1::InspectSessionResponse;

constexpr char kFail[] = "fail";
constexpr char kWarn[] = "warn";

// Returns whether it passed, which it does if there is no problem.
bool Check(v1::Doctor& doctor, const char* name, const char* passed, const std::string& problem,
           const char* severity, const char* next_action) {
  v1::Doctor::Check& check = *doctor.add_checks();
  check.set_name(name);
  check.set_status(problem.empty() ? "pass" : severity);
  check.set_summary(problem.empty() ? passed : problem);
  if (!problem.empty()) check.set_next_action(next_action);
  if (check.status() == kFail) doctor.set_ok(false);
  return problem.empty();
}

Session::Health Examine(ToolCall& call, v1::Doctor& doctor) {
  const ProjectView& view = call.view();
  const auto missing = [&](const std::string& path) {
    return Exists(call.root() + "/" + path) ? "" : path + " is missing";
  };
  doctor.set_root(CleanUtf8(call.root()));
  doctor.set_ok(true);
  constexpr char kInit[] = "Call init_project.";
  bool scaffold_ok =
      Check(doctor, "project_config", "platy.yaml is there", missing("platy.yaml"), kFail, kInit);
  scaffold_ok &= Check(doctor, "backlog_items", "the items' folder is there",
                       missing(view.config.items_dir), kFail, kInit);
  // A project can do without epics.
  Check(doctor, "backlog_epics", "the epics' folder is there", missing(view.config.epics_dir),
        scaffold_ok ? kWarn : kFail, kInit);
  Session::Health health;
  health.set_scaffold_ok(scaffold_ok);
  health.set_git_ok(Check(doctor, "git_readiness", "the branch has a commit",
                          MessageOf(view.tip.status()), kFail, "Set git up as the summary says."));
  const bool any = Check(doctor, "backlog_items_count", "the backlog has items",
                         view.backlog->items().empty() ? "the backlog has no items" : "", kWarn,
                         "Call create_backlog_items.");
  const auto& invalid = view.backlog->invalid();
  const bool valid = Check(doctor, "backlog_validity", "every open item is valid",
                           invalid.empty() ? "" : invalid.front()->problems.front(), kFail,
                           "Correct the file; validate_backlog lists every problem.");
  Strings config_problems = view.config.problems;
  config_problems.MergeFrom(view.config.run_problems);
  health.set_workflow_ok(Check(doctor, "workflow_config", "the configuration is valid",
                               absl::StrJoin(config_problems, "; "), kFail, "Correct platy.yaml."));
  health.set_backlog_ok(any && valid);
  health.set_scaffold(scaffold_ok ? "ready" : "needs_scaffold");
  health.set_git(health.git_ok() ? "ready" : "needs_git");
  health.set_workflow(health.workflow_ok() ? "ready" : "missing_or_invalid");
  health.set_backlog(health.backlog_ok() ? "ready"
                     : valid             ? "empty_or_missing"
                                         : "missing_or_invalid");
  return health;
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
    Check(doctor, "manager_workspace", "the checkout is clean enough for a handoff",
          !dirty.ok()      ? MessageOf(dirty.status())
          : dirty->empty() ? ""
                           : DescribeDirty(*dirty),
          kWarn, "Commit or stash them before a handoff.");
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
  RETURN_IF_ERROR(call.Look(
      [&](State& state) { survey = queue.Survey(state, 0, verbose ? request.limit() : 1); }));
  WarnOfDeprecated(request.deprecated(), *survey.mutable_policy_warnings());
  Session::Compact& compact = *session.mutable_compact();
  Session::Health& health = *compact.mutable_health() = Examine(call, *session.mutable_doctor());
  *session.mutable_errors() = FailuresOf(session.doctor());
  session.set_ok(session.errors().empty());
  health.set_summary(session.ok() ? "The project is in order."
                                  : Count(session.errors_size(), "problem") + " to mend.");

  const bool usable = health.scaffold_ok() && health.git_ok() && health.workflow_ok();
  session.set_detail(verbose ? v1::DETAIL_VERBOSE : v1::DETAIL_COMPACT);
  session.set_recommended_tool(usable                 ? survey.recommended_tool()
                               : health.scaffold_ok() ? "doctor_snapshot"
                                                      : "init_project");
  session.set_reason(usable ? survey.reason() : session.errors(0));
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
  ServeTool(services, handlers, InspectSession);
  ServeTool(services, handlers, DoctorSnapshot);
  ServeTool(services, handlers, InspectStatus);
  ServeTool(services, handlers, InspectWorkflowConfig);
}

}  // namespace platy::platypus
