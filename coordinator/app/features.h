// Registers the handlers of every feature that keeps no state of its own.
#ifndef PLATY_COORDINATOR_APP_FEATURES_H_
#define PLATY_COORDINATOR_APP_FEATURES_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddFeatures(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_APP_FEATURES_H_
