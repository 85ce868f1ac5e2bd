#include "coordinator/upkeep/worker_folders.h"

#include <optional>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy::upkeep {
namespace {

// Nothing if a worker-agent has one of its slots.
std::optional<WorkerFolder> Survey(const std::string& path) {
  WorkerFolder folder = {path};
  for (const std::string& name : ListDir(path)) {
    const std::string part = path + "/" + name;
    if (name == "kept" || !IsDir(part)) continue;
    if (LockHolder(part + "/lock")) return std::nullopt;
    if (Exists(part + "/journal")) folder.unfinished.push_back(name);
    folder.caches.push_back(part);
  }
  return folder;
}

}  // namespace

std::vector<WorkerFolder> IdleWorkerFolders(const Layout& layout) {
  std::vector<WorkerFolder> folders;
  for (const std::string& name : ListDir(layout.workers_dir())) {
    const std::string path = layout.workers_dir() + "/" + name;
    if (!IsDir(path) || LockHolder(path + "/lock")) continue;
    if (std::optional<WorkerFolder> folder = Survey(path)) folders.push_back(*std::move(folder));
  }
  return folders;
}

absl::Status RemoveCaches(const std::string& folder) {
  ASSIGN_OR_RETURN(const Fd lock, LockFile(folder + "/lock", absl::ZeroDuration()));
  const std::optional<WorkerFolder> found = Survey(folder);
  if (!found || !found->unfinished.empty()) {
    return absl::UnavailableError(CleanUtf8(folder) + " has a job that is not handed in");
  }
  // First, so that a mirror which is half removed is not taken to have its commits.
  RETURN_IF_ERROR(RemoveTree(folder + "/mirror.git/platy-tips"));
  for (const std::string& cache : found->caches) RETURN_IF_ERROR(RemoveTree(cache));
  return absl::OkStatus();
}

std::vector<std::string> KeptFolders(const Layout& layout) {
  std::vector<std::string> parents = {layout.kept_dir()};
  for (const std::string& worker : ListDir(layout.workers_dir())) {
    parents.push_back(absl::StrCat(layout.workers_dir(), "/", worker, "/kept"));
  }
  std::vector<std::string> folders;
  for (const std::string& parent : parents) {
    for (const std::string& name : ListDir(parent)) folders.push_back(parent + "/" + name);
  }
  return folders;
}

}  // namespace platy::upkeep
