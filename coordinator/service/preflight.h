#ifndef PLATY_COORDINATOR_SERVICE_PREFLIGHT_H_
#define PLATY_COORDINATOR_SERVICE_PREFLIGHT_H_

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

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_PREFLIGHT_H_
