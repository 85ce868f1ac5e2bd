// platy.yaml.
#ifndef PLATY_COORDINATOR_BACKLOG_CONFIG_H_
#define PLATY_COORDINATOR_BACKLOG_CONFIG_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "coordinator/rules/scheduling/surfaces.h"
#include "platy/v1/forge.pb.h"
#include "platy/v1/project.pb.h"

namespace platy {

// A value that is missing or wrong has its default.
struct Config {
  std::string id_prefix = "PROJ";
  std::string items_dir = "backlog/items";
  std::string epics_dir = "backlog/epics";
  v1::Workflow workflow;
  // As far as it is written.
  v1::ForgeSettings forge;
  // `run.land: pull_request`, and `run.commit_subject`.
  bool pull_requests = false;
  std::string commit_subject;

  // Without its own agent. `branch` is empty and `verifiers` is 0 unless they are set.
  v1::RunSettings run;
  // Shell commands that are told when something needs a person, and when a run ends.
  Strings notify;
  std::string agent;
  int agent_line = 0;
  // The CLIs that Platy knows, and those under run.agents.
  std::map<std::string, v1::Agent> agents;

  // Those under `run` stop only a run.
  Strings problems;
  Strings run_problems;
};

Config ParseConfig(absl::string_view bytes);

// A missing file gives the defaults.
Config LoadConfig(const std::string& root);

// The agent called `name`, else the configured one, else the first one installed. With a
// `search_path`, its program must be there or in the project.
absl::StatusOr<v1::Agent> ChooseAgent(const Config& config, const std::string& name,
                                      const std::string& root, const std::string* search_path);

// Only the letters, in upper case.
std::string CleanIdPrefix(absl::string_view text);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_CONFIG_H_
