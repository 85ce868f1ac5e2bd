#ifndef PLATY_COORDINATOR_PLANNER_CHECK_WORLD_H_
#define PLATY_COORDINATOR_PLANNER_CHECK_WORLD_H_

#include <string>
#include <vector>

#include "coordinator/planner/language/model.h"

namespace platy::planner {

// A reason why something evaluated as it did: a variable had this value, or was within this bound.
struct Reliance {
  enum Kind { kExactly, kAtLeast, kAtMost };
  int variable = 0;
  Kind kind = kExactly;
  double value = 0;
};

// A state of the lifted model, evaluated straight from the formulas. It shares nothing with the
// grounder or the search, whose plans it checks. A variable is a ground atom (0 or 1) or fluent.
class World {
 public:
  explicit World(const Model& model);

  int VariableOf(const Atom& atom, const Binding& binding);
  std::string Show(int variable) const { return model_.Show(variables_[variable]); }
  bool IsFluent(int variable) const { return model_.symbols[variables_[variable][0]].is_function; }
  double Get(int variable) const { return values_[variable]; }
  const std::vector<double>& values() const { return values_; }
  void Set(int variable, double value);

  // With `wanted` false, whether its negation holds. Comparing undefined values satisfies neither.
  bool Holds(const Formula& formula, Binding& binding, bool wanted = true);
  // Likewise, but in every state, on the strength of facts that never change.
  bool AlwaysHolds(const Formula& formula, Binding& binding, bool wanted = true);
  double Value(const Expression& expression, const Binding& binding);

  // Until TakeReliances, notes enough to make Holds and Value give the same answers again.
  void StartRecording();
  std::vector<Reliance> TakeReliances();

  // What `?duration`, `total-time` and `is-violated` stand for.
  double duration = 0;
  double total_time = 0;
  std::vector<int> violations;

 private:
  struct Derivation {
    bool holds = false;
    bool settled = false;
    std::vector<int> dependents;
  };
  // The derived atoms of one stratum that are being brought to their least fixpoint.
  struct Fixpoint {
    int stratum = 0;
    int current = 0;
    std::vector<int> members, unchecked;
  };

  double Read(const Atom& atom, const Binding& binding);
  bool Combine(const Formula& formula, Binding& binding, bool wanted);
  bool CompareSides(const Formula& formula, const Binding& binding, bool wanted);
  double Slope(const Expression& expression, const Binding& binding, int variable);
  bool Derive(const Atom& atom, const Binding& binding);
  bool SomeRuleFires(int derived);
  void ForgetDerivations();

  const Model& model_;
  TupleTable<int> variables_;
  std::vector<double> values_;
  TupleTable<int> derived_atoms_;
  std::vector<Derivation> derivations_;
  Fixpoint* fixpoint_ = nullptr;
  std::vector<int> key_;
  bool static_only_ = false;
  bool recording_ = false;
  // What rules read is kept apart: a derivation is reused, so its reasons are never taken back.
  std::vector<Reliance> reliances_, rule_reliances_;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_CHECK_WORLD_H_
