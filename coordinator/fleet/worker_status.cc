#include "coordinator/fleet/worker_status.h"

#include "coordinator/rules/jobs/job_kinds.h"

namespace platy {

v1::WorkerStatus WorkerStatusOf(const WorkerPool& pool, const v1::Worker& worker) {
  v1::WorkerStatus status;
  status.set_id(worker.id());
  status.set_name(pool.NameOf(worker.id()));
  status.set_slots(worker.slots());
  status.set_verify_slots(worker.verify_slots());
  *status.mutable_labels() = worker.labels();
  status.set_connected(pool.SessionOf(worker.id()).has_value());
  status.set_draining(pool.IsDraining(worker.id()));
  if (!worker.credential().empty()) status.set_credential(worker.credential());
  if (!worker.run_id().empty()) status.set_run_id(worker.run_id());
  for (const std::string& token : pool.LeasesOf(worker.id())) {
    const v1::Lease& lease = pool.leases().at(token).lease;
    *(FactsOf(lease.kind()).runs_agent ? status.add_attempts() : status.add_verifications()) =
        lease.task_id().empty() ? "the branch" : lease.task_id();
  }
  return status;
}

}  // namespace platy
