// The PDDL tools.
#ifndef PLATY_COORDINATOR_PLANNING_HANDLERS_H_
#define PLATY_COORDINATOR_PLANNING_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddPlannerService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_PLANNING_HANDLERS_H_
