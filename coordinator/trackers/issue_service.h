// `platy import issues`.
#ifndef PLATY_COORDINATOR_TRACKERS_ISSUE_SERVICE_H_
#define PLATY_COORDINATOR_TRACKERS_ISSUE_SERVICE_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddIssueService(Services& services, rpc::Handlers& handlers);

// Items from issues that a host has fetched itself.
void AddIssueImportTools(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_TRACKERS_ISSUE_SERVICE_H_
