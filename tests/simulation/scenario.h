// The backlog and the settings that a seed picks.
#ifndef PLATY_TESTS_SIMULATION_SCENARIO_H_
#define PLATY_TESTS_SIMULATION_SCENARIO_H_

#include <map>
#include <string>
#include <vector>

#include "platy/v1/model.pb.h"
#include "tests/simulation/timeline.h"

namespace platy::simulation {

inline constexpr int kLeaseMs = 1000;
inline constexpr char kBranch[] = "main";
inline constexpr char kGraph[] = "G1";
inline constexpr char kGraphBranch[] = "graph";
inline constexpr char kHost[] = "host";
inline constexpr char kLabel[] = "gpu";
inline constexpr char kHotFile[] = "CHANGELOG";

struct PlannedTask {
  v1::TaskSpec spec;
  // A task whose change conflicts with this one's, and one that fails together with it, unless
  // this one's work began after they had landed.
  std::string conflicts_with;
  std::string fails_with;
  // It conflicts with every other such task in the same way.
  bool changes_hot_file = false;
};

struct Scenario {
  Scenario(Random& random, bool is_bad_night);

  v1::RunSettings settings;
  bool pull_requests = false;
  bool auto_merge = false;
  // The ids of each item's tasks.
  std::map<std::string, std::vector<std::string>> items;
  // The same for the task graph, if there is one.
  std::vector<std::string> graph;
  // Of both, and the task that lands the graph.
  std::map<std::string, PlannedTask> tasks;
  // An MCP host asks for handoffs.
  bool has_host = false;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_SCENARIO_H_
