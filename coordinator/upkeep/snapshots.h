// The snapshots under refs/platy/work/, and the tasks that they belong to.
#ifndef PLATY_COORDINATOR_UPKEEP_SNAPSHOTS_H_
#define PLATY_COORDINATOR_UPKEEP_SNAPSHOTS_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "coordinator/handlers/tool_call.h"

namespace platy::upkeep {

struct Snapshot {
  std::string ref;
  std::string task_id;
  std::string commit;
  // Whether the repository has the commit. If not, there is no time.
  bool readable = false;
  absl::Time time;
  // Its further parents keep the commits and stashes of its agent, which no later attempt gets.
  bool has_agent_commits = false;
};

// Oldest first.
absl::StatusOr<std::vector<Snapshot>> ListSnapshots(ToolCall& call);

// What the store says became of snapshots, by their commits.
struct Fates {
  std::set<std::string> superseded;
  std::map<std::string, v1::Landing> landed;
  std::set<std::string> landed_tasks;
};

absl::StatusOr<Fates> ReadFates(Store& store);

// All or none. A ref that has moved meanwhile is an error.
absl::Status DeleteRefs(ToolCall& call, const std::vector<Snapshot>& snapshots);

// The commit as work, based where it left the target branch.
absl::StatusOr<v1::Work> AsWork(ToolCall& call, const std::string& commit);

// Whether every file that the work changed is the same in `commit`.
bool IsContainedIn(ToolCall& call, const v1::Work& work, const std::string& commit);

// As they were last stored: all that the state holds.
absl::StatusOr<std::vector<v1::Task>> LiveTasks(Store& store);

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_SNAPSHOTS_H_
