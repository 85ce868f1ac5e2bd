#ifndef PLATY_COORDINATOR_PLANNER_LANGUAGE_FORMULA_READER_H_
#define PLATY_COORDINATOR_PLANNER_LANGUAGE_FORMULA_READER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/planner/language/scope.h"

namespace platy::planner {

// Reads conditions, expressions and effects. Make one for each action, rule or section.
class FormulaReader {
 public:
  // Decides which of `?duration`, `total-time` and `is-violated` an expression may use.
  enum Place { kPlain, kDurativeAction, kMetric };

  FormulaReader(Scope& scope, Place place) : scope_(scope), place_(place) { scope.Reset(); }

  absl::StatusOr<Expression> ReadExpression(const Sexpr& text);
  absl::StatusOr<Formula> ReadFormula(const Sexpr& text);
  absl::StatusOr<Change> ReadChange(const Sexpr& text);

  // These add to what their last argument holds.
  absl::Status ReadGoal(const Sexpr& text, Requirement& goal);
  absl::Status ReadConstraints(const Sexpr& text, Requirement& constraints);
  absl::Status ReadTimedCondition(const Sexpr& text, Action& action);
  absl::Status ReadDuration(const Sexpr& text, Action& action);
  absl::Status ReadEffect(const Sexpr& text, Action& action);

 private:
  enum Time { kUntimed, kStart, kOverAll, kEnd };
  // The `forall`s, `preference` and `when`s around the text that is being read.
  struct Context {
    std::vector<Variable> variables;
    int preference = kNone;
    Time time = kUntimed;
    Formula at_start, at_end;
  };
  using Leaf = std::function<absl::Status(const Sexpr&, const Context&)>;

  static Time TimeOf(const Sexpr& text);
  static void Require(Formula formula, const Context& context, Requirement& requirement);
  absl::StatusOr<std::vector<Variable>> BindQuantifier(const Sexpr& text);
  absl::StatusOr<Formula> ReadComparison(const Sexpr& text, Comparator comparator);
  absl::StatusOr<Formula> ReadModal(const Sexpr& text);
  // Goes through `and`, `forall` and `preference`, and hands the rest to `leaf`.
  absl::Status Descend(const Sexpr& text, const Context& context, const Leaf& leaf);
  absl::Status ReadWhen(const Sexpr& text, Context& context);
  absl::Status ReadEffect(const Sexpr& text, const Context& context, Action& action);

  Scope& scope_;
  const Place place_;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_LANGUAGE_FORMULA_READER_H_
