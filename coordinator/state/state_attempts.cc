// Starting attempts within the limits of their run, and drawing the lessons from their ends.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "coordinator/state/budgets.h"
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

}  // namespace

const v1::Attempt* State::FindAttempt(const std::string& token) const {
  const auto found = attempts_.find(token);
  return found == attempts_.end() ? nullptr : &found->second;
}

std::string State::StandstillOf(const RunEntry& run, const std::string& agent_name) const {
  if (IsSpent(run.settings().budget(), run.record.usage())) {
    return absl::StrCat("the run has spent its budget (",
                        DescribeSpent("run.", run.settings().budget(), run.record.usage()),
                        "); another `platy run` has a new one");
  }
  if (run.record.stopped_agents().empty()) return "";
  const auto advice = run.record.stopped_agents().find(
      agent_name.empty() ? run.settings().agent().name() : agent_name);
  return advice == run.record.stopped_agents().end() ? "" : "was not started: " + advice->second;
}

int State::CountAtStandstill(const RunEntry& run) const {
  size_t count = 0;
  for (const auto& [needs, ready] : run.ready) {
    if (!StandstillOf(run, needs.agent).empty()) count += ready.size();
  }
  return static_cast<int>(count);
}

std::optional<v1::Budget> State::NextShare(const RunEntry& run) const {
  if (!HasLimit(run.settings().budget())) return v1::Budget();
  v1::Budget reserved;
  for (const auto& [token, attempt] : attempts_) {
    if (attempt.run_id() != run.id()) continue;
    reserved.set_usd(reserved.usd() + attempt.allowance().usd());
    reserved.set_tokens(reserved.tokens() + attempt.allowance().tokens());
  }
  // Work in the merge queue may come back, and frees those that depend on it when it lands.
  const int parts =
      std::min(pool_.Capacity(run.id(), v1::JOB_KIND_ATTEMPT) - run.count[v1::TASK_STATE_RUNNING],
               run.startable + run.count[v1::TASK_STATE_MERGING]);
  return ShareOf(run.settings().budget(), run.record.usage(), reserved, std::max(parts, 1));
}

void State::StartAttempts(RunEntry& run) {
  if (!run.running()) return;
  while (!run.unapproved.empty()) AskToStart(**run.unapproved.begin());
  const auto can_meet = [&](const Needs& needs) {
    const v1::Agent* agent = FindAgent(run.settings(), needs.agent);
    return agent == nullptr ||
           (!rate_limits_.IsPaused(agent->kind()) && StandstillOf(run, needs.agent).empty() &&
            pool_.HasFreeSlot(run.id(), v1::JOB_KIND_ATTEMPT, needs));
  };
  while (pool_.HasFreeSlot(run.id(), v1::JOB_KIND_ATTEMPT)) {
    TaskEntry* task = graph_.Next(run, can_meet);
    const std::optional<v1::Budget> share = task == nullptr ? std::nullopt : NextShare(run);
    if (!share) return;
    StartAttempt(run, *task, *share);
  }
}

void State::StartAttempt(RunEntry& run, TaskEntry& task, const v1::Budget& share) {
  const v1::RunSettings& settings = run.settings();
  if (const std::string objection = ObjectionTo(settings, task.spec().agent());
      !objection.empty()) {
    return graph_.Pause(task, v1::PAUSE_AGENT, objection);
  }
  const v1::Usage& spent = task.record.usage();
  if (IsSpent(settings.task_budget(), spent)) {
    return graph_.Pause(
        task, v1::PAUSE_BUDGET,
        absl::StrCat("has spent its budget (",
                     DescribeSpent("run.task_", settings.task_budget(), spent), ")",
                     task.record.has_work() ? ", and its work is saved" : "",
                     "; raise that, or give it a new one with `platy retry ", task.id(), "`"));
  }
  BeginAttempt(task,
               pool_.Grant(run.id(), v1::JOB_KIND_ATTEMPT, task.id(), settings.lease_ms(),
                           Needs(task.spec())),
               run.id(), FindAgent(settings, task.spec().agent())->name(),
               AllowanceOf(share, settings.task_budget(), spent));
}

void State::BeginAttempt(TaskEntry& task, const v1::Lease& lease, const std::string& run_id,
                         const std::string& agent, const v1::Budget& allowance) {
  v1::Attempt attempt;
  *attempt.mutable_lease() = lease;
  attempt.set_task_id(task.id());
  attempt.set_number(task.record.attempts() + 1);
  attempt.set_run_id(run_id);
  attempt.set_agent(agent);
  attempt.set_started_at(ledger_.now().wall_ms);
  if (HasLimit(allowance)) *attempt.mutable_allowance() = allowance;
  graph_.Edit(task, [&](v1::Task& record) {
    record.set_state(v1::TASK_STATE_RUNNING);
    record.clear_reason();
    record.set_attempts(attempt.number());
    record.set_lease(attempt.lease().token());
  });
  ledger_.Put(attempt, task.spec().item_id());
  graph_.Log("attempt_started", task,
             absl::StrCat("attempt ", attempt.number(), " started: ", task.spec().title()));
  attempts_[task.record.lease()] = std::move(attempt);
}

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
  if (result.has_work()) *attempt.mutable_work() = result.work();
  if (result.has_usage()) *attempt.mutable_usage() = result.usage();
  if (result.has_failure()) {
    *attempt.mutable_failure() = result.failure();
  } else if (!result.has_work() && !MayChangeNothing(task.spec())) {
    attempt.mutable_failure()->set_kind(v1::FAILURE_KIND_NO_CHANGE);
    attempt.mutable_failure()->set_summary("the agent finished without changing anything");
  }
  BlameMachine(task, attempt.lease(), attempt.run_id(),
               attempt.has_failure() ? attempt.mutable_failure() : nullptr);
  Account(attempt);
  ledger_.Put(attempt, task.spec().item_id());

  const bool cancelled = task.record.cancelling();
  if (task.handed_out() && !cancelled) {
    // Its result comes through finish_work. A worker-agent that is lost before that fails it.
    graph_.SetState(task, v1::TASK_STATE_QUEUED);
    if (attempt.failure().kind() == v1::FAILURE_KIND_LOST &&
        !HasEnded(records_.handoffs().Find(task.id())->task().status())) {
      records_.EndHandoff(task.id(), v1::HANDOFF_STATUS_FAILED, attempt.failure().summary());
      TakeBack(task.id(), {});
    }
    return;
  }
  const bool done =
      !cancelled && !task.record.interrupted() && !attempt.has_failure() && task.owner() != nullptr;
  graph_.Edit(task, [&](v1::Task& record) {
    if (result.has_work()) *record.mutable_work() = result.work();
    if (attempt.has_usage()) AddUsage(attempt.usage(), *record.mutable_usage());
    if (!attempt.answer().empty()) record.set_answer(attempt.answer());
    if (result.kept_conversation()) record.set_has_conversation(true);
    record.set_unchanged(done && !result.has_work());
    record.set_cancelling(false);
    record.set_state(cancelled                   ? v1::TASK_STATE_CANCELLED
                     : done && result.has_work() ? v1::TASK_STATE_MERGING
                                                 : v1::TASK_STATE_QUEUED);
  });
  if (cancelled) {
    graph_.Log("task_cancelled", task,
               task.record.has_work() ? "cancelled; its work is saved" : "cancelled");
  } else if (!done) {
    TakeSetback(task, attempt);
  } else if (result.has_work()) {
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
  graph_.Fail(task, failure, NoteOn(attempt, /*with_answer=*/false));
}

void State::Submit(TaskEntry& task, const std::string& landing_id, const v1::Work& work,
                   const std::string& note) {
  graph_.Log("work_submitted", task, "submitted to the merge queue" + note);
  v1::Landing landing;
  landing.set_id(landing_id);
  landing.set_task_id(task.id());
  landing.set_attempt(task.record.attempts());
  landing.set_branch(task.owner()->settings().branch());
  *landing.mutable_work() = work;
  queue(landing.branch()).Enqueue(task, landing);
}

}  // namespace platy
