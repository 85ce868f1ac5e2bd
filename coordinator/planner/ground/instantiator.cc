#include "coordinator/planner/ground/instantiator.h"

#include <algorithm>

namespace platy::planner {

Instantiator::Instantiator(const Model& model, const Reachable& reachable, Meter& meter, Task& task)
    : binding(model.NewBinding()),
      model_(model),
      reachable_(reachable),
      meter_(meter),
      task_(task),
      variables_(reachable.atoms.size(), kNone) {}

int Instantiator::Find(const Atom& atom) {
  KeyOf(atom, binding, key_);
  return reachable_.atoms.Find(key_);
}

int Instantiator::NewFluent() {
  fluent_values_.push_back(0);
  return task_.fluents++;
}

int Instantiator::VariableOf(const Atom& atom) { return VariableOf(Find(atom)); }

int Instantiator::VariableOf(int atom) {
  if (atom == kNone) return kNone;
  int& variable = variables_[atom];
  if (variable != kNone) return variable;
  const Symbol& symbol = model_.symbols[reachable_.atoms[atom][0]];
  const int flags = reachable_.flags[atom];
  const bool initial = flags & Reachable::kInitial;
  // In a temporal task, even a write that changes nothing must be kept apart from the readers.
  const int varies = task_.temporal                   ? Reachable::kAdded | Reachable::kDeleted
                     : initial && !symbol.is_function ? Reachable::kDeleted
                                                      : Reachable::kAdded;
  if ((flags & varies) == 0) return kNone;
  if (symbol.is_function) {
    variable = NewFluent();
    fluent_values_.back() = reachable_.initial_values[atom];
    return variable;
  }
  variable = NewFact();
  if (initial) true_facts_.push_back(variable);
  if (symbol.is_derived) derived_atoms_.push_back(atom);
  return variable;
}

void Instantiator::Mention(const Atom& atom, std::vector<int>& mentions) {
  if (model_.symbols[atom.symbol].is_derived) {
    for (const Atom& source : model_.SourcesOf(atom, binding)) Mention(source, mentions);
    return;
  }
  const int variable = VariableOf(atom);
  if (variable != kNone)
    mentions.push_back(model_.symbols[atom.symbol].is_function ? ~variable : variable);
}

int Instantiator::ExpressionOf(const Expression& expression) {
  Logic& logic = task_.logic;
  if (expression.kind == Expression::kDuration) return duration;
  if (expression.kind == Expression::kFluent) {
    const int atom = Find(expression.fluent);
    if (const int fluent = VariableOf(atom); fluent != kNone) return logic.Fluent(fluent);
    return logic.Number(atom == kNone ? NAN : reachable_.initial_values[atom]);
  }
  if (expression.kind != Expression::kArithmetic) return logic.Number(expression.number);
  int result = ExpressionOf(expression.operands[0]);
  for (const Expression& operand : std::span(expression.operands).subspan(1)) {
    result = logic.Arithmetic(expression.op, result, ExpressionOf(operand));
  }
  return result;
}

int Instantiator::Combine(const Formula& formula, bool wanted) {
  const bool all = (formula.kind == Formula::kAnd || formula.kind == Formula::kForall) == wanted;
  const int decisive = all ? Logic::kFalse : Logic::kTrue;
  const size_t mark = parts_.size();
  const bool undecided = model_.ForEach(formula.variables, binding, [&] {
    for (size_t i = 0; i < formula.parts.size(); ++i) {
      const int part =
          ConditionOf(formula.parts[i], wanted != (formula.kind == Formula::kImply && i == 0));
      if (part == decisive) return false;
      if (part > Logic::kFalse) parts_.push_back(part);
    }
    return meter_.Tick();
  });
  const int result =
      undecided ? task_.logic.Junction(all, std::span(parts_).subspan(mark)) : decisive;
  if (undecided) meter_.Allocate(8 * static_cast<int64_t>(parts_.size() - mark));
  parts_.resize(mark);
  return result;
}

int Instantiator::ConditionOf(const Formula& formula, bool wanted) {
  const auto constant = [&](bool value) { return value == wanted ? Logic::kTrue : Logic::kFalse; };
  switch (formula.kind) {
    case Formula::kAtom: {
      const int atom = Find(formula.atom);
      if (const int fact = VariableOf(atom); fact != kNone)
        return task_.logic.Literal(fact, wanted);
      return constant(atom != kNone && reachable_.flags[atom] & Reachable::kInitial);
    }
    case Formula::kSame:
      return constant(Resolve(formula.atom.terms[0], binding) ==
                      Resolve(formula.atom.terms[1], binding));
    case Formula::kCompare: {
      const int left = ExpressionOf(formula.sides[0]);
      const int difference =
          task_.logic.Arithmetic(Operator::kSubtract, left, ExpressionOf(formula.sides[1]));
      return task_.logic.Comparison(wanted ? formula.comparator : Opposite(formula.comparator),
                                    difference);
    }
    case Formula::kNot:
      return ConditionOf(formula.parts[0], !wanted);
    default:
      return Combine(formula, wanted);
  }
}

Axiom Instantiator::Define(int atom) {
  const std::span<const int> key = reachable_.atoms[atom];
  std::vector<int> bodies;
  for (const Rule& rule : model_.rules) {
    if (rule.symbol != key[0]) continue;
    std::copy(key.begin() + 1, key.end(), binding.begin());
    const auto fits = [&](const Variable& parameter) {
      return model_.IsA(binding[parameter.slot], parameter.type);
    };
    if (std::all_of(rule.parameters.begin(), rule.parameters.end(), fits))
      bodies.push_back(ConditionOf(rule.body));
  }
  const Symbol& symbol = model_.symbols[key[0]];
  return {variables_[atom], task_.logic.Junction(false, bodies), symbol.stratum, symbol.changes};
}

void Instantiator::Finish() {
  for (size_t i = 0; i < derived_atoms_.size() && meter_.Tick(); ++i)
    task_.axioms.push_back(Define(derived_atoms_[i]));
  std::stable_sort(task_.axioms.begin(), task_.axioms.end(),
                   [](const Axiom& a, const Axiom& b) { return a.stratum < b.stratum; });
  task_.logic.SetFactWords(WordsFor(task_.facts));
  task_.initial.assign(task_.logic.fact_words() + task_.fluents, 0);
  for (const int fact : true_facts_) Set(task_.initial.data(), fact);
  for (int fluent = 0; fluent < task_.fluents; ++fluent) {
    task_.logic.Put(task_.initial.data(), fluent, fluent_values_[fluent]);
  }
}

}  // namespace platy::planner
