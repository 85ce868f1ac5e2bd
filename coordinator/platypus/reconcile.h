#ifndef PLATY_COORDINATOR_PLATYPUS_RECONCILE_H_
#define PLATY_COORDINATOR_PLATYPUS_RECONCILE_H_

#include "coordinator/platypus/tool_call.h"
#include "platy/v1/queue.pb.h"

namespace platy::platypus {

// Where the handoffs, the evidence, the findings and git disagree.
absl::StatusOr<v1::Reconciliation> Reconcile(ToolCall& call);

}  // namespace platy::platypus

#endif  // PLATY_COORDINATOR_PLATYPUS_RECONCILE_H_
