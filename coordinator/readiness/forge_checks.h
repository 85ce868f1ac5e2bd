// Whether a run could use its forge: the token, its rights and the branch's rules.
#ifndef PLATY_COORDINATOR_READINESS_FORGE_CHECKS_H_
#define PLATY_COORDINATOR_READINESS_FORGE_CHECKS_H_

#include "absl/status/status.h"
#include "common/process/subprocess.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/queue.pb.h"

namespace platy {

// Gives the run its forge, if it has one, and refuses a run that needs one and could not use it. A
// forge that is down is only warned of. The remote must have been fetched.
absl::Status MeetForge(Project& project, const Config& config, const Environment& env,
                       v1::Run& run);

// For a run that lands through pull requests: closes the items whose pull requests were merged
// while nothing here followed them.
void CatchUpWithForge(Project& project, const Environment& env, v1::Run& run);

// Adds nothing unless platy.yaml asks for pull requests or has a `forge` section.
void CheckForge(Project& project, const ProjectView& view, const Environment& env,
                v1::Doctor& doctor);

}  // namespace platy

#endif  // PLATY_COORDINATOR_READINESS_FORGE_CHECKS_H_
