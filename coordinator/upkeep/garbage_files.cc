#include "coordinator/upkeep/disk_use.h"
#include "coordinator/upkeep/garbage.h"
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

absl::Status CollectLogs(platypus::ToolCall& call, const Policy& policy, Collected& collected) {
  const std::string dir = call.services().project.layout().logs_dir() + "/";
  std::vector<std::pair<absl::Time, std::string>> logs;
  for (const std::string& name : ListDir(dir)) {
    logs.emplace_back(ChangeTime(dir + name).value_or(absl::InfiniteFuture()), name);
  }
  std::sort(logs.begin(), logs.end());
  RETURN_IF_ERROR(call.Look([&](State& state) {
    std::erase_if(logs, [&](const auto& log) {
      const TaskEntry* task = state.graph().Find(log.second.substr(0, log.second.find('.')));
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

absl::Status CollectSetAside(const Layout& layout, const Policy& policy, Collected& collected) {
  std::vector<std::string> folders = KeptFolders(layout);
  for (const std::string& name : ListDir(DamagedDir(layout))) {
    folders.push_back(DamagedDir(layout) + "/" + name);
  }
  for (const std::string& folder : folders) {
    const bool goes = policy.drop_unlanded && IsOld(folder, policy);
    (goes ? collected.add_dropped_unlanded() : collected.add_kept_unlanded())
        ->set_name(CleanUtf8(folder));
    if (goes) RETURN_IF_ERROR(Remove(folder, policy, collected));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CollectFiles(platypus::ToolCall& call, const Policy& policy, Collected& collected) {
  const Layout& layout = call.services().project.layout();
  RETURN_IF_ERROR(CollectLogs(call, policy, collected));
  RETURN_IF_ERROR(CollectWorkerFolders(layout, policy, collected));
  return CollectSetAside(layout, policy, collected);
}

}  // namespace platy::upkeep
