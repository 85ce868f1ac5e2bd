// Starting attempts within the limits of their run.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_SCHEDULER_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_SCHEDULER_H_

#include <optional>
#include <string>

#include "coordinator/rules/state.h"

namespace platy {

// Why the run starts no such task until a person acts, or "".
std::string WhyNoneCanStart(const State& state, const RunEntry& run, const Needs& needs);
// How many of its startable tasks that holds for.
int CountUnstartable(const State& state, const RunEntry& run);
// What it could reserve for one more attempt. Nothing if it has to wait.
std::optional<v1::Budget> NextShare(const State& state, const RunEntry& run);
// Whether the agent could start now, if there is budget.
bool CanStart(const State& state, const RunEntry& run, v1::JobKind kind, const Needs& needs);

void StartAttempts(State& state, RunEntry& run);
void BeginAttempt(State& state, TaskEntry& task, const v1::Lease& lease, const std::string& run_id,
                  const std::string& agent, const v1::Budget& allowance = {});
// Pauses the task if it waits for an answer or has no agent left. Returns whether it did.
bool PauseIfStuck(State& state, TaskEntry& task, const v1::RunSettings& settings);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_SCHEDULER_H_
