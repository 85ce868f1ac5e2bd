// `platy report`.
#ifndef PLATY_COORDINATOR_SERVICE_REPORT_SERVICE_H_
#define PLATY_COORDINATOR_SERVICE_REPORT_SERVICE_H_

#include "coordinator/service/services.h"

namespace platy {

void AddReportService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_REPORT_SERVICE_H_
