// The state in words: why each task waits, and how a run stands. Nothing here changes it.
#ifndef PLATY_COORDINATOR_RULES_EXPLAIN_H_
#define PLATY_COORDINATOR_RULES_EXPLAIN_H_

#include <string>
#include <vector>

#include "coordinator/rules/state.h"
#include "platy/v1/run.pb.h"

namespace platy {

std::string ReasonFor(const State& state, const TaskEntry& task);

// Of an item's tasks, the one that says most about the item. `tasks` is not empty.
const TaskEntry& Foremost(const std::vector<const TaskEntry*>& tasks);

v1::RunProgress ProgressOf(const State& state, const RunEntry& run);
v1::RunReport ReportOn(const State& state, const RunEntry& run);

// A report lists those among its failed items.
int CountCancelled(const v1::RunReport& report);

// "5 landed, 1 failed, 2 blocked"
std::string Summarize(const v1::RunReport& report);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_EXPLAIN_H_
