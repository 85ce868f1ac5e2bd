// What a task's allowed tools come to. The names are those of the worker tool catalog.
#ifndef PLATY_COORDINATOR_RULES_JOBS_TOOL_LIMITS_H_
#define PLATY_COORDINATOR_RULES_JOBS_TOOL_LIMITS_H_

#include "platy/v1/worker.pb.h"

namespace platy {

// Reading is always allowed. Without `apply_patch` no change lands, whatever the agent does.
v1::ToolLimits LimitsOf(const v1::TaskSpec& task);

// By its own word, or because it has no tool to change anything with.
bool MayChangeNothing(const v1::TaskSpec& task);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_TOOL_LIMITS_H_
