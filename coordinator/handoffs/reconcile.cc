#include "coordinator/handoffs/reconcile.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "coordinator/backlog/gates.h"
#include "coordinator/handoffs/handlers.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/rules/origins/handoff_lookup.h"

namespace platy {
namespace {

constexpr int kMostListed = 200;

// What is on record of a completed task.
struct Completed {
  std::string task_id, item_id;
  bool verified = false;
  std::vector<std::string> commits;
};

void AddGap(v1::Reconciliation& report, const char* kind, const std::string& summary,
            const char* next_action) {
  report.set_gap_count(report.gap_count() + 1);
  if (report.gaps_size() == kMostListed) return;
  v1::Reconciliation::Gap& gap = *report.add_gaps();
  gap.set_kind(kind);
  gap.set_summary(summary);
  gap.set_next_action(next_action);
}

void CheckHandoff(const ProjectView& view, const State& state, const v1::Handoff& handoff,
                  v1::Reconciliation& report, std::map<std::string, Completed>& completed) {
  const v1::HandoffTask& task = handoff.task();
  const BacklogItem* item = view.backlog->Find(task.source_item_id());
  const bool live = IsHandedOut(state, task.id());
  if (task.status() == v1::HANDOFF_STATUS_COMPLETED)
    report.set_completed_tasks(report.completed_tasks() + 1);
  if (live && item != nullptr && item->closed()) {
    return AddGap(report, "stale_closed_item_lifecycle",
                  absl::StrCat(item->id(), " is closed, but ", task.id(), " is still handed out."),
                  "Call cancel_item, then worktree_cleanup.");
  }
  if (live && item != nullptr &&
      GateOf(*item, view.config.workflow, state.records.decisions()).verdict ==
          Gate::kPlanUnapproved) {
    AddGap(report, "planning_approval_missing",
           absl::StrCat(task.id(), " is handed out, but the plan is not approved as it is now."),
           "Call request_planning_approval.");
  }
  // One that changed nothing has nothing to verify or to land.
  if (task.status() == v1::HANDOFF_STATUS_COMPLETED &&
      (live || !task.integrated_commit().empty())) {
    completed[task.id()] = {task.id(), task.source_item_id()};
  }
}

// Returns the tasks that evidence names and of which there is no record.
std::set<std::string> CheckEvidence(const State& state, v1::Reconciliation& report,
                                    std::map<std::string, Completed>& completed) {
  std::set<std::string> unknown;
  for (const v1::Evidence& evidence : state.records.evidence().all()) {
    const std::string& task_id = evidence.source_task_id();
    const bool is_commit = evidence.kind() == v1::EVIDENCE_KIND_COMMIT;
    if (task_id.empty() ||
        (!is_commit && evidence.verification_status() != v1::VERIFICATION_STATUS_PASSED))
      continue;
    const v1::Handoff* handoff = state.records.handoffs().Find(task_id);
    if (const auto task = completed.find(task_id); task != completed.end()) {
      task->second.verified |= !is_commit;
      for (absl::string_view ref : evidence.refs()) {
        if (is_commit && absl::ConsumePrefix(&ref, "commit:"))
          task->second.commits.emplace_back(ref);
      }
    } else if (handoff == nullptr) {
      if (state.tasks.Find(task_id) == nullptr) unknown.insert(task_id);
    } else if (handoff->task().status() != v1::HANDOFF_STATUS_COMPLETED && !evidence.observed()) {
      AddGap(report, "evidence_for_incomplete_task",
             absl::StrCat(evidence.id(), " is for ", task_id, ", which is not completed."),
             "Call finish_work for that task.");
    }
  }
  return unknown;
}

void CheckCommits(const git::Repository& repository, Completed task, v1::Reconciliation& report) {
  bool closes = false, has_trailer = false;
  for (const std::string& commit : task.commits) {
    const absl::StatusOr<std::string> message = repository.MessageOf(commit);
    if (!message.ok()) {
      AddGap(report, "invalid_integration_commit_ref",
             absl::StrCat("The commit ", OneLine(commit, 60), " of ", task.task_id,
                          " cannot be read."),
             "Fetch that commit.");
      continue;
    }
    const v1::MarkedCommit marks = ReadMarks(*message);
    closes |= absl::c_linear_search(marks.closes(), absl::AsciiStrToUpper(task.item_id)) ||
              absl::c_linear_search(marks.tasks(), absl::AsciiStrToUpper(task.task_id));
    has_trailer |= absl::StrContains(*message, absl::StrCat("\n", kVerificationTrailer, ": "));
    for (const char* how : {": passed", ": in a batch"})
      task.verified |= absl::StrContains(*message, absl::StrCat("\n", kVerificationTrailer, how));
  }
  if (!task.verified) {
    AddGap(report, "missing_verification_evidence", task.task_id + " has no passed verification.",
           "Call run_task_verification, or record_verification_evidence.");
  }
  if (task.commits.empty()) {
    return AddGap(report, "missing_integration_evidence",
                  task.task_id + " is completed, and has not landed.",
                  "Call integrate_worker_result.");
  }
  if (!closes) {
    AddGap(report, "missing_closure_trailer",
           absl::StrCat("No commit of ", task.task_id, " closes it or ", task.item_id, "."),
           "Call integrate_worker_result, or complete_backlog_item.");
  }
  if (!has_trailer) {
    AddGap(report, "missing_verification_trailer",
           absl::StrCat("No commit of ", task.task_id, " says how it was verified."),
           "Record a commit that does with record_evidence.");
  }
}

absl::Status ReconcileProject(ToolCall& call, const v1::ReconcileProjectRequest&,
                              v1::ReconcileProjectResponse& response) {
  ASSIGN_OR_RETURN(*response.mutable_reconciliation(), Reconcile(call));
  const v1::Reconciliation& report = response.reconciliation();
  if (report.ok()) return call.Done("The records and git agree.");
  return call.Fail(
      NotNow(Count(report.gap_count(), "gap"), ", such as: ", report.gaps(0).summary()),
      "Follow the next_action of each gap.");
}

}  // namespace

absl::StatusOr<v1::Reconciliation> Reconcile(ToolCall& call) {
  const ProjectView& view = call.view();
  v1::Reconciliation report;
  std::map<std::string, Completed> completed;
  std::set<std::string> unknown;
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const v1::Handoff& handoff : state.records.handoffs().all())
      CheckHandoff(view, state, handoff, report, completed);
    unknown = CheckEvidence(state, report, completed);
    for (const v1::Finding& finding : state.records.findings().all()) {
      if (!Blocks(finding)) continue;
      report.set_unresolved_required_findings(report.unresolved_required_findings() + 1);
      AddGap(report, "unresolved_required_finding",
             absl::StrCat(finding.id(), " is open: ", OneLine(finding.title())),
             "Call update_finding_disposition.");
    }
  }));
  Project& project = call.services().project;
  for (const std::string& task_id : unknown) {
    if (project.HasLanded(view.branch, task_id).value_or(false)) continue;
    AddGap(report, "orphaned_task_evidence",
           absl::StrCat("Evidence names ", task_id, ", which is no task."),
           "Record it again for the right task.");
  }
  for (const auto& entry : completed) {
    RETURN_IF_ERROR(project.WithRepository([&](const git::Repository& repository) {
      CheckCommits(repository, entry.second, report);
      return absl::OkStatus();
    }));
  }
  const auto& closed = view.backlog->closed();
  report.set_closed_count(static_cast<int>(closed.size()));
  for (auto item = closed.end() - std::min(report.closed_count(), kMostListed);
       item != closed.end(); ++item) {
    report.add_closed_item_ids((*item)->id());
  }
  report.set_root(CleanUtf8(call.root()));
  report.set_ok(report.gap_count() == 0);
  return report;
}

void AddReconcileTool(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, ReconcileProject);
}

}  // namespace platy
