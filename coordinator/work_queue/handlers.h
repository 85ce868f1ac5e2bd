// The backlog and its tasks, as a queue that tells a host what to do next.
#ifndef PLATY_COORDINATOR_WORK_QUEUE_HANDLERS_H_
#define PLATY_COORDINATOR_WORK_QUEUE_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddDependencyGraphTool(Services& services, rpc::Handlers& handlers);
void AddQueueTools(Services& services, rpc::Handlers& handlers);
void AddSessionTools(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_WORK_QUEUE_HANDLERS_H_
