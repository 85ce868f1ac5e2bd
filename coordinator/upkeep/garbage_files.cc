#include "common/base/worker_home.h"
#include "coordinator/jobs/forgotten_work.h"
#include "coordinator/upkeep/disk_use.h"
#include "coordinator/upkeep/garbage.h"
#include "coordinator/upkeep/snapshots.h"
#include "coordinator/upkeep/store_repair.h"
#include "coordinator/upkeep/worker_folders.h"

namespace platy::upkeep {
namespace {

bool IsOld(const std::string& path, const Policy& policy) {
  return ChangeTime(path).value_or(absl::InfiniteFuture()) <= policy.cutoff;
}

absl::Status Remove(const std::string& path, const Policy& policy, Collected& collected) {
  collected.set_freed_bytes(collected.freed_bytes() + BytesUnder(path));
  return policy.dry_run ? absl::OkStatus() : RemoveTree(path);
}

absl::Status CollectLogs(ToolCall& call, const Policy& policy, Collected& collected) {
  const std::string dir = call.services().project.layout().logs_dir() + "/";
  std::vector<std::pair<absl::Time, std::string>> logs;
  for (const std::string& name : ListDir(dir)) {
    logs.emplace_back(ChangeTime(dir + name).value_or(absl::InfiniteFuture()), name);
  }
  std::sort(logs.begin(), logs.end());
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    std::erase_if(logs, [&](const auto& log) {
      const TaskEntry* task = state.tasks.Find(log.second.substr(0, log.second.find('.')));
      return task != nullptr && task->in_flight();
    });
  }));
  int64_t total = BytesUnder(dir);
  for (const auto& [time, name] : logs) {
    if (time > policy.cutoff && total <= policy.max_log_bytes) break;
    total -= BytesUnder(dir + name);
    collected.set_logs(collected.logs() + 1);
    RETURN_IF_ERROR(Remove(dir + name, policy, collected));
  }
  return absl::OkStatus();
}

absl::Status CollectWorkerFolders(const Layout& layout, const Policy& policy,
                                  Collected& collected) {
  for (const WorkerFolder& folder : IdleWorkerFolders(layout)) {
    // Each job writes a journal into its slot, which makes the slot new.
    const auto is_old = [&](const std::string& cache) { return IsOld(cache, policy); };
    if (folder.caches.empty() || !folder.unfinished.empty() ||
        !std::all_of(folder.caches.begin(), folder.caches.end(), is_old)) {
      continue;
    }
    int64_t bytes = 0;
    for (const std::string& cache : folder.caches) bytes += BytesUnder(cache);
    const absl::Status removed = policy.dry_run ? absl::OkStatus() : RemoveCaches(folder.path);
    // A worker has just taken it.
    if (absl::IsUnavailable(removed)) continue;
    RETURN_IF_ERROR(removed);
    collected.set_worker_folders(collected.worker_folders() + 1);
    collected.set_freed_bytes(collected.freed_bytes() + bytes);
  }
  return absl::OkStatus();
}

absl::Status CollectUnlanded(const std::vector<std::string>& folders, const Policy& policy,
                             Collected& collected) {
  for (const std::string& folder : folders) {
    const bool goes = policy.drop_unlanded && IsOld(folder, policy);
    (goes ? collected.add_dropped_unlanded() : collected.add_kept_unlanded())
        ->set_name(CleanUtf8(folder));
    if (goes) RETURN_IF_ERROR(Remove(folder, policy, collected));
  }
  return absl::OkStatus();
}

absl::Status CollectSetAside(const Layout& layout, const Policy& policy, Collected& collected) {
  std::vector<std::string> folders = KeptFolders(layout);
  for (const std::string& name : ListDir(DamagedDir(layout))) {
    folders.push_back(DamagedDir(layout) + "/" + name);
  }
  return CollectUnlanded(folders, policy, collected);
}

absl::Status CollectAbandonedHomes(const Layout& layout, const Policy& policy,
                                   Collected& collected) {
  for (const AbandonedHome& home : AbandonedHomes(layout)) {
    RETURN_IF_ERROR(CollectUnlanded(home.work, policy, collected));
    int64_t bytes = 0;
    int64_t workers = 0;
    for (const WorkerFolder& folder : home.idle) {
      for (const std::string& cache : folder.caches) bytes += BytesUnder(cache);
      if (!folder.caches.empty()) ++workers;
    }
    const absl::Status removed = policy.dry_run ? absl::OkStatus() : ClearOut(home);
    if (absl::IsUnavailable(removed)) continue;
    RETURN_IF_ERROR(removed);
    collected.set_worker_folders(collected.worker_folders() + workers);
    collected.set_freed_bytes(collected.freed_bytes() + bytes);
  }
  return absl::OkStatus();
}

// The notes that RecallForgottenWork reads are of no use once a task has no snapshot.
absl::Status CollectStartNotes(ToolCall& call, const Policy& policy) {
  const std::string dir = StartNotesDir(call.services().project.layout()) + "/";
  std::vector<std::string> tasks = ListDir(dir);
  ASSIGN_OR_RETURN(const std::vector<Snapshot> snapshots, ListSnapshots(call));
  std::set<std::string> saved;
  for (const Snapshot& snapshot : snapshots) saved.insert(snapshot.task_id);
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    std::erase_if(tasks, [&](const std::string& id) {
      const TaskEntry* task = state.tasks.Find(id);
      return saved.count(id) != 0 || (task != nullptr && task->in_flight());
    });
  }));
  for (const std::string& id : tasks) {
    if (!policy.dry_run && IsOld(dir + id, policy)) RETURN_IF_ERROR(RemoveTree(dir + id));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CollectFiles(ToolCall& call, const Policy& policy, Collected& collected) {
  const Layout& layout = call.services().project.layout();
  RETURN_IF_ERROR(CollectLogs(call, policy, collected));
  RETURN_IF_ERROR(CollectStartNotes(call, policy));
  if (!policy.dry_run) RETURN_IF_ERROR(SettleWorkerHome(layout));
  RETURN_IF_ERROR(CollectWorkerFolders(layout, policy, collected));
  RETURN_IF_ERROR(CollectAbandonedHomes(layout, policy, collected));
  return CollectSetAside(layout, policy, collected);
}

}  // namespace platy::upkeep
