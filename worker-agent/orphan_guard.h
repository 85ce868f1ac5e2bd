// Ends a job's processes when the process that supervises them is killed. A worker does that for
// its worker-agents; one that a person starts has no worker.
#ifndef PLATY_WORKER_AGENT_ORPHAN_GUARD_H_
#define PLATY_WORKER_AGENT_ORPHAN_GUARD_H_

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace platy {

// Starts the guard, and returns a pipe to write the job's mark to. When the pipe closes, the guard
// kills whatever has that mark, and exits. It is a fork and no descendant of this process, so call
// this before AdoptOrphans and before any thread is started.
absl::StatusOr<Fd> StartOrphanGuard();

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_ORPHAN_GUARD_H_
