// Restoring the state, the passing of time, and what people ask for. Runs are in state_runs.cc,
// workers and their jobs in state_jobs.cc, the choice and cost of attempts in
// state_attempts.cc, reviews in state_reviews.cc, edits to items in state_items.cc, and talk with
// agents in state_steering.cc.
#include "coordinator/state/state.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "coordinator/state/issue_notes.h"

namespace platy {
namespace {

template <typename Record>
absl::StatusOr<std::vector<Record>> Take(std::vector<Row>& rows, RowKind kind) {
  std::vector<Record> records;
  for (Row& row : rows) {
    if (row.kind != kind) continue;
    if (!records.emplace_back().ParseFromString(std::exchange(row.value, ""))) {
      return DamagedRow(row);
    }
  }
  return records;
}

bool EndsWithRetry(v1::Pause pause) {
  return pause == v1::PAUSE_BUDGET || pause == v1::PAUSE_QUESTION || pause == v1::PAUSE_GAVE_UP ||
         pause == v1::PAUSE_REOPENED;
}

}  // namespace

State::State(std::string epoch, int64_t last_event) : ledger_(std::move(epoch), last_event) {}

absl::StatusOr<std::unique_ptr<State>> State::Restore(std::string epoch, Loaded loaded, Now now) {
  std::unique_ptr<State> state(new State(std::move(epoch), loaded.last_event));
  state->ledger_.set_now(now);
  RETURN_IF_ERROR(state->Load(std::move(loaded.rows)));
  return state;
}

absl::Status State::Load(std::vector<Row> rows) {
  ASSIGN_OR_RETURN(auto tasks, Take<v1::Task>(rows, RowKind::kTask));
  for (v1::Task& task : tasks) graph_.Restore(std::move(task));

  ASSIGN_OR_RETURN(auto runs, Take<v1::Run>(rows, RowKind::kRun));
  for (v1::Run& run : runs) {
    if (int64_t number = 0; absl::SimpleAtoi(absl::StripPrefix(run.id(), "run-"), &number)) {
      last_run_number_ = std::max(last_run_number_, number);
    }
    if (run.has_report()) {
      ended_runs_.push_back(std::move(run));
    } else {
      RunEntry& entry = Activate(std::move(run));
      graph_.Rejoin(entry);
      queue(entry.settings().branch()).Welcome(entry, /*is_new=*/entry.last_landed.empty());
    }
  }

  const auto require_task = [&](const std::string& id) {
    return graph_.Find(id) != nullptr
               ? absl::OkStatus()
               : absl::DataLossError(absl::StrCat("the store has lost the task ", id));
  };
  ASSIGN_OR_RETURN(const auto attempts, Take<v1::Attempt>(rows, RowKind::kAttempt));
  for (const v1::Attempt& attempt : attempts) {
    RETURN_IF_ERROR(require_task(attempt.task_id()));
    attempts_[attempt.lease().token()] = attempt;
    pool_.Restore(attempt.lease());
    const TaskEntry& task = *graph_.Find(attempt.task_id());
    if (attempt.lease().kind() == v1::JOB_KIND_REVIEW)
      reviews_[task.id()] = attempt.lease().token();
    const bool wanted = task.handed_out() || (task.owner() != nullptr && task.owner()->running());
    if (task.record.cancelling() || task.record.interrupted() || task.record.outdated() ||
        !wanted) {
      pool_.RequestStop(attempt.lease().token());
    }
  }

  ASSIGN_OR_RETURN(const auto landings, Take<v1::Landing>(rows, RowKind::kLanding));
  std::map<std::string, std::vector<v1::Landing>> by_branch;
  for (const v1::Landing& landing : landings) {
    RETURN_IF_ERROR(require_task(landing.task_id()));
    if (graph_.Find(landing.task_id())->record.outdated()) outdated_.insert(landing.task_id());
    by_branch[landing.branch()].push_back(landing);
  }
  for (const auto& [branch, of_branch] : by_branch) queue(branch).Restore(of_branch);

  for (const Row& row : rows) {
    if (row.kind == RowKind::kDrain) pool_.SetDraining(row.key, true);
  }
  RestoreIssueNotes(ledger_, rows);
  RETURN_IF_ERROR(rate_limits_.Restore(rows));
  RETURN_IF_ERROR(records_.Restore(rows));
  ASSIGN_OR_RETURN(auto receipts, Take<v1::Receipt>(rows, RowKind::kReceipt));
  for (v1::Receipt& receipt : receipts) receipts_.Restore(std::move(receipt));
  return absl::OkStatus();
}

void State::Begin(Now now) {
  ledger_.set_now(now);
  records_.Expire();
  while (const LeaseEntry* expired = pool_.Expired()) {
    const v1::Lease lease = expired->lease;
    const std::string name = pool_.NameOf(lease.worker_id());
    // A worker that has gone quiet gets no more work until it calls again.
    if (const auto session = pool_.SessionOf(lease.worker_id())) Leave(*session);
    LoseLease(lease.token(), absl::StrCat("the lease expired: no heartbeat from ", name));
  }
  for (const auto& run : active_runs_) {
    if (IsAbandoned(*run) && now.steady_ms >= run->abandon_at_ms) {
      StopRun(run->id(), run->record.attached() ? "the command that started it is gone"
                                                : "its worker is gone");
    }
  }
}

void State::Settle() {
  // An ended run hands its tasks to the next, which may then have work.
  for (bool again = true; again;) {
    WithdrawOutdated();
    for (auto& [branch, queue] : queues_) queue.Advance();
    DropReviews();
    for (const auto& run : active_runs_) {
      StartReviews(*run);
      StartAttempts(*run);
    }
    const auto over = std::find_if(active_runs_.begin(), active_runs_.end(),
                                   [&](const auto& run) { return IsOver(*run); });
    again = over != active_runs_.end();
    if (again) EndRun(**over);
  }
}

std::optional<int64_t> State::NextDeadline() const {
  std::optional<int64_t> next = pool_.NextDeadline();
  const auto consider = [&](std::optional<int64_t> deadline) {
    if (deadline && (!next || *deadline < *next)) next = deadline;
  };
  consider(rate_limits_.NextDeadline());
  for (const auto& [branch, queue] : queues_) consider(queue.NextDeadline());
  for (const auto& run : active_runs_) {
    if (run->running() && IsAbandoned(*run)) consider(run->abandon_at_ms);
  }
  return next;
}

absl::Status State::Retry(const std::string& id, bool fresh) {
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(id));
  const v1::TaskState state = tasks.front()->state();
  std::erase_if(tasks, [&](const TaskEntry* task) {
    if (!task->has_agent()) return true;
    return !task->has_ended() && task->state() != v1::TASK_STATE_BLOCKED &&
           !EndsWithRetry(task->record.pause()) &&
           !(task->startable() && task->owner() != nullptr &&
             !WhyNoneCanStart(*task->owner(), task->needs()).empty()) &&
           !(fresh && task->state() == v1::TASK_STATE_QUEUED);
  });
  if (tasks.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        id, " is ", Spell(state), ", so there is nothing to retry; see `platy why ", id, "`"));
  }
  for (TaskEntry* task : tasks) {
    if (MergeQueue* queue = QueueOf(task->id())) queue->Withdraw(task->id());
    if (RunEntry* run = task->owner(); run != nullptr && !run->record.stopped_agents().empty()) {
      run->record.clear_stopped_agents();
      streaks_.erase(run->id());
      ledger_.Put(run->record);
    }
    const bool held = task->has_ended() && !task->record.reason().empty();
    graph_.Edit(*task, [&](v1::Task& record) {
      record.set_state(held ? v1::TASK_STATE_HELD : v1::TASK_STATE_QUEUED);
      task->retried = true;
      record.set_failures(0);
      record.clear_races_lost();
      record.clear_usage();
      record.clear_question();
      record.clear_given_up_by();
      record.clear_escalated_agent();
      if (!held) record.clear_reason();
      if (!fresh) return;
      record.clear_work();
      record.clear_failure();
      record.clear_lease();
      record.clear_has_conversation();
    });
    graph_.Log("task_requeued", *task, fresh ? "queued again, from scratch" : "queued again");
  }
  return absl::OkStatus();
}

absl::Status State::Cancel(const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(id));
  std::string obstacle;
  std::erase_if(tasks, [&](const TaskEntry* task) {
    const MergeQueue* queue = QueueOf(task->id());
    const bool moving = queue != nullptr && queue->IsMoving(task->id());
    obstacle = moving ? "landing at this moment" : Spell(task->state());
    return moving || task->state() == v1::TASK_STATE_LANDED || task->has_ended();
  });
  if (tasks.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat(id, " is ", obstacle, ", so there is nothing to cancel"));
  }
  for (TaskEntry* task : tasks) {
    if (task->state() == v1::TASK_STATE_RUNNING) {
      graph_.Edit(*task, [](v1::Task& record) { record.set_cancelling(true); });
      pool_.RequestStop(task->record.lease());
      continue;
    }
    if (MergeQueue* queue = QueueOf(task->id())) queue->Withdraw(task->id());
    const bool held_by_files = task->state() == v1::TASK_STATE_HELD && !task->handed_out() &&
                               task->record.pause() == v1::PAUSE_UNSPECIFIED;
    graph_.SetState(*task, v1::TASK_STATE_CANCELLED, held_by_files ? task->record.reason() : "");
    graph_.Log("task_cancelled", *task, "cancelled");
  }
  return absl::OkStatus();
}

MergeQueue& State::queue(const std::string& branch) {
  return queues_.try_emplace(branch, ledger_, graph_, pool_).first->second;
}

MergeQueue* State::QueueOf(const std::string& task_id) {
  for (auto& [branch, queue] : queues_) {
    if (queue.Has(task_id)) return &queue;
  }
  return nullptr;
}

std::optional<MergeQueue::Verification> State::FindVerification(const std::string& token) const {
  for (const auto& [branch, queue] : queues_) {
    if (const auto found = queue.VerificationUnder(token)) return found;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<TaskEntry*>> State::TasksNamed(const std::string& id) {
  std::vector<TaskEntry*> tasks = graph_.TasksOf(id);
  if (!tasks.empty()) return tasks;
  return absl::FailedPreconditionError(
      absl::StrCat(id, " has no unfinished work; see `platy why ", id, "`"));
}

}  // namespace platy
