// The parts of a ProjectSummary that do not depend on what a watcher has been told.
#ifndef PLATY_COORDINATOR_DASHBOARD_PROJECT_SUMMARY_H_
#define PLATY_COORDINATOR_DASHBOARD_PROJECT_SUMMARY_H_

#include <string>

#include "coordinator/backlog/project.h"
#include "coordinator/rules/state.h"
#include "platy/v1/dashboard.pb.h"

namespace platy::dashboard {

void AddRuns(const State& state, v1::ProjectSummary& summary);
void AddWarnings(const ProjectView& view, v1::ProjectSummary& summary);
// With a `search_path`, only the agents whose programs are there.
void AddAgents(const Config& config, const std::string& root, const std::string* search_path,
               v1::ProjectSummary& summary);

}  // namespace platy::dashboard

#endif  // PLATY_COORDINATOR_DASHBOARD_PROJECT_SUMMARY_H_
