#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/scheduling/issue_notes.h"
#include "coordinator/rules/state.h"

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

absl::StatusOr<const TaskEntry*> RequireTask(const State& state, const std::string& id) {
  if (const TaskEntry* task = state.tasks.Find(id)) return task;
  return absl::DataLossError(absl::StrCat("the store has lost the task ", id));
}

absl::Status RestoreTasksAndRuns(State& state, std::vector<Row>& rows) {
  ASSIGN_OR_RETURN(auto tasks, Take<v1::Task>(rows, RowKind::kTask));
  for (v1::Task& task : tasks) {
    FillInOrigin(*task.mutable_spec());
    state.tasks.Restore(std::move(task));
  }
  ASSIGN_OR_RETURN(auto runs, Take<v1::Run>(rows, RowKind::kRun));
  for (v1::Run& run : runs) {
    RunEntry* active = state.runs.Restore(std::move(run));
    if (active == nullptr) continue;
    state.tasks.Rejoin(*active);
    state.queues.Of(active->settings().branch())
        .Welcome(*active, /*is_new=*/active->last_landed.empty());
  }
  return absl::OkStatus();
}

absl::Status RestoreAttempts(State& state, std::vector<Row>& rows) {
  ASSIGN_OR_RETURN(const auto attempts, Take<v1::Attempt>(rows, RowKind::kAttempt));
  for (const v1::Attempt& attempt : attempts) {
    ASSIGN_OR_RETURN(const TaskEntry* task, RequireTask(state, attempt.task_id()));
    state.attempts.Add(attempt);
    state.pool.Restore(attempt.lease());
    const bool wanted =
        task->handed_out() || (task->owner() != nullptr && task->owner()->running());
    if (task->record.cancelling() || task->record.interrupted() || task->record.outdated() ||
        !wanted) {
      state.pool.RequestStop(attempt.lease().token());
    }
  }
  return absl::OkStatus();
}

absl::Status RestoreLandings(State& state, std::vector<Row>& rows) {
  ASSIGN_OR_RETURN(const auto landings, Take<v1::Landing>(rows, RowKind::kLanding));
  std::map<std::string, std::vector<v1::Landing>> by_branch;
  for (const v1::Landing& landing : landings) {
    ASSIGN_OR_RETURN(const TaskEntry* task, RequireTask(state, landing.task_id()));
    if (task->record.outdated()) state.queues.NoteOutdated(task->id());
    by_branch[landing.branch()].push_back(landing);
  }
  for (const auto& [branch, of_branch] : by_branch) state.queues.Of(branch).Restore(of_branch);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<State>> State::Restore(std::string epoch, Loaded loaded, Now now) {
  auto state = std::make_unique<State>(std::move(epoch), loaded.last_event);
  state->ledger.set_now(now);
  std::vector<Row> rows = std::move(loaded.rows);
  RETURN_IF_ERROR(RestoreTasksAndRuns(*state, rows));
  RETURN_IF_ERROR(RestoreAttempts(*state, rows));
  RETURN_IF_ERROR(RestoreLandings(*state, rows));
  for (const Row& row : rows) {
    if (row.kind == RowKind::kDrain) state->pool.SetDraining(row.key, true);
  }
  RestoreIssueNotes(state->ledger, rows);
  RETURN_IF_ERROR(state->rate_limits.Restore(rows));
  RETURN_IF_ERROR(state->records.Restore(rows));
  ASSIGN_OR_RETURN(auto receipts, Take<v1::Receipt>(rows, RowKind::kReceipt));
  for (v1::Receipt& receipt : receipts) state->receipts.Restore(std::move(receipt));
  return state;
}

}  // namespace platy
