// Tells the tasks that others can wait for from those that move only when a person acts.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_UNDER_WAY_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_UNDER_WAY_H_

#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

// Work that waits in a merge queue with no run may never land.
inline bool IsUnderWay(const TaskEntry& task) {
  return task.state() == v1::TASK_STATE_RUNNING ||
         (task.state() == v1::TASK_STATE_MERGING && task.owner() != nullptr);
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_UNDER_WAY_H_
