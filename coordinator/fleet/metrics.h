#ifndef PLATY_COORDINATOR_FLEET_METRICS_H_
#define PLATY_COORDINATOR_FLEET_METRICS_H_

#include "coordinator/handlers/services.h"
#include "platy/v1/fleet.pb.h"

namespace platy {

// docs/fleet.md lists them.
absl::StatusOr<v1::GetMetricsResponse> GetMetrics(Services& services,
                                                  const v1::GetMetricsRequest& request,
                                                  rpc::Call& call);

}  // namespace platy

#endif  // PLATY_COORDINATOR_FLEET_METRICS_H_
