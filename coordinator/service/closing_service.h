// Closing an item without work, and reopening one by a revert. Both go through the merge queue.
#ifndef PLATY_COORDINATOR_SERVICE_CLOSING_SERVICE_H_
#define PLATY_COORDINATOR_SERVICE_CLOSING_SERVICE_H_

#include "coordinator/service/services.h"

namespace platy {

void AddClosingService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_CLOSING_SERVICE_H_
