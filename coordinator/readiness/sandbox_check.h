// What a run's own worker needs in order to confine its jobs.
#ifndef PLATY_COORDINATOR_READINESS_SANDBOX_CHECK_H_
#define PLATY_COORDINATOR_READINESS_SANDBOX_CHECK_H_

#include "absl/status/status.h"
#include "common/process/subprocess.h"
#include "platy/v1/model.pb.h"

namespace platy {

// `env` is the worker's. It may add a warning to the run.
absl::Status CheckSandbox(Environment env, v1::Run& run);

}  // namespace platy

#endif  // PLATY_COORDINATOR_READINESS_SANDBOX_CHECK_H_
