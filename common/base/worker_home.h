// A project's worker home: the folder outside its checkout that holds its local workers' folders.
//
// The clone names its home in .git/platy-workers/home, and the home names the clone's path. So a
// clone keeps its home when it is moved or cleaned, while a copy or a new clone gets one of its
// own.
#ifndef PLATY_COMMON_BASE_WORKER_HOME_H_
#define PLATY_COMMON_BASE_WORKER_HOME_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/layout.h"

namespace platy {

// ${XDG_STATE_HOME:-~/.local/state}/platy. Empty if neither variable is set.
std::string UserStateDir();

// For what must outlast `git clean`: a folder in the checkout's git folder. It may not exist.
std::string CloneStateDir(const Layout& layout);

// Empty if the project has none.
std::string FindWorkerHome(const Layout& layout);

// Makes the home if need be, notes where the project is now, and moves the folders of
// .platy/workers into it, apart from those that are in use.
absl::StatusOr<std::string> MakeWorkerHome(const Layout& layout);
// The same, for a project that has had workers.
absl::Status SettleWorkerHome(const Layout& layout);

// The folder of each of the project's local workers.
std::vector<std::string> WorkerFolders(const Layout& layout);

// The homes of this user's other projects.
std::vector<std::string> OtherWorkerHomes(const Layout& layout);
// Where the home's project was last seen.
std::string ProjectOfHome(const std::string& home);
// Whether its project has been moved or removed since.
bool IsAbandoned(const std::string& home);

// The paths of the folders in a folder.
std::vector<std::string> FoldersIn(const std::string& path);

}  // namespace platy

#endif  // PLATY_COMMON_BASE_WORKER_HOME_H_
