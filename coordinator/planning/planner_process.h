// The planner in a process of its own, so that no search can starve or crash the coordinator.
#ifndef PLATY_COORDINATOR_PLANNING_PLANNER_PROCESS_H_
#define PLATY_COORDINATOR_PLANNING_PLANNER_PROCESS_H_

#include "absl/status/statusor.h"
#include "common/process/signals.h"
#include "platy/v1/planner.pb.h"

namespace platy {

// The hidden command of this binary that calls ServePlannerJob.
inline constexpr char kPlannerCommand[] = "pddl-process";

// Starts the process and waits for its answer. If it breaks its memory cap or overruns its time
// limit, a solve still gets the best plan that it had reported.
absl::StatusOr<v1::PlannerAnswer> RunPlannerJob(const v1::PlannerJob& job, const Latch& cancel);

// The other side: one job from stdin, answers to stdout. Exits at once if stdin ends.
absl::Status ServePlannerJob();

}  // namespace platy

#endif  // PLATY_COORDINATOR_PLANNING_PLANNER_PROCESS_H_
