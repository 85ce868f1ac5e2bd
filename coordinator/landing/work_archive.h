// Unlanded commits and the backlog's files, kept in a shared store for whichever clone takes over.
#ifndef PLATY_COORDINATOR_LANDING_WORK_ARCHIVE_H_
#define PLATY_COORDINATOR_LANDING_WORK_ARCHIVE_H_

#include <map>
#include <set>
#include <string>

#include "absl/synchronization/mutex.h"
#include "coordinator/backlog/project.h"
#include "coordinator/store/store.h"

namespace platy {

// Each commit is a pack of what the remote lacks, in rows "<task>/<commit>/<number>", numbered
// from 1. Row 0 is written last, and says that the pack is whole. A Git LFS file is kept in the
// same way, and its id may stand wherever a commit's does. Thread-safe.
class WorkArchive {
 public:
  WorkArchive(Store& store, Project& project) : store_(store), project_(project) {}

  // Before the state is loaded: fetches the runs' branches, gives this clone the commits that it
  // lacks and the store those that it lacks, and drops those of tasks that have landed. If a run
  // from another clone is active, the project borrows that clone's backlog.
  absl::Status Reconcile();

  // These two do nothing unless the store is shared.
  absl::Status Keep(const std::string& task_id, const std::string& commit);
  absl::Status KeepBacklog(const Backlog& backlog);
  // With an empty `commit`, all of the task's.
  absl::Status Drop(const std::string& task_id, const std::string& commit = "");

 private:
  struct Pack {
    int chunks = 0;
    bool whole = false;
  };
  using Packs = std::map<std::pair<std::string, std::string>, Pack>;

  absl::StatusOr<Packs> ReadIndex();
  absl::Status Restore(const std::string& task_id, const std::string& commit);
  absl::Status Read(const std::string& commit, const std::vector<std::string>& landed,
                    absl::FunctionRef<bool(absl::string_view)> sink);
  absl::Status BorrowBacklog();
  bool IsHere(const std::string& commit);

  Store& store_;
  Project& project_;
  absl::Mutex mutex_;
  // By task and commit.
  Packs packs_ ABSL_GUARDED_BY(mutex_);
};

// Points the snapshot's ref at it.
absl::Status SetWorkRef(Project& project, const std::string& task_id, const std::string& commit);

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_WORK_ARCHIVE_H_
