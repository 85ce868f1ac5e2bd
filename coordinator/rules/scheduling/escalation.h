// Which agent a task's next attempt gets, under `run.escalate`.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_ESCALATION_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_ESCALATION_H_

#include "platy/v1/model.pb.h"

namespace platy {

// The first attempt has the task's own agent, and each failure goes one further along the list,
// passing over those that have given up. If all the rest have, the last of them stays.
void Escalate(const v1::RunSettings& settings, v1::Task& task);

// Whether the agent of its next attempt has given up on it.
bool HasNoAgentLeft(const v1::RunSettings& settings, const v1::Task& task);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_ESCALATION_H_
