#ifndef PLATY_COORDINATOR_UPKEEP_UPKEEP_SERVICE_H_
#define PLATY_COORDINATOR_UPKEEP_UPKEEP_SERVICE_H_

#include "coordinator/handlers/services.h"

namespace platy::upkeep {

void AddService(Services& services, rpc::Handlers& handlers);

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_UPKEEP_SERVICE_H_
