#include "coordinator/rules/jobs/endings.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "coordinator/rules/budgets/budgets.h"
#include "coordinator/rules/jobs/attempt_results.h"
#include "coordinator/rules/jobs/job_kinds.h"
#include "coordinator/rules/jobs/reviews.h"

namespace platy {
namespace {

void EndVerification(State& state, const v1::Lease& lease, const v1::FinishJobRequest& result) {
  const RunEntry& run = *state.queues.FindVerification(lease.token())->run;
  v1::Failure failure = result.failure();
  BlameMachine(state, lease, run.id(), {}, result.has_failure() ? &failure : nullptr);
  state.queues.Of(run.settings().branch()).Verified(lease.token(), failure);
}

}  // namespace

void EndJob(State& state, const v1::FinishJobRequest& result) {
  const v1::Lease lease = state.pool.Find(result.lease())->lease;
  state.pool.Release(lease.token());
  switch (lease.kind()) {
    case v1::JOB_KIND_ATTEMPT:
      return EndAttempt(state, result);
    case v1::JOB_KIND_REVIEW:
      return EndReview(state, result);
    default:
      return EndVerification(state, lease, result);
  }
}

void LoseLease(State& state, const std::string& token, const std::string& why) {
  const LeaseEntry* entry = state.pool.Find(token);
  if (entry == nullptr) return;
  v1::FinishJobRequest result;
  result.set_lease(token);
  // A job that never began is not the task's fault.
  result.mutable_failure()->set_kind(entry->begun ? v1::FAILURE_KIND_LOST
                                                  : v1::FAILURE_KIND_INTERRUPTED);
  result.mutable_failure()->set_summary(why);
  if (entry->usage.ByteSizeLong() > 0) *result.mutable_usage() = entry->usage;
  EndJob(state, result);
}

void BlameMachine(State& state, const v1::Lease& lease, const std::string& run_id,
                  const Needs& needs, v1::Failure* failure) {
  const bool runs_agent = FactsOf(lease.kind()).runs_agent;
  const JobType type = {run_id, lease.kind(), needs.agent};
  if (failure == nullptr) {
    state.pool.ClearSuspects(lease);
    return state.pool.MarkFit(lease.worker_id(), type);
  }
  const v1::FailureKind kind = failure->kind();
  if (kind == v1::FAILURE_KIND_AGENT_UNUSABLE || kind == v1::FAILURE_KIND_SIGN_IN) {
    state.pool.MarkUnfit(lease.worker_id(), type, WorkerPool::Unfit::kForGood);
  } else if (failure->may_be_machine() && (!runs_agent || kind == v1::FAILURE_KIND_SETUP)) {
    std::set<std::string>& suspects = state.pool.SuspectsFor(lease);
    const bool is_new = suspects.insert(lease.worker_id()).second;
    // What fails on several machines is the fault of the work or the branch.
    if (suspects.size() > (is_new ? 2 : 1)) return;
    state.pool.MarkUnfit(lease.worker_id(), type, WorkerPool::Unfit::kForAWhile);
  } else {
    return;
  }
  const TaskEntry* task = state.tasks.Find(lease.task_id());
  if ((runs_agent && task->handed_out()) || !state.pool.HasWorkerFor(run_id, lease.kind(), needs))
    return;
  failure->set_kind(v1::FAILURE_KIND_INTERRUPTED);
  state.ledger.Log(
      "worker_unfit", run_id, task != nullptr ? task->spec().item_id() : "", lease.task_id(),
      absl::StrCat("other workers take over from ", state.pool.NameOf(lease.worker_id()),
                   ", where ", failure->summary()));
}

void BlameAgent(State& state, const TaskEntry& task, const v1::Attempt& attempt) {
  RunEntry* run = state.runs.FindActive(attempt.run_id());
  if (run == nullptr) return;
  FailureStreak& streak = run->streaks[attempt.agent()];
  if (!streak.Add(task.record, attempt)) return;
  for (const auto& [id, spent] : streak.TakeSpent()) {
    TaskEntry* other = state.tasks.Find(id);
    if (other == nullptr) continue;
    state.tasks.Edit(*other, [&, spent = spent](v1::Task& record) {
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
  state.ledger.Put(run->record);
  state.ledger.Log("agent_stopped", run->id(), "", "", reason);
}

void Account(State& state, v1::Attempt& attempt) {
  RunEntry* run = state.runs.FindActive(attempt.run_id());
  const v1::Agent* agent = run == nullptr ? nullptr : FindAgent(run->settings(), attempt.agent());
  if (agent == nullptr) return;
  const v1::Failure& failure = attempt.failure();
  if (failure.kind() == v1::FAILURE_KIND_RATE_LIMIT) {
    state.rate_limits.Hit(agent->kind(), failure.retry_after_ms());
  } else if (!attempt.has_failure()) {
    state.rate_limits.Passed(agent->kind());
    if (run->streaks[agent->name()].End(attempt)) {
      run->record.mutable_stopped_agents()->erase(agent->name());
      state.ledger.Put(run->record);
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
  if (attempt.has_usage() || signed_out) state.ledger.Put(run->record);
}

}  // namespace platy
