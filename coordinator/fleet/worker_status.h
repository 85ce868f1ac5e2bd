#ifndef PLATY_COORDINATOR_FLEET_WORKER_STATUS_H_
#define PLATY_COORDINATOR_FLEET_WORKER_STATUS_H_

#include "coordinator/rules/jobs/worker_pool.h"
#include "platy/v1/fleet.pb.h"

namespace platy {

// For one of the pool's KnownWorkers.
v1::WorkerStatus WorkerStatusOf(const WorkerPool& pool, const v1::Worker& worker);

}  // namespace platy

#endif  // PLATY_COORDINATOR_FLEET_WORKER_STATUS_H_
