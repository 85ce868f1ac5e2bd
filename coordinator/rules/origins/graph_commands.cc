#include "coordinator/rules/origins/graph_commands.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/origins/handoff_commands.h"
#include "coordinator/rules/records/approvals.h"
#include "coordinator/rules/refusal.h"
#include "coordinator/rules/runs/run_commands.h"
#include "coordinator/rules/scheduling/steering.h"
#include "coordinator/rules/state.h"
#include "platy/v1/plato.pb.h"

namespace platy {

absl::StatusOr<std::string> GraphCommands::Start(const v1::Run& run, const ItemWork& work,
                                                 const v1::PlatoRecord& record) {
  ASSIGN_OR_RETURN(std::string run_id, RunCommands(state_).Start(run, {work}));
  state_.ledger.Put(
      {RowKind::kGraph, record.id(), record.id(), /*live=*/false, record.SerializeAsString()});
  for (Row& row : NameRowsOf(record)) state_.ledger.Put(std::move(row));
  state_.ledger.Log(
      "graph_created", run_id, record.id(), "",
      absl::StrCat(Count(work.tasks.size(), "task"), " for ", run.settings().branch()));
  return run_id;
}

absl::StatusOr<std::string> GraphCommands::EnsureRun(const std::string& graph_id,
                                                     const absl::StatusOr<v1::Run>& run) {
  ItemWork work = {graph_id};
  std::vector<std::pair<TaskEntry*, v1::Task>> ended;
  for (TaskEntry* task : state_.tasks.TasksOf(graph_id)) {
    if (const RunEntry* owner = task->owner()) {
      if (owner->running()) return "";
      return NotNow("its run is still saving its work; try again in a moment");
    }
    if (task->state() != v1::TASK_STATE_LANDED) work.tasks.push_back(task->spec());
    if (task->has_ended()) ended.emplace_back(task, task->record);
  }
  if (work.tasks.empty()) return NotNow("all its tasks have completed");
  RETURN_IF_ERROR(run.status());
  ASSIGN_OR_RETURN(std::string run_id, RunCommands(state_).Start(*run, {work}));
  // A new run would give these another go, which nobody has asked for.
  for (const auto& entry : ended)
    state_.tasks.Edit(*entry.first, [&](v1::Task& record) { record = entry.second; });
  return run_id;
}

absl::StatusOr<std::string> GraphCommands::Land(const v1::Run& run, const ItemWork& item,
                                                const v1::Work& work) {
  const std::string& id = item.item_id;
  const TaskEntry* task = state_.tasks.Find(id);
  if (task != nullptr && task->owner() != nullptr) return "";
  if (task == nullptr || !task->handed_out())
    RETURN_IF_ERROR(HandOut(state_, item, id, "`platy land`"));
  return HandoffCommands(state_).Integrate(run, item, id, work);
}

absl::Status GraphCommands::Resume(const std::string& task_id,
                                   const v1::RunSettings* fresh_settings) {
  const TaskEntry* task = state_.tasks.Find(task_id);
  if (task == nullptr || SteeringCommands(state_).Resume(task_id, fresh_settings).ok())
    return absl::OkStatus();
  if (task->state() == v1::TASK_STATE_HELD) return NotNow(task->record.reason());
  // Work that waits for a person's review goes on through their answer.
  if (MergeQueue* queue = state_.queues.Holding(task_id);
      task->state() == v1::TASK_STATE_BLOCKED && !queue->AwaitsPerson(task_id)) {
    queue->Unblock(task_id);
  }
  state_.tasks.Log("task_resumed", *task, "resumed");
  return absl::OkStatus();
}

absl::Status GraphCommands::Reject(const std::string& task_id, const std::string& approval_id,
                                   const std::string& reason) {
  RETURN_IF_ERROR(
      ApprovalCommands(state_).Respond(approval_id, /*approve=*/false, "user", reason).status());
  TaskEntry& task = *state_.tasks.Find(task_id);
  state_.tasks.Edit(task, [&](v1::Task& record) {
    record.clear_failure();
    record.mutable_failure()->set_kind(v1::FAILURE_KIND_REJECTED);
    record.mutable_failure()->set_summary(reason);
  });
  return task.state() == v1::TASK_STATE_FAILED ? absl::OkStatus()
                                               : SteeringCommands(state_).Cancel(task_id);
}

std::vector<Row> NameRowsOf(const v1::PlatoRecord& record) {
  std::vector<Row> rows;
  const auto add = [&](const std::string& key) {
    rows.push_back({RowKind::kGraphName, key, key, /*live=*/false, record.id()});
  };
  add(kNewestGraphKey);
  add(GraphNameKey(record.parent().task_id()));
  for (const v1::PlatoTask& task : record.tasks()) add(GraphNameKey(task.task_id()));
  return rows;
}

}  // namespace platy
