#include "coordinator/backlog/item_file.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/landing/work_archive.h"
#include "coordinator/upkeep/examinations.h"
#include "coordinator/upkeep/snapshots.h"

namespace platy::upkeep {
namespace {

absl::StatusOr<std::string> StartAfresh(ToolCall& call, const std::string& task_id,
                                        const std::string& lost) {
  RETURN_IF_ERROR(
      call.engine().Apply([&](Rules& rules) { return rules.saved_work.Lose(task_id, lost); }));
  return "its next attempt starts from the branch";
}

// For a task whose work has no ref that leads to it.
Defect UnreferencedWork(ToolCall& call, const v1::Task& task) {
  Project& project = call.services().project;
  const std::string& id = task.spec().id();
  const std::string& commit = task.work().commit();
  if (!call.Git(call.root())
           .Do({"rev-list", "--objects", "--quiet", commit, "^" + task.work().base()})
           .ok()) {
    return {absl::StrCat("the saved work of ", id, ", ", git::Abbreviate(commit), ", is gone"),
            "lets the task start again from the branch",
            [&call, id, commit] { return StartAfresh(call, id, commit); }};
  }
  return {absl::StrCat("no ref keeps the saved work of ", id, ", so `git gc` would remove it"),
          "makes the ref again", [&project, id, commit]() -> absl::StatusOr<std::string> {
            RETURN_IF_ERROR(SetWorkRef(project, id, commit));
            return "made " + git::WorkRef(id, commit);
          }};
}

// Whether the store has ever heard of work on the task. It has not if it is newer than the work.
absl::StatusOr<bool> HasBeenWorked(Store& store, const std::string& task_id) {
  ASSIGN_OR_RETURN(const std::optional<Row> handoff, store.Get(RowKind::kHandoff, task_id));
  ASSIGN_OR_RETURN(const std::optional<Row> row, store.Get(RowKind::kTask, task_id));
  v1::Task task;
  return handoff || (row && task.ParseFromString(row->value) && task.attempts() > 0);
}

absl::StatusOr<std::string> GoOnFrom(ToolCall& call, const Snapshot& snapshot,
                                     const v1::Work& work) {
  ASSIGN_OR_RETURN(const ItemWork item, TasksAround(call.view(), snapshot.task_id));
  RETURN_IF_ERROR(call.engine().Apply([&](Rules& rules) {
    return rules.saved_work.Adopt(item, snapshot.task_id, work, snapshot.ref);
  }));
  return "its next attempt starts from there";
}

// `snapshot` is its task's newest.
absl::StatusOr<std::optional<Defect>> ForgottenWork(ToolCall& call, const Snapshot& snapshot) {
  const BacklogItem* item = call.view().backlog->Find(ItemOfTask(snapshot.task_id));
  if (item == nullptr || item->closed() || item->landed_tasks.count(snapshot.task_id) != 0 ||
      !TasksAround(call.view(), snapshot.task_id).ok()) {
    return std::nullopt;
  }
  ASSIGN_OR_RETURN(const bool worked, HasBeenWorked(call.services().store, snapshot.task_id));
  if (worked) return std::nullopt;
  const absl::StatusOr<v1::Work> work = AsWork(call, snapshot.commit);
  if (!work.ok() || IsContainedIn(call, *work, *call.view().tip)) return std::nullopt;
  return Defect{absl::StrCat("the store does not know of ", snapshot.ref, ", the saved work of ",
                             snapshot.task_id),
                "has the task go on from it",
                [&call, snapshot, work = *work] { return GoOnFrom(call, snapshot, work); }};
}

}  // namespace

absl::StatusOr<Defects> FindLostWork(ToolCall& call) {
  // In this order, since work gets its ref before the store hears of it.
  ASSIGN_OR_RETURN(const std::vector<v1::Task> tasks, LiveTasks(call.services().store));
  ASSIGN_OR_RETURN(const std::vector<Snapshot> snapshots, ListSnapshots(call));
  Defects found;
  std::set<std::string> kept;
  std::map<std::string, const Snapshot*> newest;
  for (const Snapshot& snapshot : snapshots) {
    if (snapshot.readable) {
      kept.insert(snapshot.commit);
      newest[snapshot.task_id] = &snapshot;
      continue;
    }
    found.push_back({snapshot.ref + " names a commit that is missing, which stops `git gc`",
                     "removes the ref", [&call, snapshot]() -> absl::StatusOr<std::string> {
                       RETURN_IF_ERROR(DeleteRefs(call, {snapshot}));
                       return "removed the ref to " + snapshot.commit;
                     }});
  }
  for (const v1::Task& task : tasks) {
    const std::string& commit = task.work().commit();
    if (commit.empty() || kept.count(commit) != 0) continue;
    // A graph that is on its way to the target is kept by its branch.
    const absl::StatusOr<std::string> holder =
        call.Git(call.root()).Run({"for-each-ref", "--count=1", "--contains", commit});
    if (holder.value_or("").empty()) found.push_back(UnreferencedWork(call, task));
  }
  ASSIGN_OR_RETURN(const Fates fates, ReadFates(call.services().store));
  for (const auto& [task_id, snapshot] : newest) {
    // It has landed once, and was reverted.
    if (fates.landed_tasks.count(task_id) != 0) continue;
    ASSIGN_OR_RETURN(std::optional<Defect> defect, ForgottenWork(call, *snapshot));
    if (defect) found.push_back(*std::move(defect));
  }
  return found;
}

}  // namespace platy::upkeep
