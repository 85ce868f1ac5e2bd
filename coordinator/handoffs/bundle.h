#ifndef PLATY_COORDINATOR_HANDOFFS_BUNDLE_H_
#define PLATY_COORDINATOR_HANDOFFS_BUNDLE_H_

#include "coordinator/handlers/tool_call.h"
#include "platy/v1/records.pb.h"

namespace platy {

// From the item and its plan as they are now. Without `verification`, the commands are the task's
// own, else those of `run.verify`.
absl::StatusOr<v1::Bundle> MakeBundle(ToolCall& call, const v1::HandoffTask& task,
                                      const Strings& verification, v1::ExecutionMode mode);

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDOFFS_BUNDLE_H_
