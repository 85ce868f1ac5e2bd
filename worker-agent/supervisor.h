// The worker-agent: supervises one job in one slot, from checkout to result.
#ifndef PLATY_WORKER_AGENT_SUPERVISOR_H_
#define PLATY_WORKER_AGENT_SUPERVISOR_H_

#include "absl/status/statusor.h"
#include "common/rpc/client.h"
#include "platy/v1/worker.pb.h"

namespace platy {

// The whole life of a worker-agent process. It reads a Handover from stdin, hands in whatever the
// slot's last job left behind, and does the job. Then it writes a line to stdout and reads the
// next. When stdin ends or a signal comes it stops its job, saves the work and returns. An error
// means that a result could not be delivered; it stays in the slot.
absl::Status Supervise();

// The coordinator that the handover names.
absl::StatusOr<rpc::Client> ClientFor(const v1::Handover& handover);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_SUPERVISOR_H_
