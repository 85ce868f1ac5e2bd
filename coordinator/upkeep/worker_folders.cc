#include "coordinator/upkeep/worker_folders.h"

#include <optional>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/worker_home.h"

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

// Nothing if one of its folders is in use.
std::optional<AbandonedHome> SurveyHome(const std::string& path) {
  AbandonedHome home = {path, ProjectOfHome(path)};
  for (const std::string& worker : FoldersIn(path)) {
    std::optional<WorkerFolder> folder = Survey(worker);
    if (!folder || LockHolder(worker + "/lock")) return std::nullopt;
    for (std::string& kept : FoldersIn(worker + "/kept")) home.work.push_back(std::move(kept));
    for (const std::string& slot : folder->unfinished) home.work.push_back(worker + "/" + slot);
    if (folder->unfinished.empty()) home.idle.push_back(*std::move(folder));
  }
  return home;
}

}  // namespace

std::vector<WorkerFolder> IdleWorkerFolders(const Layout& layout) {
  std::vector<WorkerFolder> folders;
  for (const std::string& path : WorkerFolders(layout)) {
    if (LockHolder(path + "/lock")) continue;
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
  for (const std::string& worker : WorkerFolders(layout)) parents.push_back(worker + "/kept");
  std::vector<std::string> folders;
  for (const std::string& parent : parents) {
    for (const std::string& name : ListDir(parent)) folders.push_back(parent + "/" + name);
  }
  return folders;
}

std::vector<AbandonedHome> AbandonedHomes(const Layout& layout) {
  std::vector<AbandonedHome> homes;
  for (const std::string& path : OtherWorkerHomes(layout)) {
    if (!IsAbandoned(path)) continue;
    if (std::optional<AbandonedHome> home = SurveyHome(path)) homes.push_back(*std::move(home));
  }
  return homes;
}

absl::Status ClearOut(const AbandonedHome& home) {
  for (const WorkerFolder& folder : home.idle) RETURN_IF_ERROR(RemoveCaches(folder.path));
  const std::optional<AbandonedHome> left = SurveyHome(home.path);
  if (!left || !IsAbandoned(home.path)) {
    return absl::UnavailableError(CleanUtf8(home.path) + " is in use again");
  }
  return left->work.empty() ? RemoveTree(home.path) : absl::OkStatus();
}

}  // namespace platy::upkeep
