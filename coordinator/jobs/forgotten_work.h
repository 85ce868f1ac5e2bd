// Lets a task go on from its saved work after the store was lost, as to `git clean -xfd`.
#ifndef PLATY_COORDINATOR_JOBS_FORGOTTEN_WORK_H_
#define PLATY_COORDINATOR_JOBS_FORGOTTEN_WORK_H_

#include <string>

#include "absl/status/status.h"
#include "common/base/layout.h"
#include "coordinator/handlers/services.h"

namespace platy {

// Holds a note for each task that has been started, with its item's uid and digest. The task's
// snapshots that are newer than its note were made for that text of that item.
std::string StartNotesDir(const Layout& layout);

// Before a job begins. For an attempt, keeps the task's note. If the store takes the attempt for
// the task's first while the note says otherwise, gives the task its newest snapshot.
absl::Status RecallForgottenWork(Services& services, const std::string& lease);

}  // namespace platy

#endif  // PLATY_COORDINATOR_JOBS_FORGOTTEN_WORK_H_
