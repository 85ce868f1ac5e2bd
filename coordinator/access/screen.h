// What a request from a token's holder may say.
#ifndef PLATY_COORDINATOR_ACCESS_SCREEN_H_
#define PLATY_COORDINATOR_ACCESS_SCREEN_H_

#include <string>

#include "absl/status/status.h"
#include "common/rpc/api.h"
#include "platy/v1/fleet.pb.h"

namespace platy {

// Drops what describes the caller's own machine, and holds a worker to its own name and leases.
// `worker_secret` is the id in the worker's directory. Others see only a hash of it, so workers
// that share a join string still cannot pass for each other.
absl::Status ScreenRequest(const v1::Credential& caller, const std::string& worker_secret,
                           rpc::Message& request);

}  // namespace platy

#endif  // PLATY_COORDINATOR_ACCESS_SCREEN_H_
