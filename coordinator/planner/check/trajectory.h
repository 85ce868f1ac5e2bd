#ifndef PLATY_COORDINATOR_PLANNER_CHECK_TRAJECTORY_H_
#define PLATY_COORDINATOR_PLANNER_CHECK_TRAJECTORY_H_

#include <optional>
#include <string>
#include <vector>

#include "coordinator/planner/check/world.h"

namespace platy::planner {

// Follows a model's :constraints through the states of a plan (Gerevini et al. 2009).
class Trajectory {
 public:
  Trajectory(const Model& model, World& world);

  // Each returns a hard constraint that is now broken, or "".
  // Call it for the initial state, at time 0, and after each happening.
  std::string Observe(double time);
  // Call it once, last. It adds the broken preferences to the world's violations.
  std::string Finish();

 private:
  struct Clause {
    const Formula* formula;
    Binding binding;
    int instance;  // Of a preference, or kNone if hard.
    bool broken = false;
    bool held = true;      // Its first condition, in the last state.
    bool reached = false;  // The condition that it waits for, in some state.
    std::optional<double> owed_since;
  };

  void AddClauses(const Formula& formula, Binding& binding, int instance);
  void Advance(Clause& clause, double time);
  std::string BrokenHardClause() const;

  const Model& model_;
  World& world_;
  std::vector<Clause> clauses_;
  std::vector<int> instance_names_;
  double last_time_ = 0;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_CHECK_TRAJECTORY_H_
