#include "coordinator/rules/jobs/attempt_results.h"

#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "coordinator/rules/jobs/endings.h"
#include "coordinator/rules/jobs/tool_limits.h"
#include "coordinator/rules/origins/handoff_commands.h"
#include "coordinator/rules/scheduling/escalation.h"
#include "coordinator/rules/scheduling/scheduler.h"
#include "coordinator/rules/scheduling/superseded.h"

namespace platy {
namespace {

// For the end of an event's summary.
std::string NoteOn(const v1::Attempt& attempt, bool with_answer) {
  const std::string usage = DescribeUsage(attempt.usage());
  const bool answered = with_answer && !attempt.answer().empty();
  return absl::StrCat(usage.empty() ? "" : absl::StrCat(" (", usage, ")"),
                      answered ? "; the agent says: " + OneLine(attempt.answer(), 200) : "");
}

// `run.setup` failed, and the agent was not started.
bool FailedInSetup(const v1::Attempt& attempt) {
  return attempt.failure().kind() == v1::FAILURE_KIND_SETUP && !attempt.failure().command().empty();
}

void TakeResult(const v1::FinishJobRequest& result, const v1::Attempt& attempt, v1::Task& task) {
  if (result.has_work()) *task.mutable_work() = result.work();
  if (attempt.has_usage()) AddUsage(attempt.usage(), *task.mutable_usage());
  if (!attempt.answer().empty()) task.set_answer(attempt.answer());
  if (result.kept_conversation()) task.set_has_conversation(true);
  if (result.has_work() || !result.ignored_files().empty())
    *task.mutable_ignored_files() = result.ignored_files();
  if (attempt.failure().kind() != v1::FAILURE_KIND_INTERRUPTED && !FailedInSetup(attempt))
    task.clear_setup_failed();
}

bool StopsShort(v1::Ending ending) {
  return ending == v1::ENDING_QUESTION || ending == v1::ENDING_GAVE_UP;
}

// For an attempt whose agent asked a question or gave up.
void TakeEnding(State& state, TaskEntry& task, const v1::Attempt& attempt) {
  const bool asks = attempt.ending() == v1::ENDING_QUESTION;
  state.tasks.Edit(task, [&](v1::Task& record) {
    if (asks)
      return record.set_question(Or(attempt.answer(), "It did not say what it wants to know."));
    record.clear_failure();
    record.mutable_failure()->set_kind(v1::FAILURE_KIND_GAVE_UP);
    record.mutable_failure()->set_summary(
        absl::StrCat("the agent ", attempt.agent(), " gave up: ", OneLine(attempt.answer())));
    if (OneLine(attempt.answer()) != attempt.answer())
      record.mutable_failure()->set_detail(attempt.answer());
    record.add_given_up_by(attempt.agent());
    Escalate(task.owner()->settings(), record);
  });
  state.tasks.Log(asks ? "question_asked" : "agent_gave_up", task, OneLine(attempt.answer()));
  PauseIfStuck(state, task, task.owner()->settings());
}

// For an attempt that was not cancelled, and whose work goes no further.
void TakeSetback(State& state, TaskEntry& task, const v1::Attempt& attempt) {
  const v1::Failure& failure = attempt.failure();
  const std::string note = absl::StrCat(NoteOn(attempt, /*with_answer=*/false),
                                        task.record.has_work() ? "; its work is saved" : "");
  if (task.record.interrupted())
    return state.tasks.Log("task_interrupted", task, "interrupted" + note);
  if (StopsShort(attempt.ending()) && task.owner() != nullptr && !attempt.has_failure())
    return TakeEnding(state, task, attempt);
  if (!attempt.has_failure() || failure.kind() == v1::FAILURE_KIND_INTERRUPTED) {
    return state.tasks.Log("attempt_interrupted", task, "interrupted" + note);
  }
  if (failure.kind() == v1::FAILURE_KIND_RATE_LIMIT) {
    return state.tasks.Log("rate_limited", task, failure.summary() + note);
  }
  // One that stops short of its allowance is a failure like any other, or it could do so for ever.
  if (failure.kind() == v1::FAILURE_KIND_BUDGET && IsSpent(attempt.allowance(), attempt.usage())) {
    return state.tasks.Log("allowance_spent", task, failure.summary() + note);
  }
  // The cause may be the branch or an outage, so the branch is verified before the next try.
  if (FailedInSetup(attempt) && task.owner() != nullptr && !task.record.setup_failed()) {
    state.tasks.Edit(task, [](v1::Task& record) { record.set_setup_failed(true); });
    state.queues.Of(task.owner()->settings().branch()).HealthOf(*task.owner()).DoubtSetup();
    return state.tasks.Log("task_retrying", task, failure.summary() + "; that spends no attempt");
  }
  // The task's own checks may need something outside too.
  if (failure.kind() == v1::FAILURE_KIND_CHECK && task.owner() != nullptr &&
      state.queues.Of(task.owner()->settings().branch())
          .HealthOf(*task.owner())
          .DoubtBeforeCharging(
              {task.id(), task.record.attempts(), NoteOn(attempt, /*with_answer=*/false)})) {
    return state.tasks.Edit(task, [&](v1::Task& record) { *record.mutable_failure() = failure; });
  }
  state.tasks.Fail(task, failure, NoteOn(attempt, /*with_answer=*/false));
  BlameAgent(state, task, attempt);
}

}  // namespace

void EndAttempt(State& state, v1::FinishJobRequest result) {
  v1::Attempt attempt = state.attempts.Take(result.lease());
  TaskEntry& task = *state.tasks.Find(attempt.task_id());
  const v1::FailureKind kind = result.failure().kind();
  if (attempt.has_work() && !result.has_work() &&
      (kind == v1::FAILURE_KIND_LOST || kind == v1::FAILURE_KIND_SETUP)) {
    *result.mutable_work() = attempt.work();
  }
  // A handoff starts from its own branch.
  if (!task.handed_out()) NoteSuperseded(state.ledger, task.record.work(), result.work());
  NoteSuperseded(state.ledger, attempt.work(), result.work());
  attempt.clear_work();
  attempt.set_ended_at(state.ledger.now().wall_ms);
  attempt.set_answer(result.answer());
  attempt.set_check_output(result.check_output());
  attempt.set_ending(result.ending());
  *attempt.mutable_ignored_files() = result.ignored_files();
  const bool found_done =
      result.ending() == v1::ENDING_ALREADY_DONE && !MayChangeNothing(task.spec());
  if (result.has_work()) *attempt.mutable_work() = result.work();
  if (result.has_usage()) *attempt.mutable_usage() = result.usage();
  if (result.has_failure()) {
    *attempt.mutable_failure() = result.failure();
  } else if (!result.has_work() && !MayChangeNothing(task.spec()) && !found_done &&
             !StopsShort(result.ending())) {
    attempt.mutable_failure()->set_kind(v1::FAILURE_KIND_NO_CHANGE);
    attempt.mutable_failure()->set_summary("the agent finished without changing anything");
  }
  BlameMachine(state, attempt.lease(), attempt.run_id(), task.needs(),
               attempt.has_failure() ? attempt.mutable_failure() : nullptr);
  Account(state, attempt);
  state.ledger.Put(attempt, task.spec().item_id());

  const bool cancelled = task.record.cancelling();
  if (task.handed_out() && !cancelled) {
    // Its result comes through finish_work. A worker-agent that is lost before that fails it.
    state.tasks.SetState(task, v1::TASK_STATE_QUEUED);
    const v1::Handoff* handoff = state.records.handoffs().Find(task.id());
    if (attempt.failure().kind() == v1::FAILURE_KIND_LOST && handoff != nullptr &&
        !HasEnded(handoff->task().status())) {
      HandoffCommands(state).Abandon(task.id(), v1::HANDOFF_STATUS_FAILED,
                                     attempt.failure().summary());
    }
    return;
  }
  const bool outdated = task.record.outdated();
  const bool done = !cancelled && !outdated && !task.record.interrupted() &&
                    !attempt.has_failure() && !StopsShort(attempt.ending()) &&
                    task.owner() != nullptr;
  const bool submits = done && (result.has_work() || found_done);
  state.tasks.Edit(task, [&](v1::Task& record) {
    if (!record.replaced()) TakeResult(result, attempt, record);
    // An earlier question or error is no summary of the finished work.
    if (done) record.set_answer(attempt.answer());
    // An attempt that was told of the new text has caught up with it.
    if (!outdated && submits) record.clear_text_changed();
    record.set_unchanged(done && !submits);
    record.set_cancelling(false);
    record.set_state(cancelled                              ? v1::TASK_STATE_CANCELLED
                     : submits                              ? v1::TASK_STATE_MERGING
                     : outdated && !record.reason().empty() ? v1::TASK_STATE_HELD
                                                            : v1::TASK_STATE_QUEUED);
  });
  if (cancelled) {
    state.tasks.Log("task_cancelled", task,
                    task.record.has_work() ? "cancelled; its work is saved" : "cancelled");
  } else if (outdated) {
    state.tasks.Log("attempt_interrupted", task, "stopped, because its item changed");
  } else if (!done) {
    TakeSetback(state, task, attempt);
  } else if (submits) {
    state.queues.Submit(task, result.lease(), result.work(), NoteOn(attempt, /*with_answer=*/true));
  } else {
    state.tasks.Land(task, "");
  }
}

}  // namespace platy
