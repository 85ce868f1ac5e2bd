#include <algorithm>

#include "common/base/files.h"
#include "common/base/worker_home.h"
#include "common/process/background.h"
#include "common/process/linux.h"
#include "coordinator/upkeep/examinations.h"
#include "coordinator/upkeep/worker_folders.h"

namespace platy::upkeep {
namespace {

// A worker hands in what its slots hold before it joins, and exits if its run is not there.
absl::StatusOr<std::string> HandInSlots(ToolCall& call, const WorkerFolder& folder) {
  Command worker = {WorkerArguments("none", /*slots=*/0, /*verify_slots=*/1), "/", call.env()};
  worker.argv.insert(worker.argv.begin(), {OwnProgram(), "--root", call.root()});
  worker.argv.insert(worker.argv.end(), {"--dir", folder.path});
  ASSIGN_OR_RETURN(const Output output, RunCommand(worker));
  for (const std::string& slot : folder.unfinished) {
    if (!Exists(absl::StrCat(folder.path, "/", slot, "/journal"))) continue;
    return absl::InternalError(absl::StrCat(slot, " was not handed in: ", OneLine(output.err)));
  }
  return "ended their processes and saved their work";
}

// Why the mirror lacks a part of what it is taken to have, or "".
std::string MirrorDamage(ToolCall& call, const WorkerFolder& folder) {
  const std::string mirror = folder.path + "/mirror.git";
  const std::string tips = ReadFile(mirror + "/platy-tips").value_or("");
  if (tips.empty()) return "";
  return MessageOf(call.Git(folder.path)
                       .With("GIT_DIR", mirror)
                       .Do({"rev-list", "--objects", "--quiet", "--stdin"}, tips + "\n"));
}

}  // namespace

absl::StatusOr<Defects> FindDeadWorkers(ToolCall& call) {
  const Layout& layout = call.services().project.layout();
  RETURN_IF_ERROR(SettleWorkerHome(layout));
  Defects found;
  for (const WorkerFolder& folder : IdleWorkerFolders(layout)) {
    if (!folder.unfinished.empty()) {
      found.push_back(
          {absl::StrCat("a killed worker left ", Count(std::ssize(folder.unfinished), "job"),
                        " in ", folder.path),
           "ends their processes and saves their work",
           [&call, folder] { return HandInSlots(call, folder); }});
    }
    if (const std::string damage = MirrorDamage(call, folder); !damage.empty()) {
      found.push_back(
          {absl::StrCat("the mirror in ", folder.path, " is damaged (", OneLine(damage), ")"),
           "removes it, and the next worker makes a new one",
           [path = folder.path]() -> absl::StatusOr<std::string> {
             RETURN_IF_ERROR(RemoveCaches(path));
             return "removed it";
           }});
    }
  }
  for (const std::string& folder : KeptFolders(layout)) {
    found.push_back({folder + " holds work that could not be committed",
                     "Take what you need, then remove the folder."});
  }
  for (const AbandonedHome& home : AbandonedHomes(layout)) {
    const std::string project = absl::StrCat(" of ", CleanUtf8(home.project), ", which is gone");
    for (const std::string& folder : home.work) {
      found.push_back({absl::StrCat(folder, " holds work", project),
                       "If that project was moved, run `platy doctor` in it. Otherwise take what "
                       "you need, then remove the folder."});
    }
    const auto has_caches = [](const WorkerFolder& folder) { return !folder.caches.empty(); };
    if (!home.work.empty() && std::none_of(home.idle.begin(), home.idle.end(), has_caches))
      continue;
    found.push_back({absl::StrCat(home.path, " holds the workers' caches", project), "removes them",
                     [home]() -> absl::StatusOr<std::string> {
                       RETURN_IF_ERROR(ClearOut(home));
                       return "removed them";
                     },
                     /*harmless=*/true});
  }
  return found;
}

}  // namespace platy::upkeep
