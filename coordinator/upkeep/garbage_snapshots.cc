#include "coordinator/backlog/item_file.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/landing/work_archive.h"
#include "coordinator/upkeep/garbage.h"
#include "coordinator/upkeep/snapshots.h"

namespace platy::upkeep {
namespace {

// A branch that was reset or deleted since has lost the work, and the snapshot is its only copy.
bool IsStillOnBranch(ToolCall& call, const v1::Landing& landing) {
  Project& project = call.services().project;
  const std::string tip = call.view().tip.value_or("");
  const BacklogItem* item = call.view().backlog->Find(ItemOfTask(landing.task_id()));
  // This spares a walk through history for each of thousands.
  if (item != nullptr && item->closed_by == landing.candidate()) return true;
  const auto contains = [&](const git::Repository& repository) -> absl::StatusOr<bool> {
    return repository.Contains(repository.Tip(landing.branch()).value_or(tip),
                               landing.candidate()) ||
           repository.Contains(tip, landing.candidate());
  };
  return project.WithRepository(contains).value_or(false);
}

// The commit that landed the task or closed its item, or "".
std::string ClosingOf(ToolCall& call, const std::string& task_id) {
  const BacklogItem* item = call.view().backlog->Find(ItemOfTask(task_id));
  if (item == nullptr) return "";
  const auto task = item->landed_tasks.find(task_id);
  return task != item->landed_tasks.end() ? task->second : item->closed_by;
}

// Without a record, the snapshot's files are compared with the commit that closed its task.
bool MatchesWhatLanded(ToolCall& call, const Snapshot& snapshot) {
  const std::string closing = ClosingOf(call, snapshot.task_id);
  if (closing.empty()) return false;
  const absl::StatusOr<v1::Work> work = AsWork(call, snapshot.commit);
  if (!work.ok()) return false;
  // If it changes no file, all its work is in its agent's commits.
  if (snapshot.has_agent_commits && IsContainedIn(call, *work, work->base())) return false;
  return IsContainedIn(call, *work, closing);
}

bool IsSpent(ToolCall& call, const Fates& fates, const Snapshot& snapshot) {
  if (fates.superseded.count(snapshot.commit) != 0) {
    return !snapshot.has_agent_commits || fates.landed_tasks.count(snapshot.task_id) != 0 ||
           !ClosingOf(call, snapshot.task_id).empty();
  }
  const auto landing = fates.landed.find(snapshot.commit);
  return (landing != fates.landed.end() && IsStillOnBranch(call, landing->second)) ||
         MatchesWhatLanded(call, snapshot);
}

void Name(const Snapshot& snapshot, Collected::Unlanded& entry) {
  entry.set_name(CleanUtf8(snapshot.ref));
  entry.set_commit(snapshot.commit);
}

}  // namespace

absl::StatusOr<std::set<std::string>> CollectSnapshots(ToolCall& call, const Policy& policy,
                                                       Collected& collected) {
  ASSIGN_OR_RETURN(const std::vector<Snapshot> snapshots, ListSnapshots(call));
  ASSIGN_OR_RETURN(const Fates fates, ReadFates(call.services().store));
  call.Refresh();
  std::vector<bool> spent;
  spent.reserve(snapshots.size());
  for (const Snapshot& snapshot : snapshots) spent.push_back(IsSpent(call, fates, snapshot));

  std::vector<Snapshot> doomed;
  std::set<std::string> staying;
  RETURN_IF_ERROR(call.engine().Apply([&](Rules& rules) {
    for (size_t i = 0; i < snapshots.size(); ++i) {
      const Snapshot& snapshot = snapshots[i];
      const TaskEntry* task = rules.state.tasks.Find(snapshot.task_id);
      const bool is_start = task != nullptr && task->record.work().commit() == snapshot.commit;
      const bool is_wanted = task != nullptr && (task->busy() || task->owner() != nullptr);
      const bool is_old = snapshot.time <= policy.cutoff;
      if (spent[i] && !is_start && is_old) {
        collected.set_snapshots(collected.snapshots() + 1);
        doomed.push_back(snapshot);
      } else if (policy.drop_unlanded && !is_wanted && is_old) {
        Name(snapshot, *collected.add_dropped_unlanded());
        doomed.push_back(snapshot);
        if (is_start && !policy.dry_run) rules.saved_work.Drop(snapshot.task_id);
      } else {
        if (!spent[i] || is_start) Name(snapshot, *collected.add_kept_unlanded());
        staying.insert(snapshot.commit);
      }
    }
  }));
  if (policy.dry_run) return staying;
  RETURN_IF_ERROR(DeleteRefs(call, doomed));
  for (const Snapshot& snapshot : doomed) {
    RETURN_IF_ERROR(call.services().archive.Drop(snapshot.task_id, snapshot.commit));
  }
  return staying;
}

}  // namespace platy::upkeep
