// Milestones.
#ifndef PLATY_COORDINATOR_MILESTONES_HANDLERS_H_
#define PLATY_COORDINATOR_MILESTONES_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddMilestoneService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_MILESTONES_HANDLERS_H_
