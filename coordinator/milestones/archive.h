// Closing a milestone. `root` is the folder of STATUS.md.
#ifndef PLATY_COORDINATOR_MILESTONES_ARCHIVE_H_
#define PLATY_COORDINATOR_MILESTONES_ARCHIVE_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "coordinator/milestones/board.h"

namespace platy::milestones {

// Waits until no other process or thread is using the milestone's files, and finishes an archiving
// that a crash has interrupted. The turn lasts as long as the descriptor, and leaves no file.
absl::StatusOr<Fd> TakeTurn(const std::string& root);

// Copies the files to a new folder of the archive, takes what is done off the task list and resets
// STATUS.md: all of it or none. Returns the folder. The caller has the turn, and `tasks` is the
// list as it is now.
absl::StatusOr<std::string> Archive(const std::string& root, const Document& tasks,
                                    const Backlog& backlog, absl::Time now);

std::set<std::string> ArchivedTaskIds(const std::string& root, const Backlog& backlog);

}  // namespace platy::milestones

#endif  // PLATY_COORDINATOR_MILESTONES_ARCHIVE_H_
