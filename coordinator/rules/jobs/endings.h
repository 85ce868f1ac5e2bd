// What follows from the end of a job.
#ifndef PLATY_COORDINATOR_RULES_JOBS_ENDINGS_H_
#define PLATY_COORDINATOR_RULES_JOBS_ENDINGS_H_

#include <string>

#include "coordinator/rules/state.h"

namespace platy {

// Requires a live lease.
void EndJob(State& state, const v1::FinishJobRequest& result);
// Ends the job as lost, unless it has ended.
void LoseLease(State& state, const std::string& token, const std::string& why);
// A job whose agent, set-up or command does not work on one machine may work on another. If there
// is one, the job counts as interrupted. `failure` is null if it has none.
void BlameMachine(State& state, const v1::Lease& lease, const std::string& run_id,
                  const Needs& needs, v1::Failure* failure);
// Stops starting an agent that fails in the same way on several items, and fails none of them.
void BlameAgent(State& state, const TaskEntry& task, const v1::Attempt& attempt);
// Counts what the attempt used against its run, and learns from it how its agent is doing.
void Account(State& state, v1::Attempt& attempt);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_ENDINGS_H_
