// What a run needs of `run.remote` before it starts.
#ifndef PLATY_COORDINATOR_READINESS_REMOTE_CHECK_H_
#define PLATY_COORDINATOR_READINESS_REMOTE_CHECK_H_

#include "coordinator/readiness/preflight.h"

namespace platy {

// Looks at the remote, or forgets it if the run has none.
absl::Status MeetRemote(Project& project, NeedsAgent needs_agent, v1::Run& run);

}  // namespace platy

#endif  // PLATY_COORDINATOR_READINESS_REMOTE_CHECK_H_
