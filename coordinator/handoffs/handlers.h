// Tasks that a host has its own worker do.
#ifndef PLATY_COORDINATOR_HANDOFFS_HANDLERS_H_
#define PLATY_COORDINATOR_HANDOFFS_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddAssignmentTools(Services& services, rpc::Handlers& handlers);
void AddDispatchTools(Services& services, rpc::Handlers& handlers);
void AddFinishTools(Services& services, rpc::Handlers& handlers);
void AddIntegrationTools(Services& services, rpc::Handlers& handlers);
void AddReconcileTool(Services& services, rpc::Handlers& handlers);
void AddTaskTools(Services& services, rpc::Handlers& handlers);
void AddVerificationTool(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDOFFS_HANDLERS_H_
