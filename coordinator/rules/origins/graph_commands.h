// Task graphs: tasks without a file, whose run lands on a branch of its own.
#ifndef PLATY_COORDINATOR_RULES_ORIGINS_GRAPH_COMMANDS_H_
#define PLATY_COORDINATOR_RULES_ORIGINS_GRAPH_COMMANDS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/rules/commands.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

namespace v1 {
class PlatoRecord;
}

class GraphCommands : public Commands {
 public:
  using Commands::Commands;

  // These three return the id of the run that they start, or "" if one is going already.
  absl::StatusOr<std::string> Start(const v1::Run& run, const ItemWork& work,
                                    const v1::PlatoRecord& record);
  // Tasks that have failed or were cancelled stay so. `run` is looked at only if one is needed.
  absl::StatusOr<std::string> EnsureRun(const std::string& graph_id,
                                        const absl::StatusOr<v1::Run>& run);
  // `item` has the one task that takes the graph's branch, as `work`, to the target.
  absl::StatusOr<std::string> Land(const v1::Run& run, const ItemWork& item, const v1::Work& work);

  // Lets a task go on, whatever has stopped it. Fails if only a change to its agent can.
  absl::Status Resume(const std::string& task_id, const v1::RunSettings* fresh_settings);
  // Says no to the task's question, which fails the task.
  absl::Status Reject(const std::string& task_id, const std::string& approval_id,
                      const std::string& reason);
};

// The key of the name row that leads to the newest graph's id, and of the one for a caller's id.
inline constexpr char kNewestGraphKey[] = "newest graph";
inline std::string GraphNameKey(const std::string& task_id) { return "task " + task_id; }

std::vector<Row> NameRowsOf(const v1::PlatoRecord& record);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_ORIGINS_GRAPH_COMMANDS_H_
