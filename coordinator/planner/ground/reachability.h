#ifndef PLATY_COORDINATOR_PLANNER_GROUND_REACHABILITY_H_
#define PLATY_COORDINATOR_PLANNER_GROUND_REACHABILITY_H_

#include <cstdint>
#include <vector>

#include "coordinator/planner/budget.h"
#include "coordinator/planner/language/model.h"

namespace platy::planner {

// The atoms, fluents and action instances that can occur if deletes are ignored. It may hold too
// many, never too few.
struct Reachable {
  // For a fluent, kAdded means that something changes it.
  enum Flag : uint8_t { kInitial = 1, kAdded = 2, kDeleted = 4 };

  // Each is a symbol and its objects. After the model's symbols come two for each action: its
  // start and its end.
  TupleTable<int> atoms;
  std::vector<uint8_t> flags;
  std::vector<double> initial_values;
  // The instances that can run to their end, each as the action's number and its objects.
  std::vector<std::vector<int>> actions;
};

// Relaxes the model to a Datalog program and evaluates that bottom up (Helmert 2009).
Reachable Explore(const Model& model, Meter& meter);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_GROUND_REACHABILITY_H_
