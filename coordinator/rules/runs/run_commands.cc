#include "coordinator/rules/runs/run_commands.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "coordinator/rules/explain.h"
#include "coordinator/rules/jobs/reviews.h"
#include "coordinator/rules/merge_queue/clearance.h"
#include "coordinator/rules/scheduling/item_changes.h"
#include "coordinator/rules/scheduling/scheduler.h"
#include "coordinator/rules/scheduling/steering.h"
#include "coordinator/rules/state.h"

namespace platy {
namespace {

// Work that was left in a merge queue gets another look, or another attempt if it was meant for a
// different branch.
void TakeUpLandings(State& state, const v1::Run& run, const std::vector<ItemWork>& items) {
  FollowItems(state, nullptr, items, /*as_of=*/-1);
  state.queues.WithdrawOutdated();
  for (const ItemWork& item : items) {
    for (TaskEntry* task : state.tasks.TasksOf(item.item_id)) {
      MergeQueue* current = state.queues.Holding(task->id());
      if (current == nullptr || current->IsMoving(task->id())) continue;
      if (current == &state.queues.Of(run.settings().branch())) {
        // The reviewer gets new tries.
        if (task->runs.empty() && task->record.review().misses() > 0) {
          state.tasks.Edit(*task, [](v1::Task& record) { record.clear_review(); });
        }
        const bool still_asks = current->AwaitsPerson(task->id()) &&
                                ClearanceOf(run, task->record, current->LandingOf(task->id())) ==
                                    Clearance::kNeedsPerson;
        if (!still_asks) current->TakeUp(task->id(), UsesPullRequests(run));
      } else {
        current->Withdraw(task->id());
        state.tasks.SetState(*task, v1::TASK_STATE_QUEUED);
      }
    }
  }
}

}  // namespace

absl::StatusOr<std::string> RunCommands::Start(v1::Run run, std::vector<ItemWork> items,
                                               const BacklogReading& reading) {
  const std::string& branch = run.settings().branch();
  const auto is_obsolete = [&](const RunEntry& other) {
    return other.is_abandoned() && !other.expects_client;
  };
  std::set<std::string> superseded;
  for (const ItemWork& item : items) {
    for (const TaskEntry* task : state_.tasks.TasksOf(item.item_id)) {
      for (const RunEntry* other : task->runs) {
        if (is_obsolete(*other)) {
          superseded.insert(other->id());
        } else if (other->settings().branch() != branch) {
          return absl::FailedPreconditionError(absl::StrCat(
              item.item_id, " is being worked for the branch ", other->settings().branch(), " by ",
              other->id(), "; wait for that run, or end it with `platy stop`"));
        }
      }
    }
  }
  for (const std::string& id : superseded) {
    Stop(id, "a newer run took its items over");
    EndRun(state_, *state_.runs.FindActive(id));
  }

  TakeUpLandings(state_, run, items);
  for (const ItemWork& item : items) run.add_item_ids(item.item_id);
  const std::string doing = absl::StrCat("working ", Count(items.size(), "item"), " for ", branch,
                                         " with ", run.settings().agent().name());
  RunEntry& entry = OpenRun(state_, std::move(run), doing);
  entry.planned_from = reading.files;
  state_.tasks.Adopt(entry, std::move(items), /*renew=*/true);
  return entry.id();
}

void RunCommands::Widen(const std::string& run_id, const Strings& named,
                        std::vector<ItemWork> items) {
  RunEntry& run = *state_.runs.FindActive(run_id);
  const std::set<std::string> known(run.record.item_ids().begin(), run.record.item_ids().end());
  for (const ItemWork& item : items) {
    if (known.count(item.item_id) == 0) run.record.add_item_ids(item.item_id);
  }
  for (const std::string& id : named) {
    if (known.count(id) == 0 && run.named.insert(id).second) run.record.add_named_items(id);
  }
  state_.ledger.Put(run.record);
  TakeUpLandings(state_, run.record, items);
  state_.tasks.Adopt(run, std::move(items), /*renew=*/true);
  // Which of its tasks are on the critical path has to be worked out again.
  run.planned_from.clear();
  for (const std::string& id : named) {
    for (const TaskEntry* task : state_.tasks.TasksOf(id)) {
      if (task->has_ended())
        SteeringCommands(state_).Retry(task->id(), /*fresh=*/false).IgnoreError();
    }
  }
}

void RunCommands::Update(const std::string& run_id, const std::vector<ItemWork>& items,
                         const BacklogReading& reading) {
  RunEntry* run = state_.runs.FindActive(run_id);
  if (run == nullptr || run->reading_applied > reading.number) return;
  run->reading_applied = reading.number;
  run->planned_from = reading.files;
  run->planned_tips = reading.tips;
  if (!run->running() || run->origin == v1::ORIGIN_GRAPH) return;
  FollowItems(state_, run, items, reading.as_of);
  state_.queues.WithdrawOutdated();
  if (run->record.lands_only()) return;
  const std::set<std::string> known(run->record.item_ids().begin(), run->record.item_ids().end());
  for (const ItemWork& item : items) {
    if (known.count(item.item_id) == 0) run->record.add_item_ids(item.item_id);
  }
  if (run->record.item_ids_size() != static_cast<int>(known.size())) state_.ledger.Put(run->record);
  state_.tasks.Adopt(*run, items, /*renew=*/false);
}

void RunCommands::NoteTip(const std::string& run_id, const std::string& known_tip,
                          const std::string& tip) {
  const RunEntry* run = state_.runs.FindActive(run_id);
  if (run == nullptr || known_tip.empty()) return;
  BranchHealth& health = state_.queues.Of(run->settings().branch()).HealthOf(*run);
  if (health.tip() == known_tip) health.NoteTip(tip);
}

absl::StatusOr<std::string> RunCommands::LandCommit(v1::Run run, const v1::TaskSpec& spec,
                                                    const v1::Work& work) {
  if (const TaskEntry* earlier = state_.tasks.Find(spec.id());
      earlier != nullptr && (earlier->owner() != nullptr || earlier->busy())) {
    return absl::FailedPreconditionError(spec.title() + " is in the merge queue already");
  }
  state_.tasks.Enrol({spec.item_id(), "", {spec}});
  TaskEntry& task = *state_.tasks.Find(spec.id());
  run.set_lands_only(true);
  run.add_item_ids(spec.id());
  RunEntry& entry = OpenRun(state_, std::move(run), "landing " + spec.title());
  state_.tasks.Rejoin(entry);
  state_.tasks.SetState(task, v1::TASK_STATE_MERGING);
  state_.queues.Submit(task, state_.ledger.NewToken(), work);
  return entry.id();
}

void RunCommands::Stop(const std::string& run_id, const std::string& reason) {
  RunEntry* run = state_.runs.FindActive(run_id);
  if (run == nullptr || !run->running()) return;
  run->record.set_state(v1::RUN_STATE_STOPPING);
  run->record.set_stop_reason(reason);
  state_.ledger.Put(run->record);
  state_.ledger.Log("run_stopping", run_id, "", "", "stopping: " + reason);
  for (const auto& [token, attempt] : state_.attempts.all()) {
    const TaskEntry& task = *state_.tasks.Find(attempt.task_id());
    if (task.owner() == run && !task.handed_out()) state_.pool.RequestStop(token);
  }
  state_.queues.Of(run->settings().branch()).Suspend(*run);
}

void RunCommands::WatcherCame(const std::string& run_id) {
  RunEntry* run = state_.runs.FindActive(run_id);
  if (run != nullptr && run->record.attached()) state_.runs.ChangeClients(*run, 1);
}

void RunCommands::WatcherLeft(const std::string& run_id, bool may_return) {
  RunEntry* run = state_.runs.FindActive(run_id);
  if (run == nullptr || !run->record.attached()) return;
  state_.runs.ChangeClients(*run, -1);
  if (!may_return) run->abandon_at_ms = state_.ledger.now().steady_ms;
}

RunEntry& OpenRun(State& state, v1::Run run, const std::string& doing) {
  RunEntry& entry = state.runs.Open(std::move(run));
  state.queues.Of(entry.settings().branch()).Welcome(entry, /*is_new=*/true);
  state.ledger.Put(entry.record);
  state.ledger.Log("run_started", entry.id(), "", "", doing);
  return entry;
}

bool IsOver(const State& state, const RunEntry& run) {
  if (!run.running()) {
    return !state.queues.Of(run.settings().branch()).IsMovingFor(run) &&
           std::none_of(state.attempts.all().begin(), state.attempts.all().end(),
                        [&](const auto& pair) { return pair.second.run_id() == run.id(); });
  }
  const int stuck = CountUnstartable(state, run);
  const int moving =
      run.startable - stuck + run.count[v1::TASK_STATE_RUNNING] + run.count[v1::TASK_STATE_MERGING];
  const int for_a_person =
      stuck + run.count[v1::TASK_STATE_HELD] + run.count[v1::TASK_STATE_BLOCKED];
  return moving == 0 && !(run.record.wait() && for_a_person > 0) &&
         !state.queues.Of(run.settings().branch()).WaitsForRemote(run) &&
         !state.queues.HealthOf(run).owes_verdict();
}

void EndRun(State& state, RunEntry& run) {
  DropReviews(state, &run);
  run.record.set_state(run.running() ? v1::RUN_STATE_FINISHED : v1::RUN_STATE_STOPPED);
  *run.record.mutable_report() = ReportOn(state, run);
  state.ledger.Log("run_ended", run.id(), "", "", Summarize(run.record.report()));
  MergeQueue& own_queue = state.queues.Of(run.settings().branch());
  own_queue.TakeLeave(run);
  // No later run would take up a commit that was asked for by a command.
  if (TaskEntry* task =
          run.record.lands_only() ? state.tasks.Find(run.record.item_ids(0)) : nullptr;
      task != nullptr && !task->has_agent() && own_queue.Has(task->id()) &&
      !own_queue.IsMoving(task->id())) {
    own_queue.Withdraw(task->id());
    state.tasks.SetState(*task, v1::TASK_STATE_CANCELLED);
  }

  state.tasks.Leave(run);
  state.pool.Dismiss(run.id());

  state.runs.Retire(run);
}

}  // namespace platy
