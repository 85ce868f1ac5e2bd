// Tasks that a host works in a worktree of its own. While one is handed out, no run starts it.
#include "absl/strings/str_cat.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "coordinator/state/state.h"

namespace platy {
namespace {

absl::Status IsBusy(const TaskEntry& task) {
  return absl::FailedPreconditionError(
      absl::StrCat(task.id(), " is ",
                   task.handed_out() && !task.in_flight() ? "handed out" : Spell(task.state()),
                   task.owner() == nullptr ? "" : " in " + task.owner()->id()));
}

}  // namespace

absl::Status State::HandOut(const ItemWork& item, const std::string& task_id,
                            const std::string& holder) {
  for (const TaskEntry* task : graph_.TasksOf(item.item_id)) {
    const bool in_a_run = task->owner() != nullptr && task->state() == v1::TASK_STATE_QUEUED;
    if (task->id() == task_id && (task->busy() || in_a_run)) return IsBusy(*task);
  }
  graph_.Enrol(item);
  graph_.Edit(*graph_.Find(task_id), [&](v1::Task& record) {
    record.set_holder(holder);
    record.set_state(v1::TASK_STATE_QUEUED);
  });
  return absl::OkStatus();
}

void State::TakeBack(const std::string& task_id, const v1::Work& work) {
  TaskEntry* task = graph_.Find(task_id);
  if (task == nullptr || !task->handed_out()) return;
  if (task->state() == v1::TASK_STATE_RUNNING) {
    // The worker-agent hears of it with its next heartbeat.
    LoseLease(task->record.lease(), "its assignment was ended");
  }
  if (MergeQueue* queue = QueueOf(task_id)) {
    if (queue->IsMoving(task_id)) return;
    queue->Withdraw(task_id);
  }
  graph_.Edit(*task, [&](v1::Task& record) {
    record.clear_holder();
    record.clear_reason();
    record.set_failures(0);
    record.set_state(v1::TASK_STATE_QUEUED);
    if (!work.commit().empty()) *record.mutable_work() = work;
  });
}

absl::StatusOr<v1::Lease> State::Attach(const std::string& task_id,
                                        const v1::RunSettings& settings) {
  TaskEntry* task = graph_.Find(task_id);
  if (task == nullptr || !task->handed_out()) {
    return absl::FailedPreconditionError(task_id + " is not handed out");
  }
  if (task->state() != v1::TASK_STATE_HELD) return IsBusy(*task);
  v1::Lease lease;
  lease.set_token(ledger_.NewToken());
  lease.set_kind(v1::JOB_KIND_ATTEMPT);
  lease.set_worker_id("the worker-agent of " + task_id);
  lease.set_task_id(task_id);
  lease.set_duration_ms(settings.lease_ms());
  pool_.Restore(lease);
  BeginAttempt(*task, lease, "", settings.agent().name());
  return lease;
}

absl::StatusOr<std::string> State::Integrate(v1::Run run, const ItemWork& item,
                                             const std::string& task_id, const v1::Work& work) {
  TaskEntry* task = graph_.Find(task_id);
  if (task == nullptr || !task->handed_out()) {
    return absl::FailedPreconditionError(task_id + " is not handed out");
  }
  MergeQueue* earlier = QueueOf(task_id);
  if (task->state() == v1::TASK_STATE_RUNNING ||
      (earlier != nullptr && earlier->IsMoving(task_id))) {
    return IsBusy(*task);
  }
  if (earlier != nullptr) earlier->Withdraw(task_id);
  graph_.SetState(*task, v1::TASK_STATE_QUEUED);
  // Whether this landing closes the item depends on the plan as it is now.
  graph_.Enrol(item);

  run.set_lands_only(true);
  run.add_item_ids(task_id);
  RunEntry& entry = OpenRun(std::move(run), "landing " + task_id);
  graph_.Rejoin(entry);
  graph_.Edit(*task, [&](v1::Task& record) {
    record.set_state(v1::TASK_STATE_MERGING);
    record.clear_reason();
    record.clear_failure();
    *record.mutable_work() = work;
  });
  Submit(*task, ledger_.NewToken(), work);
  return entry.id();
}

}  // namespace platy
