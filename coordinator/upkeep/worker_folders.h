// The folders of this project's local workers, as a worker leaves them when it is gone.
#ifndef PLATY_COORDINATOR_UPKEEP_WORKER_FOLDERS_H_
#define PLATY_COORDINATOR_UPKEEP_WORKER_FOLDERS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/base/layout.h"

namespace platy::upkeep {

struct WorkerFolder {
  std::string path;
  // The slots whose jobs have not been handed in.
  std::vector<std::string> unfinished;
  // Its mirror and slots, which a worker makes again when they are missing.
  std::vector<std::string> caches;
};

// Those that no worker or worker-agent is using.
std::vector<WorkerFolder> IdleWorkerFolders(const Layout& layout);

// Fails if the folder is in use, or has an unfinished job.
absl::Status RemoveCaches(const std::string& folder);

// The folders that hold files which could not be committed.
std::vector<std::string> KeptFolders(const Layout& layout);

// The workers' home of a project that is not where it was, and that no worker is using.
struct AbandonedHome {
  std::string path;
  // Where the project was.
  std::string project;
  // Those without an unfinished job.
  std::vector<WorkerFolder> idle;
  // The folders that hold work which the project never got. It may have been moved, and come back.
  std::vector<std::string> work;
};

std::vector<AbandonedHome> AbandonedHomes(const Layout& layout);

// Removes all of it but its work. UNAVAILABLE if a worker has taken it meanwhile.
absl::Status ClearOut(const AbandonedHome& home);

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_WORKER_FOLDERS_H_
