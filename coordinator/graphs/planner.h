// Turns a brief into a plan without a model. The same brief and files give the same plan.
#ifndef PLATY_COORDINATOR_GRAPHS_PLANNER_H_
#define PLATY_COORDINATOR_GRAPHS_PLANNER_H_

#include <string>

#include "platy/v1/plato_shapes.pb.h"

namespace platy::graphs {

// A child that reads, one that writes for each disjoint part of the scope, and one that reviews.
// `root` is the repository's top folder, or empty if there is none to look at.
v1::PlatoPlan PlanFor(const v1::PlatoBrief& brief, const std::string& root);

// The top folder of the repository that holds the workspace, or "" if there is none.
std::string RepositoryOf(const std::string& workspace);

// Moves `runtimeId` to `agent`, where plans show it.
void SettleAgent(v1::PlatoStart& parent);

}  // namespace platy::graphs

#endif  // PLATY_COORDINATOR_GRAPHS_PLANNER_H_
