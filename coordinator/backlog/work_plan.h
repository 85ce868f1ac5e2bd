// Turns items and their plans into the tasks of a run.
#ifndef PLATY_COORDINATOR_BACKLOG_WORK_PLAN_H_
#define PLATY_COORDINATOR_BACKLOG_WORK_PLAN_H_

#include <string>
#include <vector>

#include "coordinator/backlog/gates.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

// The work of the items and of all their open dependencies, by id. An id without a file is held.
std::vector<ItemWork> PlanWork(const Backlog& backlog, const std::vector<std::string>& item_ids,
                               const v1::Workflow& workflow, const Decisions& decisions);

// The same for one item alone, without critical paths.
ItemWork WorkOf(const BacklogItem& item, const v1::Workflow& workflow, const Decisions& decisions);

// The item as one task, whatever its plan says.
v1::TaskSpec WholeItem(const BacklogItem& item);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_WORK_PLAN_H_
