// The handlers by which people steer items and answer their agents.
#ifndef PLATY_COORDINATOR_RUNS_STEER_SERVICE_H_
#define PLATY_COORDINATOR_RUNS_STEER_SERVICE_H_

#include "coordinator/handlers/services.h"
#include "platy/v1/steer.pb.h"

namespace platy {

// Each waits a few seconds for the agent, so that its answer is true when it is read.
absl::StatusOr<v1::InterruptItemResponse> InterruptItem(Services& services,
                                                        const v1::InterruptItemRequest& request,
                                                        rpc::Call& call);
absl::StatusOr<v1::SayToAgentResponse> SayToAgent(Services& services,
                                                  const v1::SayToAgentRequest& request,
                                                  rpc::Call& call);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RUNS_STEER_SERVICE_H_
