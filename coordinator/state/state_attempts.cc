// Starting attempts within the limits of their run.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "coordinator/state/budgets.h"
#include "coordinator/state/state.h"

namespace platy {

const v1::Attempt* State::FindAttempt(const std::string& token) const {
  const auto found = attempts_.find(token);
  return found == attempts_.end() ? nullptr : &found->second;
}

std::string State::WhyNoneCanStart(const RunEntry& run, const Needs& needs) const {
  if (IsSpent(run.settings().budget(), run.record.usage())) {
    return absl::StrCat("the run has spent its budget (",
                        DescribeSpent("run.", run.settings().budget(), run.record.usage()),
                        "); another `platy run` has a new one");
  }
  const auto& stopped = run.record.stopped_agents();
  if (const auto why =
          stopped.find(needs.agent.empty() ? run.settings().agent().name() : needs.agent);
      why != stopped.end()) {
    return "was not started: " + why->second;
  }
  if (needs.despite_branch || !HealthOf(run).is_broken()) return "";
  return absl::StrCat(
      "was not started: the branch ", run.settings().branch(), " is broken: by itself, ",
      HealthOf(run).cause().summary(),
      ". Repair the branch or platy.yaml, or name an item that repairs it: `platy run ID`");
}

int State::CountUnstartable(const RunEntry& run) const {
  size_t count = 0;
  for (const auto& [needs, ready] : run.ready) {
    if (!WhyNoneCanStart(run, needs).empty()) count += ready.size();
  }
  return static_cast<int>(count) + graph_.CountBehindHandoffs(run);
}

std::optional<v1::Budget> State::NextShare(const RunEntry& run) const {
  if (!HasLimit(run.settings().budget())) return v1::Budget();
  v1::Budget reserved;
  for (const auto& [token, attempt] : attempts_) {
    if (attempt.run_id() != run.id()) continue;
    reserved.set_usd(reserved.usd() + attempt.allowance().usd());
    reserved.set_tokens(reserved.tokens() + attempt.allowance().tokens());
  }
  const int free_slots =
      pool_.Capacity(run.id(), v1::JOB_KIND_ATTEMPT) - run.count[v1::TASK_STATE_RUNNING];
  // More items may join a run that was started for a few, as the dashboard's are.
  const bool may_grow = !run.record.attached() && !run.record.named_items().empty();
  // Work in the merge queue may come back, and frees those that depend on it when it lands.
  const int parts = may_grow
                        ? free_slots
                        : std::min(free_slots, run.startable + run.count[v1::TASK_STATE_MERGING]);
  return ShareOf(run.settings().budget(), run.record.usage(), reserved, std::max(parts, 1));
}

bool State::CanStart(const RunEntry& run, v1::JobKind kind, const Needs& needs) const {
  const v1::Agent* agent = FindAgent(run.settings(), needs.agent);
  return agent == nullptr ||
         (!rate_limits_.IsPaused(agent->kind()) && HealthOf(run).Wait().empty() &&
          WhyNoneCanStart(run, needs).empty() && pool_.HasFreeSlot(run.id(), kind, needs));
}

void State::StartAttempts(RunEntry& run) {
  if (!run.running()) return;
  while (!run.unapproved.empty()) AskToStart(**run.unapproved.begin());
  const auto can_meet = [&](const Needs& needs) {
    return CanStart(run, v1::JOB_KIND_ATTEMPT, needs);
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
  if (const std::string objection = ObjectionTo(settings, task.agent()); !objection.empty()) {
    return graph_.Pause(task, v1::PAUSE_AGENT, objection);
  }
  if (PauseIfStuck(task)) return;
  const v1::Usage& spent = task.record.usage();
  if (IsSpent(settings.task_budget(), spent)) {
    return graph_.Pause(
        task, v1::PAUSE_BUDGET,
        absl::StrCat("has spent its budget (",
                     DescribeSpent("run.task_", settings.task_budget(), spent), ")",
                     task.record.has_work() ? ", and its work is saved" : "",
                     "; raise that, or give it a new one with `platy retry ", task.id(), "`"));
  }
  BeginAttempt(
      task,
      pool_.Grant(run.id(), v1::JOB_KIND_ATTEMPT, task.id(), settings.lease_ms(), task.needs()),
      run.id(), FindAgent(settings, task.agent())->name(),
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

}  // namespace platy
