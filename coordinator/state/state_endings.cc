// What follows from the end of an attempt.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "coordinator/state/budgets.h"
#include "coordinator/state/escalation.h"
#include "coordinator/state/state.h"
#include "coordinator/state/superseded.h"
#include "coordinator/state/tool_limits.h"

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

}  // namespace

void State::EndAttempt(v1::FinishJobRequest result) {
  v1::Attempt attempt = std::move(attempts_.extract(result.lease()).mapped());
  TaskEntry& task = *graph_.Find(attempt.task_id());
  const v1::FailureKind kind = result.failure().kind();
  if (attempt.has_work() && !result.has_work() &&
      (kind == v1::FAILURE_KIND_LOST || kind == v1::FAILURE_KIND_SETUP)) {
    *result.mutable_work() = attempt.work();
  }
  // A handoff starts from its own branch.
  if (!task.handed_out()) NoteSuperseded(ledger_, task.record.work(), result.work());
  NoteSuperseded(ledger_, attempt.work(), result.work());
  attempt.clear_work();
  attempt.set_ended_at(ledger_.now().wall_ms);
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
  BlameMachine(attempt.lease(), attempt.run_id(), task.needs(),
               attempt.has_failure() ? attempt.mutable_failure() : nullptr);
  Account(attempt);
  ledger_.Put(attempt, task.spec().item_id());

  const bool cancelled = task.record.cancelling();
  if (task.handed_out() && !cancelled) {
    // Its result comes through finish_work. A worker-agent that is lost before that fails it.
    graph_.SetState(task, v1::TASK_STATE_QUEUED);
    const v1::Handoff* handoff = records_.handoffs().Find(task.id());
    if (attempt.failure().kind() == v1::FAILURE_KIND_LOST && handoff != nullptr &&
        !HasEnded(handoff->task().status())) {
      records_.EndHandoff(task.id(), v1::HANDOFF_STATUS_FAILED, attempt.failure().summary());
      TakeBack(task.id(), {});
    }
    return;
  }
  const bool outdated = task.record.outdated();
  const bool done = !cancelled && !outdated && !task.record.interrupted() &&
                    !attempt.has_failure() && !StopsShort(attempt.ending()) &&
                    task.owner() != nullptr;
  const bool submits = done && (result.has_work() || found_done);
  graph_.Edit(task, [&](v1::Task& record) {
    if (!record.replaced()) TakeResult(result, attempt, record);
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
    graph_.Log("task_cancelled", task,
               task.record.has_work() ? "cancelled; its work is saved" : "cancelled");
  } else if (outdated) {
    graph_.Log("attempt_interrupted", task, "stopped, because its item changed");
  } else if (!done) {
    TakeSetback(task, attempt);
  } else if (submits) {
    Submit(task, result.lease(), result.work(), NoteOn(attempt, /*with_answer=*/true));
  } else {
    graph_.Land(task, "");
  }
}

void State::Account(v1::Attempt& attempt) {
  RunEntry* run = FindActiveRun(attempt.run_id());
  const v1::Agent* agent = run == nullptr ? nullptr : FindAgent(run->settings(), attempt.agent());
  if (agent == nullptr) return;
  const v1::Failure& failure = attempt.failure();
  if (failure.kind() == v1::FAILURE_KIND_RATE_LIMIT) {
    rate_limits_.Hit(agent->kind(), failure.retry_after_ms());
  } else if (!attempt.has_failure()) {
    rate_limits_.Passed(agent->kind());
    if (streaks_[run->id()][agent->name()].End()) {
      run->record.mutable_stopped_agents()->erase(agent->name());
      ledger_.Put(run->record);
    }
  }
  const bool signed_out = failure.kind() == v1::FAILURE_KIND_SIGN_IN;
  if (signed_out) (*run->record.mutable_stopped_agents())[agent->name()] = failure.summary();
  // Claude Code tells its cost at the end. If that never came, all that it could spend is gone.
  if (agent->kind() == v1::AGENT_KIND_CLAUDE && !agent->has_price() && attempt.has_failure() &&
      TokensOf(attempt.usage()) > 0 && attempt.usage().cost_usd() == 0) {
    attempt.mutable_usage()->set_cost_usd(attempt.allowance().usd());
  }
  if (attempt.has_usage()) AddUsage(attempt.usage(), *run->record.mutable_usage());
  if (attempt.has_usage() || signed_out) ledger_.Put(run->record);
}

void State::TakeSetback(TaskEntry& task, const v1::Attempt& attempt) {
  const v1::Failure& failure = attempt.failure();
  const std::string note = absl::StrCat(NoteOn(attempt, /*with_answer=*/false),
                                        task.record.has_work() ? "; its work is saved" : "");
  if (task.record.interrupted()) return graph_.Log("task_interrupted", task, "interrupted" + note);
  if (StopsShort(attempt.ending()) && task.owner() != nullptr && !attempt.has_failure())
    return TakeEnding(task, attempt);
  if (!attempt.has_failure() || failure.kind() == v1::FAILURE_KIND_INTERRUPTED) {
    return graph_.Log("attempt_interrupted", task, "interrupted" + note);
  }
  if (failure.kind() == v1::FAILURE_KIND_RATE_LIMIT) {
    return graph_.Log("rate_limited", task, failure.summary() + note);
  }
  // One that stops short of its allowance is a failure like any other, or it could do so for ever.
  if (failure.kind() == v1::FAILURE_KIND_BUDGET && IsSpent(attempt.allowance(), attempt.usage())) {
    return graph_.Log("allowance_spent", task, failure.summary() + note);
  }
  // The cause may be the branch or an outage, so the branch is verified before the next try.
  if (FailedInSetup(attempt) && task.owner() != nullptr && !task.record.setup_failed()) {
    graph_.Edit(task, [](v1::Task& record) { record.set_setup_failed(true); });
    queue(task.owner()->settings().branch()).HealthOf(*task.owner()).DoubtSetup();
    return graph_.Log("task_retrying", task, failure.summary() + "; that spends no attempt");
  }
  graph_.Fail(task, failure, NoteOn(attempt, /*with_answer=*/false));
  BlameAgent(task, attempt);
}

void State::TakeEnding(TaskEntry& task, const v1::Attempt& attempt) {
  const bool asks = attempt.ending() == v1::ENDING_QUESTION;
  graph_.Edit(task, [&](v1::Task& record) {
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
  graph_.Log(asks ? "question_asked" : "agent_gave_up", task, OneLine(attempt.answer()));
  PauseIfStuck(task);
}

bool State::PauseIfStuck(TaskEntry& task) {
  const std::string& id = task.spec().item_id();
  if (!task.record.question().empty()) {
    graph_.Pause(task, v1::PAUSE_QUESTION,
                 absl::StrCat("its agent asks: ", OneLine(task.record.question(), 1000),
                              " Answer with `platy say ", id, " TEXT`"));
    return true;
  }
  if (!HasNoAgentLeft(task.owner()->settings(), task.record)) return false;
  graph_.Pause(
      task, v1::PAUSE_GAVE_UP,
      absl::StrCat(task.record.failure().summary(), "; change the item, help with `platy say ", id,
                   " TEXT`, or `platy close ", id, " REASON`"));
  return true;
}

void State::BlameAgent(TaskEntry& task, const v1::Attempt& attempt) {
  RunEntry* run = FindActiveRun(attempt.run_id());
  if (run == nullptr) return;
  FailureStreak& streak = streaks_[run->id()][attempt.agent()];
  if (!streak.Add(task, attempt.failure())) return;
  for (const auto& [id, spent] : streak.TakeSpent()) {
    TaskEntry* other = graph_.Find(id);
    if (other == nullptr) continue;
    graph_.Edit(*other, [&, spent = spent](v1::Task& record) {
      record.set_failures(std::max(record.failures() - spent, 0));
      if (record.state() != v1::TASK_STATE_FAILED) return;
      record.set_state(record.reason().empty() ? v1::TASK_STATE_QUEUED : v1::TASK_STATE_HELD);
    });
  }
  const std::string reason =
      absl::StrCat("the agent ", attempt.agent(),
                   " fails in the same way on every item: ", attempt.failure().summary(),
                   ". Repair it, and run again");
  if (!run->record.mutable_stopped_agents()->insert({attempt.agent(), reason}).second) return;
  ledger_.Put(run->record);
  ledger_.Log("agent_stopped", run->id(), "", "", reason);
}

void State::Submit(TaskEntry& task, const std::string& landing_id, const v1::Work& work,
                   const std::string& note) {
  graph_.Log("work_submitted", task, "submitted to the merge queue" + note);
  v1::Landing landing;
  landing.set_id(landing_id);
  landing.set_task_id(task.id());
  landing.set_attempt(task.record.attempts());
  landing.set_branch(task.owner()->settings().branch());
  if (!work.commit().empty()) *landing.mutable_work() = work;
  landing.set_already_done(work.commit().empty() && task.has_agent());
  if (task.handed_out()) {
    landing.set_agent(task.record.holder());
  } else if (const v1::Agent* agent = FindAgent(task.owner()->settings(), task.agent());
             agent != nullptr && task.has_agent()) {
    const bool is_named = !task.spec().model().empty() && task.record.escalated_agent().empty();
    landing.set_agent(agent->name());
    landing.set_model(Or(is_named ? task.spec().model() : agent->model(),
                         agent->kind() == v1::AGENT_KIND_COMMAND ? "" : "default"));
  }
  queue(landing.branch()).Enqueue(task, landing);
}

}  // namespace platy
