// What workers, and the agents that they run, call.
#ifndef PLATY_COORDINATOR_JOBS_HANDLERS_H_
#define PLATY_COORDINATOR_JOBS_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddAttemptService(Services& services, rpc::Handlers& handlers);
void AddContentService(Services& services, rpc::Handlers& handlers);
void AddWorkerService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_JOBS_HANDLERS_H_
