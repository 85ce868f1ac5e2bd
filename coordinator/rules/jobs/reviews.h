// The reviewer's jobs. A review is recorded and paid for like an attempt.
#ifndef PLATY_COORDINATOR_RULES_JOBS_REVIEWS_H_
#define PLATY_COORDINATOR_RULES_JOBS_REVIEWS_H_

#include <string>

#include "coordinator/rules/state.h"

namespace platy {

// The lease of the task's running review, or null.
const LeaseEntry* FindReview(const State& state, const std::string& task_id);

void StartReviews(State& state, RunEntry& run);
// Ends the reviews of work that has left the merge queue, and with `run`, all of that run's.
void DropReviews(State& state, const RunEntry* run = nullptr);
void EndReview(State& state, const v1::FinishJobRequest& result);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_REVIEWS_H_
