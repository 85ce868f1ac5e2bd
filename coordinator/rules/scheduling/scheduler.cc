#include "coordinator/rules/scheduling/scheduler.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "coordinator/rules/budgets/budgets.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/records/approvals.h"
#include "coordinator/rules/scheduling/escalation.h"

namespace platy {
namespace {

// For work that was finished when its task was parked.
void SubmitAgain(State& state, TaskEntry& task) {
  state.tasks.Edit(task, [](v1::Task& record) {
    record.set_state(v1::TASK_STATE_MERGING);
    record.clear_reason();
    record.clear_finished_by();
  });
  state.queues.Submit(task, task.record.lease(), task.record.work());
}

// Pauses the task instead if it cannot have its agent, or has spent its budget.
void StartAttempt(State& state, RunEntry& run, TaskEntry& task, const v1::Budget& share) {
  const v1::RunSettings& settings = run.settings();
  if (const std::string objection = ObjectionTo(settings, task.agent()); !objection.empty()) {
    return state.tasks.Pause(task, v1::PAUSE_AGENT, objection);
  }
  if (PauseIfStuck(state, task, settings)) return;
  const std::string& agent = FindAgent(settings, task.agent())->name();
  const std::string& finished_by = task.record.finished_by();
  if (task.record.has_work() && !finished_by.empty() && finished_by == agent)
    return SubmitAgain(state, task);
  const v1::Usage& spent = task.record.usage();
  if (IsSpent(settings.task_budget(), spent)) {
    return state.tasks.Pause(
        task, v1::PAUSE_BUDGET,
        absl::StrCat("has spent its budget (",
                     DescribeSpent("run.task_", settings.task_budget(), spent), ")",
                     task.record.has_work() ? ", and its work is saved" : "",
                     "; raise that, or give it a new one with `platy retry ", task.id(), "`"));
  }
  BeginAttempt(state, task,
               state.pool.Grant(run.id(), v1::JOB_KIND_ATTEMPT, task.id(), settings.lease_ms(),
                                task.needs()),
               run.id(), agent, AllowanceOf(share, settings.task_budget(), spent));
}

}  // namespace

std::string WhyNoneCanStart(const State& state, const RunEntry& run, const Needs& needs) {
  if (IsSpent(run.settings().budget(), run.record.usage())) {
    return absl::StrCat("the run has spent its budget (",
                        DescribeSpent("run.", run.settings().budget(), run.record.usage()),
                        "); another ", CommandThatRuns(run.origin, run.record.item_ids(0)),
                        " has a new one");
  }
  const auto& stopped = run.record.stopped_agents();
  if (const auto why =
          stopped.find(needs.agent.empty() ? run.settings().agent().name() : needs.agent);
      why != stopped.end()) {
    return "was not started: " + why->second;
  }
  if (needs.despite_branch || !state.queues.HealthOf(run).is_broken()) return "";
  return absl::StrCat(
      "was not started: the branch ", run.settings().branch(), " is broken: by itself, ",
      absl::StripSuffix(state.queues.HealthOf(run).cause().summary(), "."),
      ". Repair the branch or platy.yaml, then `platy run`; or name an item that repairs it: "
      "`platy run ID`");
}

int CountUnstartable(const State& state, const RunEntry& run) {
  size_t count = 0;
  for (const auto& [needs, ready] : run.ready) {
    if (!WhyNoneCanStart(state, run, needs).empty()) count += ready.size();
  }
  return static_cast<int>(count) + state.tasks.CountBehindHandoffs(run);
}

std::optional<v1::Budget> NextShare(const State& state, const RunEntry& run) {
  if (!HasLimit(run.settings().budget())) return v1::Budget();
  v1::Budget reserved;
  for (const auto& [token, attempt] : state.attempts.all()) {
    if (attempt.run_id() != run.id()) continue;
    reserved.set_usd(reserved.usd() + attempt.allowance().usd());
    reserved.set_tokens(reserved.tokens() + attempt.allowance().tokens());
  }
  const int free_slots =
      state.pool.Capacity(run.id(), v1::JOB_KIND_ATTEMPT) - run.count[v1::TASK_STATE_RUNNING];
  // More items may join a run that was started for a few, as the dashboard's are.
  const bool may_grow = !run.record.attached() && !run.record.named_items().empty();
  // Work in the merge queue may come back, and frees those that depend on it when it lands.
  const int parts = may_grow
                        ? free_slots
                        : std::min(free_slots, run.startable + run.count[v1::TASK_STATE_MERGING]);
  return ShareOf(run.settings().budget(), run.record.usage(), reserved, std::max(parts, 1));
}

bool CanStart(const State& state, const RunEntry& run, v1::JobKind kind, const Needs& needs) {
  const v1::Agent* agent = FindAgent(run.settings(), needs.agent);
  return agent == nullptr ||
         (!state.rate_limits.IsPaused(agent->kind()) && state.queues.HealthOf(run).Wait().empty() &&
          WhyNoneCanStart(state, run, needs).empty() &&
          state.pool.HasFreeSlot(run.id(), kind, needs));
}

void StartAttempts(State& state, RunEntry& run) {
  if (!run.running()) return;
  while (!run.unapproved.empty()) AskToStart(state, **run.unapproved.begin());
  const auto can_meet = [&](const Needs& needs) {
    return CanStart(state, run, v1::JOB_KIND_ATTEMPT, needs);
  };
  while (state.pool.HasFreeSlot(run.id(), v1::JOB_KIND_ATTEMPT)) {
    TaskEntry* task = state.tasks.Next(run, can_meet);
    const std::optional<v1::Budget> share = task == nullptr ? std::nullopt : NextShare(state, run);
    if (!share) return;
    StartAttempt(state, run, *task, *share);
  }
}

void BeginAttempt(State& state, TaskEntry& task, const v1::Lease& lease, const std::string& run_id,
                  const std::string& agent, const v1::Budget& allowance) {
  v1::Attempt attempt;
  *attempt.mutable_lease() = lease;
  attempt.set_task_id(task.id());
  attempt.set_number(task.record.attempts() + 1);
  attempt.set_run_id(run_id);
  attempt.set_agent(agent);
  attempt.set_started_at(state.ledger.now().wall_ms);
  if (HasLimit(allowance)) *attempt.mutable_allowance() = allowance;
  state.tasks.Edit(task, [&](v1::Task& record) {
    record.set_state(v1::TASK_STATE_RUNNING);
    record.clear_reason();
    record.clear_finished_by();
    record.set_attempts(attempt.number());
    record.set_lease(attempt.lease().token());
  });
  state.ledger.Put(attempt, task.spec().item_id());
  state.tasks.Log("attempt_started", task,
                  absl::StrCat("attempt ", attempt.number(), " started: ", task.spec().title()));
  state.attempts.Add(std::move(attempt));
}

bool PauseIfStuck(State& state, TaskEntry& task, const v1::RunSettings& settings) {
  const std::string& id = task.spec().item_id();
  if (!task.record.question().empty()) {
    state.tasks.Pause(task, v1::PAUSE_QUESTION,
                      absl::StrCat("its agent asks: ", OneLine(task.record.question(), 1000),
                                   " Answer with `platy say ", id, " TEXT`"));
    return true;
  }
  if (!HasNoAgentLeft(settings, task.record)) return false;
  state.tasks.Pause(
      task, v1::PAUSE_GAVE_UP,
      absl::StrCat(task.record.failure().summary(), "; change the item, help with `platy say ", id,
                   " TEXT`, or `platy close ", id, " REASON`"));
  return true;
}

}  // namespace platy
