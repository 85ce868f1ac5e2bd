#ifndef PLATY_COORDINATOR_SERVICE_ATTEMPT_SERVICE_H_
#define PLATY_COORDINATOR_SERVICE_ATTEMPT_SERVICE_H_

#include "coordinator/service/services.h"

namespace platy {

void AddAttemptService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_ATTEMPT_SERVICE_H_
