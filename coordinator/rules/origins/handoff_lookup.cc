#include "coordinator/rules/origins/handoff_lookup.h"

#include "absl/strings/str_cat.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/refusal.h"
#include "platy/v1/handoff.pb.h"

namespace platy {

bool IsHandedOut(const State& state, const std::string& task_id) {
  const TaskEntry* task = state.tasks.Find(task_id);
  return task != nullptr && task->handed_out();
}

absl::StatusOr<const v1::Handoff*> FindHandoff(const State& state, const std::string& task_id) {
  const v1::Handoff* handoff = state.records.handoffs().Find(CleanId(task_id));
  if (handoff != nullptr) return handoff;
  return Skipped(absl::NotFoundError("No task " + CleanId(task_id) + " has been handed out."),
                 "Call list_tasks, or explain_item for a task of a run.");
}

absl::StatusOr<const v1::Handoff*> FindTurn(const State& state, const v1::Turn& turn) {
  const std::string assignment_id = CleanId(turn.assignment_id());
  const std::string task_id = assignment_id.empty()
                                  ? CleanId(turn.task_id())
                                  : assignment_id.substr(0, assignment_id.rfind("-A"));
  if (task_id.empty()) return Invalid("assignment_id or task_id is needed");
  if (!turn.task_id().empty() && CleanId(turn.task_id()) != task_id)
    return Invalid(assignment_id, " is not an assignment of ", CleanId(turn.task_id()));
  ASSIGN_OR_RETURN(const v1::Handoff* handoff, FindHandoff(state, task_id));
  if (handoff->assignments().empty())
    return Skipped(NotNow(task_id, " has no assignment."), "Call prepare_worker_handoff.");
  const v1::Assignment& current = Current(*handoff);
  const bool queued_again = HasEnded(current.status()) && !HasEnded(handoff->task().status());
  if (assignment_id.empty() && (handoff->assignments_size() > 1 || queued_again)) {
    return absl::AbortedError(task_id +
                              " has been assigned again, so its id alone does not say whose turn "
                              "this is; pass your assignment_id");
  }
  if (!assignment_id.empty() && (assignment_id != current.id() || queued_again)) {
    return Skipped(absl::AbortedError(absl::StrCat(
                       assignment_id, " is not the current assignment of ", task_id, ".")),
                   "Stop working on it.");
  }
  return handoff;
}

absl::StatusOr<v1::Handoff> OldestQueued(const State& state, const std::string& worker) {
  const v1::Handoff* oldest = nullptr;
  for (const v1::Handoff& handoff : state.records.handoffs().all()) {
    const v1::HandoffTask& task = handoff.task();
    if (task.status() != v1::HANDOFF_STATUS_QUEUED ||
        !(worker.empty() || task.worker().empty() || task.worker() == worker))
      continue;
    if (oldest == nullptr || task.created_at() < oldest->task().created_at()) oldest = &handoff;
  }
  if (oldest != nullptr) return *oldest;
  return Skipped(absl::NotFoundError("No task is queued."),
                 "Call dispatch_next_work, or prepare_work.");
}

absl::Status RefuseIfLeased(const State& state) {
  const v1::AdvisoryLease* lease = state.records.LiveLease(v1::LEASE_SCOPE_PROJECT, "root");
  if (lease == nullptr) return absl::OkStatus();
  return Skipped(
      NotNow("The project is leased to ", OneLine(lease->owner(), 80), " as ", lease->id(), "."),
      "Wait until that lease is released or expires.");
}

absl::Status CheckOpen(const State& state, const v1::Handoff& handoff, bool must_have_started) {
  const v1::Assignment& assignment = Current(handoff);
  if (assignment.status() == v1::HANDOFF_STATUS_PREPARED && must_have_started) {
    return Skipped(NotNow(assignment.id(), " has not been started."), "Call start_worker_task.");
  }
  if (IsHandedOut(state, handoff.id())) return absl::OkStatus();
  return Skipped(
      NotNow(assignment.id(), " has ended: it ",
             handoff.task().integrated_commit().empty() ? "is " + Spell(handoff.task().status())
                                                        : "has landed",
             "."),
      "Call inspect_work_queue.");
}

}  // namespace platy
