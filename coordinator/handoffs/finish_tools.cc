// Handing an assignment in.
#include "absl/algorithm/container.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "coordinator/handlers/findings.h"
#include "coordinator/handoffs/handlers.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/handoffs/integration.h"
#include "coordinator/handoffs/reconcile.h"
#include "coordinator/rules/origins/handoff_lookup.h"

namespace platy {
namespace {

constexpr size_t kDiffBytes = 2000;

bool MustHaveStarted(const v1::CompleteWorkerTaskRequest& request) {
  return request.has_auto_start_if_prepared() && !request.auto_start_if_prepared();
}

// The worktree as it is handed in.
struct Result {
  v1::Handoff handoff;
  TaskWorktree::Survey survey;
  // Unset unless the assignment is given up with changes.
  v1::Work saved;
};

absl::Status CheckScope(ToolCall& call, const TaskWorktree& worktree, const Result& result,
                        const Strings& claimed) {
  std::vector<std::string> paths;
  for (const auto& [path, status] : result.survey.files) paths.push_back(path);
  for (const std::string& path : claimed) {
    ASSIGN_OR_RETURN(const std::string relative,
                     NormalizePath(absl::StripPrefix(path, worktree.path() + "/")));
    if (result.survey.files.count(relative) == 0) paths.push_back(relative);
  }
  ASSIGN_OR_RETURN(const ItemWork work, TasksAround(call.view(), result.handoff.id()));
  const std::vector<std::string> outside =
      OutOfScope(call, SpecOf(work, result.handoff.id()).surfaces(), paths);
  if (outside.empty()) return absl::OkStatus();
  return NotNow("these files lie outside the owned surfaces: ", ListSome(outside, 20),
                "; put them back, or widen the surfaces");
}

absl::StatusOr<Result> Examine(ToolCall& call, const v1::CompleteWorkerTaskRequest& request) {
  if (!HasEnded(request.status())) return Invalid("status must be completed, failed or cancelled");
  RETURN_IF_ERROR(NotBlank("summary", request.summary()).status());
  Result result;
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    ASSIGN_OR_RETURN(const v1::Handoff* handoff, FindTurn(state, request.turn()));
    result.handoff = *handoff;
    return CheckOpen(state, *handoff, MustHaveStarted(request));
  }));
  const TaskWorktree worktree(call, result.handoff.task());
  const bool completed = request.status() == v1::HANDOFF_STATUS_COMPLETED;
  if (!completed && !worktree.exists()) return result;
  ASSIGN_OR_RETURN(result.survey, worktree.Examine());
  if (completed) {
    RETURN_IF_ERROR(CheckScope(call, worktree, result, request.changed_files()));
  } else if (!result.survey.files.empty()) {
    ASSIGN_OR_RETURN(result.saved, worktree.Save(result.survey));
  }
  return result;
}

absl::Status End(Rules& rules, const v1::CompleteWorkerTaskRequest& request, Result& result) {
  HandIn hand_in = {.status = request.status(),
                    .summary = request.summary(),
                    .verification = request.verification_status(),
                    .saved = result.saved,
                    .must_have_started = MustHaveStarted(request)};
  for (const auto& [path, status] : result.survey.files)
    hand_in.changed_files.push_back(CleanUtf8(path));
  ASSIGN_OR_RETURN(result.handoff, rules.handoffs.Finish(request.turn(), hand_in));
  return absl::OkStatus();
}

absl::Status CompleteWorkerTask(ToolCall& call, const v1::CompleteWorkerTaskRequest& request,
                                v1::AssignmentResponse& response) {
  ASSIGN_OR_RETURN(Result result, Examine(call, request));
  return call.Conclude([&](Rules& rules) {
    RETURN_IF_ERROR(End(rules, request, result));
    const v1::Assignment& assignment = *response.mutable_assignment() = Current(result.handoff);
    return call.Done(absl::StrCat(assignment.id(), " is ", Spell(assignment.status()), ", with ",
                                  Count(assignment.changed_files_size(), "changed file"), "."),
                     IsHandedOut(rules.state, assignment.task_id())
                         ? "Call inspect_integration_gates."
                         : "The item is open again; call inspect_work_queue.");
  });
}

void RecordOutcome(Rules& rules, const v1::FinishWorkRequest& request, const Result& result,
                   std::vector<v1::Finding> findings, v1::FinishWorkResponse& response) {
  const v1::HandoffTask& task = result.handoff.task();
  const v1::VerificationStatus status = Current(result.handoff).verification_status();
  if (status == v1::VERIFICATION_STATUS_PASSED || !request.verification_summary().empty()) {
    v1::Evidence evidence;
    evidence.set_source_item_id(task.source_item_id());
    evidence.set_source_task_id(task.id());
    evidence.set_kind(v1::EVIDENCE_KIND_VERIFICATION);
    evidence.set_summary(
        Or(request.verification_summary(), "The worker says that its verification passed."));
    *evidence.mutable_refs() = request.verification_refs();
    evidence.add_refs("assignment:" + Current(result.handoff).id());
    evidence.set_metadata(JsonObject().Text("status", Spell(status)).Build());
    evidence.set_verification_status(status);
    evidence.set_tree(result.survey.tree);
    *response.mutable_evidence() = rules.records.AddEvidence(evidence);
  }
  for (v1::Finding& finding : findings) {
    const auto& all = rules.state.records.findings().all();
    const auto known = absl::c_find_if(all, [&](const v1::Finding& other) {
      return other.source_task_id() == task.id() && other.title() == finding.title() &&
             other.summary() == finding.summary();
    });
    finding.set_source_item_id(task.source_item_id());
    finding.set_source_task_id(task.id());
    *response.add_findings() = known != all.end() ? *known : rules.records.AddFinding(finding);
  }
}

void Advise(v1::HostAction& action, const char* kind, const std::string& summary,
            const char* instruction, const char* tool) {
  action.set_kind(kind);
  action.set_summary(summary);
  action.clear_instructions();
  action.add_instructions(instruction);
  action.clear_next_tools();
  action.add_next_tools(tool);
}

v1::HostAction NextAction(const Records& records, const v1::FinishWorkRequest& request,
                          const Result& result) {
  const v1::Assignment& assignment = Current(result.handoff);
  const std::string& item_id = result.handoff.task().source_item_id();
  const v1::VerificationStatus verified =
      VerificationOf(records, result.handoff, result.survey.tree);
  const std::vector<std::string> open = records.BlockingFindings(item_id, assignment.task_id());
  v1::HostAction action;
  action.set_item_id(item_id);
  action.set_task_id(assignment.task_id());
  action.set_assignment_id(assignment.id());
  action.set_worker(assignment.worker());
  action.set_worktree_path(assignment.worktree_path());
  if (assignment.status() != v1::HANDOFF_STATUS_COMPLETED) {
    Advise(action, "inspect_or_recover",
           "The assignment is " + Spell(assignment.status()) + "; its work is kept.",
           "Call prepare_work to try again.", "prepare_work");
  } else if (result.survey.files.empty()) {
    Advise(action, "done", "Nothing was changed, so the item is open again.",
           "Call complete_backlog_item if it needs no change.", "complete_backlog_item");
  } else if (verified != v1::VERIFICATION_STATUS_PASSED && !request.allow_unverified()) {
    Advise(action, "verify_or_record_risk",
           verified == v1::VERIFICATION_STATUS_FAILED ? "Its verification failed."
                                                      : "It has not been verified.",
           "Call run_task_verification until it passes, then finish_work again; or pass "
           "allow_unverified.",
           "run_task_verification");
  } else if (!open.empty() || (request.findings().empty() && !request.findings_reviewed())) {
    Advise(action, "resolve_findings",
           open.empty() ? "Findings have not been reviewed."
                        : "Required findings are open: " + ListSome(open) + ".",
           "Settle each with update_finding_disposition, then call finish_work with "
           "findings_reviewed.",
           "update_finding_disposition");
  } else {
    Advise(action, "integrate_result", "It is ready to land.", "Call integrate_worker_result.",
           "integrate_worker_result");
  }
  return action;
}

absl::Status IntegrateFinished(ToolCall& call, const v1::FinishWorkRequest& request,
                               v1::FinishWorkResponse& response) {
  v1::IntegrateWorkerResultRequest wish;
  wish.set_task_id(response.assignment().task_id());
  *wish.mutable_environment() = request.environment();
  wish.set_strategy(request.integration_strategy());
  wish.set_allow_unverified(request.allow_unverified());
  wish.set_cleanup_after(request.cleanup_after());
  const absl::StatusOr<v1::Integration> integration = Integrate(call, wish);
  v1::HostAction& action = *response.mutable_host_action();
  if (!integration.ok()) {
    response.set_integration_error(MessageOf(integration.status()));
    if (!IsSkipped(integration.status()))
      return call.Fail(integration.status(),
                       "Repair that in the worktree, then call finish_work again.");
    action.set_summary(response.integration_error());
    return call.Done("The assignment is completed, but " + response.integration_error(),
                     action.instructions(0));
  }
  *response.mutable_integration() = *integration;
  ASSIGN_OR_RETURN(*response.mutable_reconciliation(), Reconcile(call));
  Advise(
      action, "done",
      absl::StrCat(wish.task_id(), " has landed as ", git::Abbreviate(integration->commit()), "."),
      "Call inspect_work_queue.", "inspect_work_queue");
  return call.Done(action.summary(), action.instructions(0));
}

absl::Status FinishWork(ToolCall& call, const v1::FinishWorkRequest& request,
                        v1::FinishWorkResponse& response) {
  if (request.turn().ByteSizeLong() == 0) {
    return Skipped(NotNow("finish_work is for an assignment, and none was named."),
                   "Pass assignment_id, or call complete_backlog_item for a direct edit.");
  }
  v1::CompleteWorkerTaskRequest ending;
  *ending.mutable_turn() = request.turn();
  ending.set_status(request.status() != 0 ? request.status() : v1::HANDOFF_STATUS_COMPLETED);
  ending.set_summary(request.summary());
  *ending.mutable_changed_files() = request.changed_files();
  ending.set_verification_status(request.verification_status());
  if (request.has_auto_start_if_prepared())
    ending.set_auto_start_if_prepared(request.auto_start_if_prepared());
  std::vector<v1::Finding> findings;
  for (const v1::NewFinding& finding : request.findings()) {
    ASSIGN_OR_RETURN(findings.emplace_back(), FindingFrom(finding));
  }
  ASSIGN_OR_RETURN(Result result, Examine(call, ending));
  if (!request.item_id().empty() &&
      CleanId(request.item_id()) != result.handoff.task().source_item_id()) {
    return Invalid(result.handoff.id(), " is not a task of ", CleanId(request.item_id()));
  }
  if (!result.survey.tree.empty()) {
    ASSIGN_OR_RETURN(*response.mutable_worktree_changes(),
                     TaskWorktree(call, result.handoff.task()).Describe(result.survey, kDiffBytes));
  }
  RETURN_IF_ERROR(call.engine().Apply([&](Rules& rules) {
    RETURN_IF_ERROR(End(rules, ending, result));
    RecordOutcome(rules, request, result, findings, response);
    *response.mutable_host_action() = NextAction(rules.state.records, request, result);
    return absl::OkStatus();
  }));
  *response.mutable_assignment() = Current(result.handoff);
  const v1::HostAction& action = response.host_action();
  if (request.integrate_if_ready() && action.kind() == "integrate_result")
    return IntegrateFinished(call, request, response);
  return call.Done(absl::StrCat(response.assignment().id(), " is handed in. ", action.summary()),
                   action.instructions(0));
}

}  // namespace

void AddFinishTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, CompleteWorkerTask);
  Serve(services, handlers, FinishWork);
}

}  // namespace platy
