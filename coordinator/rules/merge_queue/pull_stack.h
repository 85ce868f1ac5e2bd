// What a task's pull request builds on.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_PULL_STACK_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_PULL_STACK_H_

#include <string>
#include <vector>

#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

struct Stack {
  // The commits of `under`, as far as they have any.
  std::vector<std::string> Heads() const;
  bool IsAsIn(const v1::Proposal& proposal) const;

  // The tasks that have not landed, and that it depends on or that are earlier commits of its item.
  std::vector<const TaskEntry*> under;
  // One of them that cannot be built on now, or null.
  const TaskEntry* missing = nullptr;
  // Each other task of its item has landed or is under it.
  bool is_last = true;
};

Stack StackOf(const TaskGraph& graph, const TaskEntry& task);

// The tasks of other items with an open pull request that it builds on, directly or not. None
// builds on a later one.
std::vector<const TaskEntry*> PullsUnder(const TaskGraph& graph, const TaskEntry& task);

// The branch of the item's pull request.
std::string PullBranchOf(const v1::TaskSpec& spec);

// The task's spec. Once it has a pull request, it answers for all of that, so it may change what
// any task of its item may.
v1::TaskSpec SpecWithReach(const TaskGraph& graph, const TaskEntry& task);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_PULL_STACK_H_
