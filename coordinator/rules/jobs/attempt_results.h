// What an attempt's result means for its task.
#ifndef PLATY_COORDINATOR_RULES_JOBS_ATTEMPT_RESULTS_H_
#define PLATY_COORDINATOR_RULES_JOBS_ATTEMPT_RESULTS_H_

#include "coordinator/rules/state.h"

namespace platy {

void EndAttempt(State& state, v1::FinishJobRequest result);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_ATTEMPT_RESULTS_H_
