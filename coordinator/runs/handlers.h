// Starting, steering and reporting on runs, and closing and reverting items.
#ifndef PLATY_COORDINATOR_RUNS_HANDLERS_H_
#define PLATY_COORDINATOR_RUNS_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddClosingService(Services& services, rpc::Handlers& handlers);
void AddReportService(Services& services, rpc::Handlers& handlers);
void AddRunService(Services& services, rpc::Handlers& handlers);
void AddSteerService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RUNS_HANDLERS_H_
