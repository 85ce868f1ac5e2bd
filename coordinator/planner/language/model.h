// The lifted model: a domain and a problem with their names resolved and checked.
#ifndef PLATY_COORDINATOR_PLANNER_LANGUAGE_MODEL_H_
#define PLATY_COORDINATOR_PLANNER_LANGUAGE_MODEL_H_

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "coordinator/planner/tuple_table.h"

namespace platy::planner {

// Numbers names in the order of their declaration.
class Names {
 public:
  int Find(const std::string& name) const;  // Or kNone.
  int Intern(const std::string& name);
  const std::string& operator[](int id) const { return names_[id]; }
  const std::vector<std::string>& all() const { return names_; }
  int size() const { return static_cast<int>(names_.size()); }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, int> ids_;
};

// An object's number, or the complement (~) of a variable's slot in a Binding.
using Term = int;
// The object in each slot, or kNone.
using Binding = std::vector<int>;

inline int Resolve(Term term, const Binding& binding) { return term < 0 ? binding[~term] : term; }

struct Variable {
  std::string name;
  int type = 0;
  int slot = 0;
};

// A predicate or a function, applied to terms.
struct Atom {
  int symbol = 0;
  std::vector<Term> terms;
};

// Sets `key` to the atom's symbol followed by its objects.
inline void KeyOf(const Atom& atom, const Binding& binding, std::vector<int>& key) {
  key.resize(atom.terms.size() + 1);
  key[0] = atom.symbol;
  for (size_t i = 0; i < atom.terms.size(); ++i) key[i + 1] = Resolve(atom.terms[i], binding);
}

enum class Operator { kAdd, kSubtract, kMultiply, kDivide };
enum class Comparator { kLess, kAtMost, kEqual, kAtLeast, kGreater, kUnequal };

// An undefined value is NaN: a fluent that was never set, or a division by zero.
double Calculate(Operator op, double left, double right);
// Whether `difference`, left minus right, stands in that relation to zero. False if undefined.
bool Compare(Comparator comparator, double difference);
Comparator Opposite(Comparator comparator);

struct Expression {
  enum Kind { kNumber, kFluent, kDuration, kTotalTime, kViolations, kArithmetic };
  Kind kind = kNumber;
  double number = 0;
  Atom fluent;
  int preference = kNone;
  Operator op = Operator::kAdd;
  std::vector<Expression> operands;  // Two or more, taken from the left.
};

enum class Modality {
  kAtEnd,
  kAlways,
  kSometime,
  kWithin,
  kAtMostOnce,
  kSometimeAfter,
  kSometimeBefore,
  kAlwaysWithin,
  kHoldDuring,
  kHoldAfter,
};

struct ModalSyntax {
  const char* name;
  size_t times;
  size_t conditions;
};
// Indexed by Modality.
inline constexpr ModalSyntax kModalSyntax[] = {{"at end", 0, 1},          {"always", 0, 1},
                                               {"sometime", 0, 1},        {"within", 1, 1},
                                               {"at-most-once", 0, 1},    {"sometime-after", 0, 2},
                                               {"sometime-before", 0, 2}, {"always-within", 1, 2},
                                               {"hold-during", 2, 1},     {"hold-after", 1, 1}};
// Indexed by Comparator and by Operator.
inline constexpr const char* kComparatorNames[] = {"<", "<=", "=", ">=", ">"};
inline constexpr const char* kOperatorNames[] = {"+", "-", "*", "/"};

// The default, an empty conjunction, is true.
struct Formula {
  enum Kind { kAnd, kOr, kNot, kImply, kExists, kForall, kAtom, kSame, kCompare, kModal };
  Kind kind = kAnd;
  std::vector<Formula> parts;
  std::vector<Variable> variables;
  Atom atom;  // kSame uses only the terms.
  Comparator comparator = Comparator::kEqual;
  std::vector<Expression> sides;
  Modality modality = Modality::kAtEnd;
  std::vector<double> times;

  bool empty() const { return kind == kAnd && parts.empty(); }
};

// One instance for each binding of `variables`.
struct Preference {
  int name = 0;
  std::vector<Variable> variables;
  Formula formula;
};

struct Requirement {
  Formula hard;
  std::vector<Preference> soft;
};

struct Change {
  enum Kind { kAdd, kDelete, kAssign, kIncrease, kDecrease, kScaleUp, kScaleDown };
  Kind kind = kAdd;
  Atom target;
  Expression value;
};

// Changes that happen for each binding of `variables` that meets the conditions.
struct Effect {
  std::vector<Variable> variables;
  Formula condition;
  Formula condition_at_start;  // Of an effect at the end of a durative action.
  std::vector<Change> changes;
};

// An instant of an action.
struct Endpoint {
  Requirement condition;
  std::vector<Effect> effects;
};

struct DurationBound {
  Comparator comparator = Comparator::kEqual;
  Expression value;
};

// An action without duration has only `start`. Its parameters have the first slots.
struct Action {
  std::vector<Variable> parameters;
  bool durative = false;
  std::vector<DurationBound> duration;
  Endpoint start;
  Requirement invariant;
  Endpoint end;
};

// Derives `symbol` applied to the parameters, which have the first slots.
struct Rule {
  int symbol = 0;
  std::vector<Variable> parameters;
  Formula body;
};

struct Symbol {
  std::vector<int> parameter_types;
  bool is_function = false;
  bool is_derived = false;
  // An effect or a timed literal can change it, or something that it is derived from.
  bool changes = false;
  // A rule negates only predicates of lower strata.
  int stratum = 0;
};

// `(either a b)` is a type of its own, of which a and b are children.
struct Type {
  std::vector<int> parents;
  std::vector<int> objects;  // Sorted; those of its descendants too.
};

struct TimedChange {
  double time = 0;
  Change change;
};

struct Metric {
  bool maximize = false;
  Expression expression;
};

struct Model {
  std::string domain_name;
  std::string problem_name;
  std::vector<std::string> requirements;
  Names type_names, object_names, symbol_names, action_names, preference_names;
  std::vector<Type> types;  // The first is `object`.
  std::vector<Symbol> symbols;
  std::vector<Action> actions;
  std::vector<Rule> rules;
  std::vector<Change> init;        // Only kAdd, and kAssign of a number.
  std::vector<TimedChange> timed;  // Likewise, and kDelete. Sorted by time.
  Requirement goal;
  Requirement constraints;  // Conjunctions and `forall`s of kModal formulas.
  std::optional<Metric> metric;
  int slots = 0;  // Enough for any formula.

  bool IsTemporal() const;
  bool HasPreferences() const { return preference_names.size() > 0; }
  bool HasConstraints() const { return !constraints.hard.empty() || !constraints.soft.empty(); }
  bool IsA(int object, int type) const;
  Binding NewBinding() const { return Binding(slots, kNone); }

  // As PDDL, with the variables that `binding` binds replaced.
  std::string Show(std::span<const int> key) const;
  std::string Show(const Formula& formula, const Binding& binding) const;
  std::string Show(const Expression& expression, const Binding& binding) const;

  // Calls `visit` with each binding of `variables` until it returns false; then returns false.
  template <typename Visit>
  bool ForEach(std::span<const Variable> variables, Binding& binding, const Visit& visit) const {
    if (variables.empty()) return visit();
    for (const int object : types[variables[0].type].objects) {
      binding[variables[0].slot] = object;
      if (!ForEach(variables.subspan(1), binding, visit)) return false;
    }
    return true;
  }

  // Takes conjunctions and `forall`s apart, and visits what is left in the manner of ForEach.
  bool ForEachConjunct(const Formula& formula, Binding& binding,
                       const std::function<bool(const Formula&)>& visit) const;

  // Visits every instance of a changing atom or fluent that is written there, decisive or not.
  using AtomVisitor = std::function<void(const Atom&)>;
  void ForEachMention(const Formula& formula, Binding& binding, const AtomVisitor& visit) const;
  void ForEachMention(const Requirement& requirement, Binding& binding,
                      const AtomVisitor& visit) const;
  void ForEachMention(const Expression& expression, const AtomVisitor& visit) const;
  // The changing atoms and fluents, ground, that the rules for a derived atom mention at any depth.
  std::vector<Atom> SourcesOf(const Atom& derived, const Binding& binding) const;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_LANGUAGE_MODEL_H_
