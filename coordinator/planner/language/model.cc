#include "coordinator/planner/language/model.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "coordinator/planner/plan.h"

namespace platy::planner {
namespace {

// Absorbs the rounding of decimal fractions, so that 0.1 + 0.2 equals 0.3.
constexpr double kTolerance = 1e-9;

class Printer {
 public:
  Printer(const Model& model, const Binding& binding) : model_(model), slots_(binding.size()) {
    for (size_t i = 0; i < binding.size(); ++i) {
      if (binding[i] != kNone) slots_[i] = model.object_names[binding[i]];
    }
  }

  std::string Show(const Expression& expression) const {
    switch (expression.kind) {
      case Expression::kNumber:
        return FormatNumber(expression.number);
      case Expression::kFluent:
        return Show(model_.symbol_names[expression.fluent.symbol], expression.fluent);
      case Expression::kDuration:
        return "?duration";
      case Expression::kTotalTime:
        return "(total-time)";
      case Expression::kViolations:
        return "(is-violated " + model_.preference_names[expression.preference] + ")";
      case Expression::kArithmetic:
        break;
    }
    return Show(kOperatorNames[static_cast<int>(expression.op)], expression.operands);
  }

  std::string Show(const Formula& formula) {
    static constexpr const char* kConnectives[] = {"and", "or", "not", "imply", "exists", "forall"};
    switch (formula.kind) {
      case Formula::kAtom:
        return Show(model_.symbol_names[formula.atom.symbol], formula.atom);
      case Formula::kSame:
        return Show("=", formula.atom);
      case Formula::kCompare:
        return Show(kComparatorNames[static_cast<int>(formula.comparator)], formula.sides);
      default:
        break;
    }
    std::string text = "(";
    text += formula.kind == Formula::kModal ? kModalSyntax[static_cast<int>(formula.modality)].name
                                            : kConnectives[formula.kind];
    for (const double time : formula.times) absl::StrAppend(&text, " ", FormatNumber(time));
    const char* separator = " (";
    for (const Variable& variable : formula.variables) {
      slots_[variable.slot] = variable.name;
      absl::StrAppend(&text, std::exchange(separator, " "), variable.name, " - ",
                      model_.type_names[variable.type]);
    }
    if (!formula.variables.empty()) text += ")";
    for (const Formula& part : formula.parts) absl::StrAppend(&text, " ", Show(part));
    return text + ")";
  }

 private:
  std::string Show(const std::string& name, const Atom& atom) const {
    std::string text = "(" + name;
    for (const Term term : atom.terms) {
      absl::StrAppend(&text, " ", term < 0 ? slots_[~term] : model_.object_names[term]);
    }
    return text + ")";
  }

  std::string Show(const char* name, const std::vector<Expression>& operands) const {
    std::string text = absl::StrCat("(", name);
    for (const Expression& operand : operands) absl::StrAppend(&text, " ", Show(operand));
    return text + ")";
  }

  const Model& model_;
  std::vector<std::string> slots_;
};

}  // namespace

int Names::Find(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? kNone : found->second;
}

int Names::Intern(const std::string& name) {
  const auto [entry, added] = ids_.try_emplace(name, size());
  if (added) names_.push_back(name);
  return entry->second;
}

double Calculate(Operator op, double left, double right) {
  const double result = op == Operator::kAdd        ? left + right
                        : op == Operator::kSubtract ? left - right
                        : op == Operator::kMultiply ? left * right
                                                    : left / right;
  return std::isfinite(result) ? result : NAN;
}

bool Compare(Comparator comparator, double difference) {
  switch (comparator) {
    case Comparator::kLess:
      return difference < -kTolerance;
    case Comparator::kAtMost:
      return difference <= kTolerance;
    case Comparator::kEqual:
      return std::abs(difference) <= kTolerance;
    case Comparator::kAtLeast:
      return difference >= -kTolerance;
    case Comparator::kGreater:
      return difference > kTolerance;
    case Comparator::kUnequal:
      break;
  }
  return std::abs(difference) > kTolerance;
}

Comparator Opposite(Comparator comparator) {
  return static_cast<Comparator>((static_cast<int>(comparator) + 3) % 6);
}

bool Model::IsTemporal() const {
  return !timed.empty() ||
         std::any_of(actions.begin(), actions.end(), [](const Action& a) { return a.durative; });
}

bool Model::IsA(int object, int type) const {
  return std::binary_search(types[type].objects.begin(), types[type].objects.end(), object);
}

std::string Model::Show(std::span<const int> key) const {
  std::string text = "(" + symbol_names[key[0]];
  for (const int object : key.subspan(1)) absl::StrAppend(&text, " ", object_names[object]);
  return text + ")";
}

std::string Model::Show(const Formula& formula, const Binding& binding) const {
  return Printer(*this, binding).Show(formula);
}

std::string Model::Show(const Expression& expression, const Binding& binding) const {
  return Printer(*this, binding).Show(expression);
}

bool Model::ForEachConjunct(const Formula& formula, Binding& binding,
                            const std::function<bool(const Formula&)>& visit) const {
  if (formula.kind != Formula::kAnd && formula.kind != Formula::kForall) return visit(formula);
  return ForEach(formula.variables, binding, [&] {
    for (const Formula& part : formula.parts) {
      if (!ForEachConjunct(part, binding, visit)) return false;
    }
    return true;
  });
}

void Model::ForEachMention(const Formula& formula, Binding& binding,
                           const AtomVisitor& visit) const {
  if (formula.kind == Formula::kAtom && symbols[formula.atom.symbol].changes) visit(formula.atom);
  for (const Expression& side : formula.sides) ForEachMention(side, visit);
  ForEach(formula.variables, binding, [&] {
    for (const Formula& part : formula.parts) ForEachMention(part, binding, visit);
    return true;
  });
}

void Model::ForEachMention(const Requirement& requirement, Binding& binding,
                           const AtomVisitor& visit) const {
  ForEachMention(requirement.hard, binding, visit);
  for (const Preference& preference : requirement.soft) {
    ForEach(preference.variables, binding, [&] {
      ForEachMention(preference.formula, binding, visit);
      return true;
    });
  }
}

void Model::ForEachMention(const Expression& expression, const AtomVisitor& visit) const {
  if (expression.kind == Expression::kFluent && symbols[expression.fluent.symbol].changes) {
    visit(expression.fluent);
  }
  for (const Expression& operand : expression.operands) ForEachMention(operand, visit);
}

std::vector<Atom> Model::SourcesOf(const Atom& derived, const Binding& binding) const {
  TupleTable<int> met;
  std::vector<int> key;
  KeyOf(derived, binding, key);
  met.Intern(key);
  std::vector<Atom> sources;
  Binding inner = NewBinding();
  for (int next = 0; next < met.size(); ++next) {
    const Atom atom = {met[next][0], {met[next].begin() + 1, met[next].end()}};
    if (!symbols[atom.symbol].is_derived) sources.push_back(atom);
    for (const Rule& rule : rules) {
      if (rule.symbol != atom.symbol) continue;
      std::copy(atom.terms.begin(), atom.terms.end(), inner.begin());
      ForEachMention(rule.body, inner, [&](const Atom& used) {
        KeyOf(used, inner, key);
        met.Intern(key);
      });
    }
  }
  return sources;
}

}  // namespace platy::planner
