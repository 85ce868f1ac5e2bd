// Setting a project up, and writing its items, epics and plans.
#ifndef PLATY_COORDINATOR_AUTHORING_HANDLERS_H_
#define PLATY_COORDINATOR_AUTHORING_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddAuthoringTools(Services& services, rpc::Handlers& handlers);
void AddBacklogService(Services& services, rpc::Handlers& handlers);
void AddPlanTools(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_AUTHORING_HANDLERS_H_
