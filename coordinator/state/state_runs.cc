// The life of a run.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "coordinator/state/clearance.h"
#include "coordinator/state/explain.h"
#include "coordinator/state/state.h"

namespace platy {
namespace {

// How many ended runs can still be asked for their report.
constexpr size_t kEndedRunsKept = 8;
// A run's client may need longer than a short lease to start, or to find a restarted coordinator.
constexpr int64_t kLeastClientGraceMs = 10'000;

}  // namespace

absl::StatusOr<std::string> State::StartRun(v1::Run run, std::vector<ItemWork> items) {
  const std::string& branch = run.settings().branch();
  const auto is_obsolete = [&](const RunEntry& other) {
    return IsAbandoned(other) && !other.expects_client;
  };
  std::set<std::string> superseded;
  for (const ItemWork& item : items) {
    for (const TaskEntry* task : graph_.TasksOf(item.item_id)) {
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
    StopRun(id, "a newer run took its items over");
    EndRun(*FindActiveRun(id));
  }

  TakeUpLandings(run, items);
  for (const ItemWork& item : items) run.add_item_ids(item.item_id);
  const std::string doing = absl::StrCat("working ", Count(items.size(), "item"), " for ", branch,
                                         " with ", run.settings().agent().name());
  RunEntry& entry = OpenRun(std::move(run), doing);
  graph_.Adopt(entry, std::move(items), /*renew=*/true);
  return entry.id();
}

void State::TakeUpLandings(const v1::Run& run, const std::vector<ItemWork>& items) {
  FollowItems(nullptr, items, /*as_of=*/-1);
  WithdrawOutdated();
  for (const ItemWork& item : items) {
    for (TaskEntry* task : graph_.TasksOf(item.item_id)) {
      MergeQueue* current = QueueOf(task->id());
      if (current == nullptr || current->IsMoving(task->id())) continue;
      if (current == &queue(run.settings().branch())) {
        // The reviewer gets new tries.
        if (task->runs.empty() && task->record.review().misses() > 0) {
          graph_.Edit(*task, [](v1::Task& record) { record.clear_review(); });
        }
        const bool still_asks = current->AwaitsPerson(task->id()) &&
                                ClearanceOf(run, task->record, current->LandingOf(task->id())) ==
                                    Clearance::kNeedsPerson;
        if (!still_asks) current->TakeUp(task->id(), UsesPullRequests(run));
      } else {
        current->Withdraw(task->id());
        graph_.SetState(*task, v1::TASK_STATE_QUEUED);
      }
    }
  }
}

const RunEntry* State::FindRunLike(const v1::Run& run) const {
  const auto key = [](const v1::Run& each) {
    const v1::RunSettings& settings = each.settings();
    return std::tuple(settings.branch(), settings.agent().SerializeAsString(),
                      absl::StrJoin(settings.verify(), "\n"), each.pull_requests());
  };
  for (auto other = active_runs_.rbegin(); other != active_runs_.rend(); ++other) {
    const RunEntry& entry = **other;
    const bool lives = entry.running() && (!IsAbandoned(entry) || entry.expects_client);
    if (lives && !entry.record.base_commit().empty() && key(entry.record) == key(run))
      return &entry;
  }
  return nullptr;
}

void State::AddToRun(const std::string& run_id, const Strings& named, std::vector<ItemWork> items) {
  RunEntry& run = *FindActiveRun(run_id);
  const std::set<std::string> known(run.record.item_ids().begin(), run.record.item_ids().end());
  for (const ItemWork& item : items) {
    if (known.count(item.item_id) == 0) run.record.add_item_ids(item.item_id);
  }
  for (const std::string& id : named) {
    if (known.count(id) == 0 && run.named.insert(id).second) run.record.add_named_items(id);
  }
  ledger_.Put(run.record);
  TakeUpLandings(run.record, items);
  graph_.Adopt(run, std::move(items), /*renew=*/true);
  // Which of its tasks are on the critical path has to be worked out again.
  run.planned_from.clear();
  for (const std::string& id : named) {
    for (const TaskEntry* task : graph_.TasksOf(id)) {
      if (task->has_ended()) Retry(task->id(), /*fresh=*/false).IgnoreError();
    }
  }
}

RunEntry& State::OpenRun(v1::Run run, const std::string& doing) {
  run.set_id(absl::StrCat("run-", ++last_run_number_));
  run.set_state(v1::RUN_STATE_RUNNING);
  run.set_started_at(ledger_.now().wall_ms);
  RunEntry& entry = Activate(std::move(run));
  entry.expects_client = true;
  queue(entry.settings().branch()).Welcome(entry, /*is_new=*/true);
  ledger_.Put(entry.record);
  ledger_.Log("run_started", entry.id(), "", "", doing);
  return entry;
}

void State::UpdateRun(const std::string& run_id, const std::vector<ItemWork>& items,
                      int64_t as_of) {
  RunEntry* run = FindActiveRun(run_id);
  if (run == nullptr || !run->running() || run->record.lands_only()) return;
  const std::set<std::string> known(run->record.item_ids().begin(), run->record.item_ids().end());
  for (const ItemWork& item : items) {
    if (known.count(item.item_id) == 0) run->record.add_item_ids(item.item_id);
  }
  if (run->record.item_ids_size() != static_cast<int>(known.size())) ledger_.Put(run->record);
  FollowItems(run, items, as_of);
  WithdrawOutdated();
  graph_.Adopt(*run, items, /*renew=*/false);
}

absl::StatusOr<std::string> State::LandCommit(v1::Run run, const v1::TaskSpec& spec,
                                              const v1::Work& work) {
  if (const TaskEntry* earlier = graph_.Find(spec.id());
      earlier != nullptr && (earlier->owner() != nullptr || earlier->busy())) {
    return absl::FailedPreconditionError(spec.title() + " is in the merge queue already");
  }
  graph_.Enrol({spec.item_id(), "", {spec}});
  TaskEntry& task = *graph_.Find(spec.id());
  run.set_lands_only(true);
  run.add_item_ids(spec.id());
  RunEntry& entry = OpenRun(std::move(run), "landing " + spec.title());
  graph_.Rejoin(entry);
  graph_.SetState(task, v1::TASK_STATE_MERGING);
  Submit(task, ledger_.NewToken(), work);
  return entry.id();
}

void State::StopRun(const std::string& run_id, const std::string& reason) {
  RunEntry* run = FindActiveRun(run_id);
  if (run == nullptr || !run->running()) return;
  run->record.set_state(v1::RUN_STATE_STOPPING);
  run->record.set_stop_reason(reason);
  ledger_.Put(run->record);
  ledger_.Log("run_stopping", run_id, "", "", "stopping: " + reason);
  for (const auto& [token, attempt] : attempts_) {
    const TaskEntry& task = *graph_.Find(attempt.task_id());
    if (task.owner() == run && !task.handed_out()) pool_.RequestStop(token);
  }
  queue(run->settings().branch()).Suspend(*run);
}

void State::WatcherCame(const std::string& run_id) {
  RunEntry* run = FindActiveRun(run_id);
  if (run != nullptr && run->record.attached()) ChangeClients(*run, 1);
}

void State::WatcherLeft(const std::string& run_id, bool may_return) {
  RunEntry* run = FindActiveRun(run_id);
  if (run == nullptr || !run->record.attached()) return;
  ChangeClients(*run, -1);
  if (!may_return) run->abandon_at_ms = ledger_.now().steady_ms;
}

RunEntry* State::FindActiveRun(const std::string& run_id) const {
  for (const auto& run : active_runs_) {
    if (run->id() == run_id) return run.get();
  }
  return nullptr;
}

const v1::Run* State::FindRun(const std::string& run_id) const {
  const std::string id = run_id.empty() ? absl::StrCat("run-", last_run_number_) : run_id;
  if (const RunEntry* run = FindActiveRun(id)) return &run->record;
  for (const v1::Run& run : ended_runs_) {
    if (run.id() == id) return &run;
  }
  return nullptr;
}

RunEntry& State::Activate(v1::Run run) {
  RunEntry& entry = *active_runs_.emplace_back(std::make_unique<RunEntry>());
  entry.record = std::move(run);
  entry.named = {entry.record.named_items().begin(), entry.record.named_items().end()};
  ChangeClients(entry, 0);
  return entry;
}

bool State::IsAbandoned(const RunEntry& run) const {
  return run.clients == 0 && (run.record.attached() || run.settings().workers() > 0);
}

void State::ChangeClients(RunEntry& run, int change) {
  run.clients += change;
  run.expects_client = false;
  run.abandon_at_ms =
      ledger_.now().steady_ms + std::max(run.settings().lease_ms(), kLeastClientGraceMs);
}

bool State::IsOver(const RunEntry& run) {
  if (!run.running()) {
    return !queue(run.settings().branch()).IsMovingFor(run) &&
           std::none_of(attempts_.begin(), attempts_.end(),
                        [&](const auto& pair) { return pair.second.run_id() == run.id(); });
  }
  const int stuck = CountUnstartable(run);
  const int moving =
      run.startable - stuck + run.count[v1::TASK_STATE_RUNNING] + run.count[v1::TASK_STATE_MERGING];
  const int for_a_person =
      stuck + run.count[v1::TASK_STATE_HELD] + run.count[v1::TASK_STATE_BLOCKED];
  return moving == 0 && !(run.record.wait() && for_a_person > 0) &&
         !queue(run.settings().branch()).WaitsForRemote(run) && !HealthOf(run).owes_verdict();
}

void State::EndRun(RunEntry& run) {
  DropReviews(&run);
  run.record.set_state(run.running() ? v1::RUN_STATE_FINISHED : v1::RUN_STATE_STOPPED);
  *run.record.mutable_report() = ReportOn(*this, run);
  ledger_.Log("run_ended", run.id(), "", "", Summarize(run.record.report()));
  MergeQueue& own_queue = queue(run.settings().branch());
  own_queue.TakeLeave(run);
  // No later run would take up a commit that was asked for by a command.
  if (TaskEntry* task = run.record.lands_only() ? graph_.Find(run.record.item_ids(0)) : nullptr;
      task != nullptr && !task->has_agent() && own_queue.Has(task->id()) &&
      !own_queue.IsMoving(task->id())) {
    own_queue.Withdraw(task->id());
    graph_.SetState(*task, v1::TASK_STATE_CANCELLED);
  }
  streaks_.erase(run.id());
  graph_.Leave(run);
  pool_.Dismiss(run.id());

  run.record.clear_item_ids();
  run.record.clear_named_items();
  run.record.clear_flaky();
  ledger_.Put(run.record);
  ended_runs_.push_back(std::move(run.record));
  if (ended_runs_.size() > kEndedRunsKept) {
    // The newest run always stays live, because its number is where counting goes on.
    const bool newest = ended_runs_.front().id() == absl::StrCat("run-", last_run_number_);
    const auto oldest = ended_runs_.begin() + (newest ? 1 : 0);
    ledger_.Put(*oldest, /*live=*/false);
    ended_runs_.erase(oldest);
  }
  std::erase_if(active_runs_, [&](const auto& entry) { return entry.get() == &run; });
}

}  // namespace platy
