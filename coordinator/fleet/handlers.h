// Workers on other machines, their credentials, and metrics.
#ifndef PLATY_COORDINATOR_FLEET_HANDLERS_H_
#define PLATY_COORDINATOR_FLEET_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddFleetService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_FLEET_HANDLERS_H_
