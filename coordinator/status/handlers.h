// Where items stand and why, with their logs, diffs and events.
#ifndef PLATY_COORDINATOR_STATUS_HANDLERS_H_
#define PLATY_COORDINATOR_STATUS_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddInspectService(Services& services, rpc::Handlers& handlers);
void AddStorageProbeTool(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_STATUS_HANDLERS_H_
