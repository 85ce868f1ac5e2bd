#ifndef PLATY_COORDINATOR_HANDOFFS_RECONCILE_H_
#define PLATY_COORDINATOR_HANDOFFS_RECONCILE_H_

#include "coordinator/handlers/tool_call.h"
#include "platy/v1/queue.pb.h"

namespace platy {

// Where the handoffs, the evidence, the findings and git disagree.
absl::StatusOr<v1::Reconciliation> Reconcile(ToolCall& call);

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDOFFS_RECONCILE_H_
