#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_PARTITION_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_PARTITION_H_

#include <cstdint>
#include <vector>

#include "coordinator/planner/budget.h"
#include "coordinator/planner/ground/task.h"
#include "coordinator/planner/planner.h"

namespace platy::planner {

struct Stage {
  std::vector<int> goal_parts;  // Indexes into the task's.
  std::vector<Step> steps;      // Any times count from the stage's start.
};

struct Partition {
  std::vector<Stage> stages;  // None, or at least two.
  int64_t evaluated = 0;
};

// Subgoal partitioning (Chen, Wah & Hsu 2006): groups the parts of the goal that one action touches
// together, and solves each group from the state that the last one left, keeping the earlier goals.
// A group that cannot be solved from there is merged with the one before. Uses at most half of the
// time that is left. For tasks without wishes or timed snaps.
Partition SolvePartitioned(const Model& model, Task task, Options options, const Budget& budget);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_PARTITION_H_
