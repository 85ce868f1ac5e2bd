#ifndef PLATY_COORDINATOR_PLANNER_GROUND_INSTANTIATOR_H_
#define PLATY_COORDINATOR_PLANNER_GROUND_INSTANTIATOR_H_

#include <vector>

#include "coordinator/planner/budget.h"
#include "coordinator/planner/ground/reachability.h"
#include "coordinator/planner/ground/task.h"

namespace platy::planner {

// Turns lifted formulas into a task's conditions and expressions under the present binding. What
// cannot change becomes a constant; the rest become the task's facts and fluents as they are met.
class Instantiator {
 public:
  Instantiator(const Model& model, const Reachable& reachable, Meter& meter, Task& task);

  Binding binding;
  // The expression that `?duration` stands for.
  int duration = Logic::kZero;

  int ConditionOf(const Formula& formula, bool wanted = true);
  int ExpressionOf(const Expression& expression);
  // The fact or fluent, or kNone if it is constant.
  int VariableOf(const Atom& atom);
  // Appends it as Snap::mentions wants it, unless it is constant.
  void Mention(const Atom& atom, std::vector<int>& mentions);

  // For the planner's own use. They start out false, or 0.
  int NewFact() { return task_.facts++; }
  int NewFluent();

  // Defines the derived facts that were met, and packs the initial state.
  void Finish();

 private:
  int Find(const Atom& atom);
  int VariableOf(int atom);
  int Combine(const Formula& formula, bool wanted);
  Axiom Define(int atom);

  const Model& model_;
  const Reachable& reachable_;
  Meter& meter_;
  Task& task_;
  std::vector<int> variables_;  // By reachable atom.
  std::vector<int> true_facts_;
  std::vector<double> fluent_values_;
  std::vector<int> derived_atoms_;
  std::vector<int> key_;
  std::vector<int> parts_;  // A stack.
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_GROUND_INSTANTIATOR_H_
