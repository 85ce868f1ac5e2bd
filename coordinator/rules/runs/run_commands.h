// The life of a run.
#ifndef PLATY_COORDINATOR_RULES_RUNS_RUN_COMMANDS_H_
#define PLATY_COORDINATOR_RULES_RUNS_RUN_COMMANDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/rules/commands.h"
#include "coordinator/rules/scheduling/surfaces.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

// One look at the backlog.
struct BacklogReading {
  // A later reading has a higher number, and an earlier one never follows it.
  int64_t number = 0;
  // The last event from before it: a task that had landed by then, and is open all the same, has
  // left the branch.
  int64_t as_of = -1;
  // These stand for the files and the commits that were read.
  std::string files;
  std::string tips;
};

class RunCommands : public Commands {
 public:
  using Commands::Commands;

  // `run` has all but its id, state, items and time. Returns its id.
  absl::StatusOr<std::string> Start(v1::Run run, std::vector<ItemWork> items,
                                    const BacklogReading& reading = {});
  // Gives an active run more items. Those that are `named` and have failed in it are tried again.
  void Widen(const std::string& run_id, const Strings& named, std::vector<ItemWork> items);
  // Tells the run what the backlog says now.
  void Update(const std::string& run_id, const std::vector<ItemWork>& items,
              const BacklogReading& reading = {});
  // Tells the run where others have moved its branch, unless it has left `known_tip` meanwhile.
  void NoteTip(const std::string& run_id, const std::string& known_tip, const std::string& tip);
  // Starts a run that lands one commit that no agent has made. `spec` has its message, and `work`
  // may be empty. Returns the run's id.
  absl::StatusOr<std::string> LandCommit(v1::Run run, const v1::TaskSpec& spec,
                                         const v1::Work& work);
  void Stop(const std::string& run_id, const std::string& reason);
  void WatcherCame(const std::string& run_id);
  // One that `may_return` is waited for, as after a restart.
  void WatcherLeft(const std::string& run_id, bool may_return = false);
};

// Says in the log that the new run is `doing` something.
RunEntry& OpenRun(State& state, v1::Run run, const std::string& doing);
bool IsOver(const State& state, const RunEntry& run);
void EndRun(State& state, RunEntry& run);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_RUNS_RUN_COMMANDS_H_
