// What a run would do.
#ifndef PLATY_COORDINATOR_RULES_RUNS_REHEARSAL_H_
#define PLATY_COORDINATOR_RULES_RUNS_REHEARSAL_H_

#include <vector>

#include "absl/status/status.h"
#include "coordinator/rules/scheduling/task_graph.h"
#include "platy/v1/run.pb.h"

namespace platy {

// Plays the run on a state of its own, in which every task lands at once. Fills the order, the
// steps and the blocked items.
absl::Status Rehearse(const v1::Run& run, const std::vector<ItemWork>& work,
                      v1::StartRunResponse& response);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_RUNS_REHEARSAL_H_
