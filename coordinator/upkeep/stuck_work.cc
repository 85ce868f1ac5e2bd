#include "coordinator/rules/explain.h"
#include "coordinator/rules/records/approvals.h"
#include "coordinator/upkeep/examinations.h"
#include "coordinator/upkeep/snapshots.h"

namespace platy::upkeep {
namespace {

constexpr int64_t kQuietHandoffMs = int64_t{24} * 3600 * 1000;

bool NeedsPerson(const State& state, const TaskEntry& task) {
  return task.state() == v1::TASK_STATE_BLOCKED || task.state() == v1::TASK_STATE_FAILED ||
         task.record.pause() != v1::PAUSE_UNSPECIFIED || !QuestionsOf(state, task).empty() ||
         (task.state() == v1::TASK_STATE_MERGING && task.owner() == nullptr);
}

std::optional<Defect> ExamineTask(ToolCall& call, const State& state, const TaskEntry& task) {
  const std::string& id = task.id();
  const BacklogItem* item = call.view().backlog->Find(task.spec().item_id());
  if (item != nullptr && item->closed()) {
    if (!task.handed_out() || task.in_flight()) return std::nullopt;
    return Defect{
        absl::StrCat(item->id(), " is closed, but ", id, " is still handed out to ",
                     OneLine(task.record.holder())),
        "takes it back, and saves its worktree", [&call, id]() -> absl::StatusOr<std::string> {
          RETURN_IF_ERROR(
              call.engine().Apply([&](Rules& rules) { return rules.steering.Cancel(id); }));
          return "took it back";
        }};
  }
  const std::string why = absl::StrCat("`platy why ", id, "` says more.");
  if (NeedsPerson(state, task)) return Defect{absl::StrCat(id, ": ", ReasonFor(state, task)), why};
  const v1::Handoff* handoff = state.records.handoffs().Find(id);
  if (!task.handed_out() || task.in_flight() || handoff == nullptr) return std::nullopt;
  const int64_t quiet_ms = state.ledger.now().wall_ms - handoff->task().updated_at();
  if (quiet_ms < kQuietHandoffMs) return std::nullopt;
  return Defect{absl::StrCat(id, " is handed out to ", OneLine(task.record.holder()),
                             ", who has been quiet for ", FormatMillis(quiet_ms)),
                absl::StrCat("`platy cancel ", id, "` takes it back.")};
}

}  // namespace

absl::StatusOr<Defects> FindStuckWork(ToolCall& call) {
  ASSIGN_OR_RETURN(const std::vector<v1::Task> tasks, LiveTasks(call.services().store));
  call.Refresh();
  Defects found;
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const RunEntry& run : state.runs.active()) {
      const std::string awaited = ProgressOf(state, run).waiting_for();
      if (!awaited.empty()) found.push_back({absl::StrCat(run.id(), " waits for ", awaited)});
    }
    for (const v1::Task& stored : tasks) {
      const TaskEntry* task = state.tasks.Find(stored.spec().id());
      if (task == nullptr) continue;
      if (auto defect = ExamineTask(call, state, *task)) found.push_back(*std::move(defect));
    }
  }));
  return found;
}

}  // namespace platy::upkeep
