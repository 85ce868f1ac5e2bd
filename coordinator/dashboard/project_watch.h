// The stream from which the page draws the project.
#ifndef PLATY_COORDINATOR_DASHBOARD_PROJECT_WATCH_H_
#define PLATY_COORDINATOR_DASHBOARD_PROJECT_WATCH_H_

#include "coordinator/dashboard/lender.h"
#include "coordinator/handlers/services.h"
#include "platy/v1/dashboard.pb.h"

namespace platy::dashboard {

absl::Status WatchProject(Services& services, const Lender& lender,
                          const v1::WatchProjectRequest& request, rpc::Call& call);

}  // namespace platy::dashboard

#endif  // PLATY_COORDINATOR_DASHBOARD_PROJECT_WATCH_H_
