// Calls under a lease that need not be live. The gate has seen that its end names the caller, but
// not that it was ever granted.
#ifndef PLATY_COORDINATOR_JOBS_PAST_LEASES_H_
#define PLATY_COORDINATOR_JOBS_PAST_LEASES_H_

#include <string>

#include "coordinator/store/store.h"

namespace platy {

// The task whose attempt had the lease. If there was none, a worker that has joined is refused, and
// a local one, whose store may have been rebuilt, gets "".
absl::StatusOr<std::string> TaskOfLease(Store& store, const std::string& lease);

absl::Status CheckLeaseWasForTask(Store& store, const std::string& lease,
                                  const std::string& task_id);

}  // namespace platy

#endif  // PLATY_COORDINATOR_JOBS_PAST_LEASES_H_
