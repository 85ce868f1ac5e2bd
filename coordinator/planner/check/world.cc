#include "coordinator/planner/check/world.h"

#include <cmath>
#include <utility>

namespace platy::planner {
namespace {

// Turns a strict bound into one that includes its end.
constexpr double kStrictMargin = 1e-7;

}  // namespace

World::World(const Model& model) : violations(model.preference_names.size()), model_(model) {
  for (const Change& change : model.init) {
    Set(VariableOf(change.target, {}), change.kind == Change::kAdd ? 1 : change.value.number);
  }
}

int World::VariableOf(const Atom& atom, const Binding& binding) {
  KeyOf(atom, binding, key_);
  const int variable = variables_.Intern(key_);
  values_.resize(variables_.size(), model_.symbols[atom.symbol].is_function ? NAN : 0);
  return variable;
}

void World::Set(int variable, double value) {
  values_[variable] = value;
  ForgetDerivations();
}

void World::ForgetDerivations() {
  if (derivations_.empty()) return;
  derived_atoms_ = {};
  derivations_.clear();
}

void World::StartRecording() {
  recording_ = true;
  ForgetDerivations();
}

std::vector<Reliance> World::TakeReliances() {
  recording_ = false;
  reliances_.insert(reliances_.end(), rule_reliances_.begin(), rule_reliances_.end());
  rule_reliances_.clear();
  return std::exchange(reliances_, {});
}

double World::Read(const Atom& atom, const Binding& binding) {
  const Symbol& symbol = model_.symbols[atom.symbol];
  if (recording_ && symbol.changes) {
    const int variable = VariableOf(atom, binding);
    (fixpoint_ == nullptr ? reliances_ : rule_reliances_)
        .push_back({variable, Reliance::kExactly, values_[variable]});
    return values_[variable];
  }
  KeyOf(atom, binding, key_);
  const int variable = variables_.Find(key_);
  return variable != kNone ? values_[variable] : symbol.is_function ? NAN : 0;
}

double World::Value(const Expression& expression, const Binding& binding) {
  switch (expression.kind) {
    case Expression::kNumber:
      return expression.number;
    case Expression::kFluent:
      return Read(expression.fluent, binding);
    case Expression::kDuration:
      return duration;
    case Expression::kTotalTime:
      return total_time;
    case Expression::kViolations:
      return violations[expression.preference];
    case Expression::kArithmetic:
      break;
  }
  double value = Value(expression.operands[0], binding);
  for (const Expression& operand : std::span(expression.operands).subspan(1)) {
    value = Calculate(expression.op, value, Value(operand, binding));
  }
  return value;
}

// How much the expression grows with the variable; NaN if that is not constant.
double World::Slope(const Expression& expression, const Binding& binding, int variable) {
  if (expression.kind == Expression::kFluent)
    return VariableOf(expression.fluent, binding) == variable;
  if (expression.kind != Expression::kArithmetic) return 0;
  double value = Value(expression.operands[0], binding);
  double slope = Slope(expression.operands[0], binding, variable);
  for (const Expression& operand : std::span(expression.operands).subspan(1)) {
    const double right = Value(operand, binding);
    const double right_slope = Slope(operand, binding, variable);
    if (expression.op == Operator::kAdd || expression.op == Operator::kSubtract) {
      slope = Calculate(expression.op, slope, right_slope);
    } else if (right_slope == 0) {
      slope = Calculate(expression.op, slope, right);
    } else {
      slope = slope == 0 && expression.op == Operator::kMultiply ? value * right_slope : NAN;
    }
    value = Calculate(expression.op, value, right);
  }
  return slope;
}

bool World::CompareSides(const Formula& formula, const Binding& binding, bool wanted) {
  const Comparator comparator = wanted ? formula.comparator : Opposite(formula.comparator);
  const size_t mark = reliances_.size();
  const double difference = Value(formula.sides[0], binding) - Value(formula.sides[1], binding);
  if (!Compare(comparator, difference)) return false;
  if (reliances_.size() != mark + 1 || comparator == Comparator::kEqual ||
      comparator == Comparator::kUnequal) {
    return true;
  }
  // An inequality that is linear in one fluent needs a bound on it, not its very value.
  Reliance reliance = reliances_.back();
  const double slope = Slope(formula.sides[0], binding, reliance.variable) -
                       Slope(formula.sides[1], binding, reliance.variable);
  if (slope != 0 && !std::isnan(slope)) {
    const bool from_below = (comparator >= Comparator::kAtLeast) == (slope > 0);
    const bool strict = comparator == Comparator::kLess || comparator == Comparator::kGreater;
    reliance.kind = from_below ? Reliance::kAtLeast : Reliance::kAtMost;
    reliance.value += -difference / slope + strict * (from_below ? kStrictMargin : -kStrictMargin);
  }
  reliances_.resize(mark);
  reliances_.push_back(reliance);
  return true;
}

bool World::Combine(const Formula& formula, Binding& binding, bool wanted) {
  const bool needs_all =
      (formula.kind == Formula::kAnd || formula.kind == Formula::kForall) == wanted;
  const bool undecided = model_.ForEach(formula.variables, binding, [&] {
    for (size_t i = 0; i < formula.parts.size(); ++i) {
      const bool flips = formula.kind == Formula::kImply && i == 0;
      if (Holds(formula.parts[i], binding, wanted != flips) != needs_all) return false;
    }
    return true;
  });
  return undecided == needs_all;
}

bool World::Holds(const Formula& formula, Binding& binding, bool wanted) {
  const size_t mark = reliances_.size();
  bool holds = false;
  if (formula.kind == Formula::kAtom) {
    const Symbol& symbol = model_.symbols[formula.atom.symbol];
    if (static_only_ && symbol.changes) return false;
    holds = wanted ==
            (symbol.is_derived ? Derive(formula.atom, binding) : Read(formula.atom, binding) != 0);
  } else if (formula.kind == Formula::kSame) {
    holds = wanted ==
            (Resolve(formula.atom.terms[0], binding) == Resolve(formula.atom.terms[1], binding));
  } else if (formula.kind == Formula::kCompare) {
    holds = (!static_only_ || fixpoint_ != nullptr) && CompareSides(formula, binding, wanted);
  } else if (formula.kind == Formula::kNot) {
    holds = Holds(formula.parts[0], binding, !wanted);
  } else {
    holds = Combine(formula, binding, wanted);
  }
  if (!holds) reliances_.resize(mark);
  return holds;
}

bool World::AlwaysHolds(const Formula& formula, Binding& binding, bool wanted) {
  static_only_ = true;
  const bool holds = Holds(formula, binding, wanted);
  static_only_ = false;
  return holds;
}

bool World::SomeRuleFires(int derived) {
  const std::vector<int> key(derived_atoms_[derived].begin(), derived_atoms_[derived].end());
  Binding binding = model_.NewBinding();
  for (const Rule& rule : model_.rules) {
    bool applies = rule.symbol == key[0];
    for (size_t i = 0; applies && i < rule.parameters.size(); ++i) {
      binding[i] = key[i + 1];
      applies = model_.IsA(binding[i], rule.parameters[i].type);
    }
    if (applies && Holds(rule.body, binding)) return true;
  }
  return false;
}

// On demand: only the atoms that this one leads to are evaluated. Each starts out false, and is
// checked again when one that it used turns true.
bool World::Derive(const Atom& atom, const Binding& binding) {
  KeyOf(atom, binding, key_);
  const int derived = derived_atoms_.Intern(key_);
  const bool is_new = derived == static_cast<int>(derivations_.size());
  if (is_new) derivations_.emplace_back();
  if (derivations_[derived].holds || derivations_[derived].settled)
    return derivations_[derived].holds;

  const int stratum = model_.symbols[atom.symbol].stratum;
  if (fixpoint_ != nullptr && fixpoint_->stratum == stratum) {
    derivations_[derived].dependents.push_back(fixpoint_->current);
    if (is_new) {
      fixpoint_->members.push_back(derived);
      fixpoint_->unchecked.push_back(derived);
    }
    return false;
  }
  Fixpoint fixpoint = {stratum, derived, {derived}, {derived}};
  Fixpoint* const outer = std::exchange(fixpoint_, &fixpoint);
  while (!fixpoint.unchecked.empty()) {
    const int current = fixpoint.current = fixpoint.unchecked.back();
    fixpoint.unchecked.pop_back();
    if (derivations_[current].holds || !SomeRuleFires(current)) continue;
    derivations_[current].holds = true;
    for (const int dependent : derivations_[current].dependents)
      fixpoint.unchecked.push_back(dependent);
  }
  fixpoint_ = outer;
  for (const int member : fixpoint.members) derivations_[member].settled = true;
  return derivations_[derived].holds;
}

}  // namespace platy::planner
