// Between the API's messages and the planner library, which knows nothing of them.
#ifndef PLATY_COORDINATOR_PLANNING_JOBS_H_
#define PLATY_COORDINATOR_PLANNING_JOBS_H_

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "platy/v1/planner.pb.h"

namespace platy {

struct Budget {
  absl::Duration time;
  int64_t memory_bytes = 0;
};

// Fails if the job's options ask for too much or too little.
absl::StatusOr<Budget> BudgetOf(const v1::PlannerJob& job);

// `on_interim` gets each better plan of a solve.
absl::StatusOr<v1::PlannerAnswer> DoJob(
    const v1::PlannerJob& job, const std::function<void(const v1::PlannerAnswer&)>& on_interim);

}  // namespace platy

#endif  // PLATY_COORDINATOR_PLANNING_JOBS_H_
