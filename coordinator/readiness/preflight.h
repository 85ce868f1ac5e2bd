#ifndef PLATY_COORDINATOR_READINESS_PREFLIGHT_H_
#define PLATY_COORDINATOR_READINESS_PREFLIGHT_H_

#include "absl/status/statusor.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/run.pb.h"

namespace platy {

enum class NeedsAgent { kNo, kYes };

// Checks that a run could work, and settles its settings, identities and warnings. Each error says
// what to do.
absl::StatusOr<v1::Run> Preflight(Project& project, const ProjectView& view,
                                  const v1::StartRunRequest& request,
                                  NeedsAgent needs_agent = NeedsAgent::kYes);

// For a run that is to land on the user's branch: refuses it if nothing would verify its work,
// unless that is what was asked for.
absl::Status RequireVerification(const std::string& root, bool no_verify, v1::Run& run);

// What a run of the backlog needs beyond Preflight: its reviewer, the agents of `run.escalate`, and
// the commit that it starts from.
absl::Status PrepareBacklogRun(Project& project, const ProjectView& view,
                               const v1::StartRunRequest& request, v1::Run& run);

}  // namespace platy

#endif  // PLATY_COORDINATOR_READINESS_PREFLIGHT_H_
