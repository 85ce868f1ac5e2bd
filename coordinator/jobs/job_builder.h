// Tells a worker what to do under a lease.
#ifndef PLATY_COORDINATOR_JOBS_JOB_BUILDER_H_
#define PLATY_COORDINATOR_JOBS_JOB_BUILDER_H_

#include "coordinator/handlers/services.h"

namespace platy {

absl::StatusOr<v1::Job> BeginJob(Services& services, const v1::BeginJobRequest& request,
                                 rpc::Call& call);

}  // namespace platy

#endif  // PLATY_COORDINATOR_JOBS_JOB_BUILDER_H_
