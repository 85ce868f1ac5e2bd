// Keeping tasks' records true to the snapshots that git has.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_SAVED_WORK_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_SAVED_WORK_H_

#include <string>

#include "absl/status/status.h"
#include "coordinator/rules/commands.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

// A `ref` is the snapshot's, for the log.
class SavedWorkCommands : public Commands {
 public:
  using Commands::Commands;

  // Gives an attempt that has yet to begin the work that its store has forgotten.
  void Recall(const std::string& lease, const v1::Work& work, const std::string& ref);
  // The same for a task that has never been started.
  absl::Status Adopt(const ItemWork& item, const std::string& task_id, const v1::Work& work,
                     const std::string& ref);
  // The commit is gone from git, so the task starts from the branch.
  absl::Status Lose(const std::string& task_id, const std::string& commit);
  // The same on request, for a task that is in no run and not busy.
  void Drop(const std::string& task_id);
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_SAVED_WORK_H_
