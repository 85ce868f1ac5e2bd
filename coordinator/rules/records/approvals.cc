#include "coordinator/rules/records/approvals.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/scheduling/steering.h"
#include "coordinator/rules/state.h"

namespace platy {
namespace {

v1::Failure Rejection(const std::string& what, const std::string& reason) {
  v1::Failure failure;
  failure.set_kind(v1::FAILURE_KIND_REJECTED);
  const std::string line = OneLine(reason);
  failure.set_summary(absl::StrCat(what, " was rejected", line.empty() ? "" : ": ", line));
  if (line != reason) failure.set_detail(reason);
  return failure;
}

void AnswerStart(State& state, TaskEntry& task, bool approved, const std::string& reason) {
  state.tasks.Edit(task, [&](v1::Task& record) {
    record.set_approved(approved);
    record.set_state(approved ? v1::TASK_STATE_QUEUED : v1::TASK_STATE_FAILED);
    record.clear_reason();
    record.clear_failure();
    if (!approved) *record.mutable_failure() = Rejection("its start", reason);
  });
  if (!approved) state.tasks.Log("task_failed", task, task.record.failure().summary());
}

void AnswerReview(State& state, TaskEntry& task, const v1::Approval& review) {
  MergeQueue& waits_in = *state.queues.Holding(task.id());
  if (review.status() == v1::APPROVAL_STATUS_APPROVED) {
    state.tasks.Edit(
        task, [&](v1::Task& record) { record.set_approved_commit(review.subjects(0).digest()); });
    return waits_in.Unblock(task.id());
  }
  // A person's no spends no attempt.
  waits_in.Withdraw(task.id());
  state.tasks.Edit(task, [&](v1::Task& record) {
    record.set_state(v1::TASK_STATE_QUEUED);
    record.clear_reason();
    *record.mutable_failure() = Rejection("in review, the work", review.reason());
  });
  state.tasks.Log("task_retrying", task, task.record.failure().summary());
}

}  // namespace

const v1::Approval& ApprovalCommands::Ask(v1::Approval question) {
  return state_.records.Ask(std::move(question));
}

void ApprovalCommands::Withdraw(const std::string& approval_id) {
  state_.records.Lapse(approval_id);
}

absl::StatusOr<const v1::Approval*> ApprovalCommands::Respond(const std::string& approval_id,
                                                              bool approve,
                                                              const std::string& responder,
                                                              const std::string& reason) {
  RETURN_IF_ERROR(CheckMessageSize(reason));
  // `approval_id` may be a field of the record that this replaces, so it is not used again.
  ASSIGN_OR_RETURN(const v1::Approval* approval,
                   state_.records.Answer(approval_id, approve, responder, reason));
  // An agent hears the answer to its request with its next heartbeat.
  if (approval->scope() != kTaskScope && approval->scope() != kReviewScope) return approval;
  TaskEntry* task =
      approval->subjects().empty() ? nullptr : state_.tasks.Find(approval->subjects(0).task_id());
  if (task == nullptr || std::count(task->record.approval_ids().begin(),
                                    task->record.approval_ids().end(), approval->id()) == 0) {
    return approval;
  }
  approval->scope() == kTaskScope ? AnswerStart(state_, *task, approve, reason)
                                  : AnswerReview(state_, *task, *approval);
  return approval;
}

std::vector<const v1::Approval*> QuestionsOf(const State& state, const TaskEntry& task) {
  std::vector<const v1::Approval*> pending;
  for (const std::string& id : task.record.approval_ids()) {
    const v1::Approval* approval = state.records.approvals().Find(id);
    if (approval != nullptr && approval->status() == v1::APPROVAL_STATUS_PENDING)
      pending.push_back(approval);
  }
  return pending;
}

void AskToStart(State& state, TaskEntry& task) {
  state.tasks.Pause(task, v1::PAUSE_APPROVAL,
                    absl::StrCat("needs approval before it starts: `platy approve ", task.id(),
                                 "` or `platy reject ", task.id(), "`"));
  state.tasks.Ask(task, kTaskScope, "asks to start: " + OneLine(task.spec().title()),
                  task.spec().description(), "");
}

void RelayRequests(State& state, TaskEntry& task, const v1::HeartbeatRequest& heartbeat,
                   v1::HeartbeatResponse& response) {
  // By the agent's id for the request.
  std::map<std::string, const v1::Approval*> asked;
  for (const std::string& id : task.record.approval_ids()) {
    const v1::Approval* approval = state.records.approvals().Find(id);
    if (approval != nullptr) asked[approval->subjects(0).digest()] = approval;
  }
  for (const v1::ToolRequest& request : heartbeat.requests()) {
    const auto known = asked.extract(request.id());
    if (known.empty()) {
      const std::string title = absl::StrCat("asks to use ", OneLine(request.tool(), 80), ": ",
                                             OneLine(request.detail()));
      const std::string id =
          state.tasks.Ask(task, kToolScope, title, request.detail(), request.id());
      state.tasks.Log("tool_requested", task,
                      absl::StrCat(title, "; `platy approve ", id, "` or `platy reject ", id, "`"));
    } else if (const v1::Approval& approval = *known.mapped();
               approval.status() != v1::APPROVAL_STATUS_PENDING) {
      v1::ToolAnswer& answer = *response.add_answers();
      answer.set_id(request.id());
      answer.set_approved(approval.status() == v1::APPROVAL_STATUS_APPROVED);
      answer.set_reason(approval.reason().empty() ? "a person said no" : approval.reason());
    }
  }
  for (const auto& [request_id, approval] : asked) {
    const std::string id = approval->id();
    state.records.Lapse(id);
    state.tasks.Edit(task, [&](v1::Task& record) {
      auto& ids = *record.mutable_approval_ids();
      ids.erase(std::find(ids.begin(), ids.end(), id));
    });
  }
}

}  // namespace platy
