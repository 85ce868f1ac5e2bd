#include "coordinator/rules/scheduling/saved_work.h"

#include "coordinator/rules/refusal.h"
#include "coordinator/rules/state.h"

namespace platy {
namespace {

void ClearWork(v1::Task& task) {
  task.clear_work();
  task.clear_has_conversation();
}

}  // namespace

void SavedWorkCommands::Recall(const std::string& lease, const v1::Work& work,
                               const std::string& ref) {
  const LeaseEntry* entry = state_.pool.Find(lease);
  if (entry == nullptr) return;
  TaskEntry& task = *state_.tasks.Find(entry->lease.task_id());
  state_.tasks.Edit(task, [&](v1::Task& record) { *record.mutable_work() = work; });
  state_.tasks.Log("work_recovered", task, "goes on from " + ref);
}

absl::Status SavedWorkCommands::Adopt(const ItemWork& item, const std::string& task_id,
                                      const v1::Work& work, const std::string& ref) {
  state_.tasks.Enrol(item);
  TaskEntry& task = *state_.tasks.Find(task_id);
  if (task.busy() || task.record.attempts() > 0)
    return NotNow(task_id, " has been started meanwhile");
  state_.tasks.Edit(task, [&](v1::Task& record) {
    *record.mutable_work() = work;
    record.set_attempts(1);
  });
  state_.tasks.Log("work_recovered", task, "goes on from " + ref);
  return absl::OkStatus();
}

absl::Status SavedWorkCommands::Lose(const std::string& task_id, const std::string& commit) {
  TaskEntry* task = state_.tasks.Find(task_id);
  if (task == nullptr || task->record.work().commit() != commit) return absl::OkStatus();
  if (task->state() == v1::TASK_STATE_RUNNING || state_.queues.IsMoving(task_id))
    return NotNow(task_id, " is being worked; try again when that has ended");
  const bool was_queued = state_.queues.Holding(task_id) != nullptr;
  state_.queues.Withdraw(task_id);
  state_.tasks.Edit(*task, [&](v1::Task& record) {
    ClearWork(record);
    if (was_queued) record.set_state(v1::TASK_STATE_QUEUED);
  });
  state_.tasks.Log("work_lost", *task, "its saved work is not in the repository any more");
  return absl::OkStatus();
}

void SavedWorkCommands::Drop(const std::string& task_id) {
  TaskEntry& task = *state_.tasks.Find(task_id);
  const std::string commit = task.record.work().commit();
  state_.tasks.Edit(task, ClearWork);
  state_.tasks.Log("work_dropped", task, "dropped its saved work, " + commit);
}

}  // namespace platy
