// Checks a plan against the lifted model, by the semantics of PDDL2.1 (Fox & Long 2003).
#ifndef PLATY_COORDINATOR_PLANNER_CHECK_VALIDATOR_H_
#define PLATY_COORDINATOR_PLANNER_CHECK_VALIDATOR_H_

#include <vector>

#include "coordinator/planner/check/world.h"
#include "coordinator/planner/language/model.h"
#include "coordinator/planner/plan.h"

namespace platy::planner {

struct Write {
  enum Kind { kDelete, kAdd, kShift, kSet };
  int variable = 0;
  Kind kind = kAdd;
  double value = 0;  // For kShift, the amount.
};

// What a valid plan read and wrote, in order.
struct Trace {
  struct Event {
    int step = kNone;  // kNone for a timed literal, and for the goal, which is last.
    std::vector<Reliance> reliances;
    std::vector<Write> writes;
  };
  struct Variable {
    double initial = 0;
    bool is_fluent = false;
    bool constrained = false;  // A trajectory constraint depends on it.
  };
  std::vector<Event> events;
  std::vector<Variable> variables;
};

Validation CheckPlan(const Model& model, const std::vector<Step>& steps, Trace* trace = nullptr);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_CHECK_VALIDATOR_H_
