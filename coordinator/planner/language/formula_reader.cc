#include "coordinator/planner/language/formula_reader.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace platy::planner {
namespace {

// From Change::kAssign on.
constexpr const char* kAssignmentNames[] = {"assign", "increase", "decrease", "scale-up",
                                            "scale-down"};

int IndexOf(absl::string_view word, std::span<const char* const> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (word == names[i]) return static_cast<int>(i);
  }
  return kNone;
}

bool IsConjunction(const Sexpr& text) {
  return text.is_list() && (text.size() == 0 || text.head() == "and");
}

// Tells an operator from a predicate of the same name, whose arguments are all words.
bool EndsInList(const Sexpr& text) { return text.size() > 1 && text.items.back().is_list(); }

std::optional<Modality> ModalityOf(const Sexpr& text) {
  if (!EndsInList(text)) return std::nullopt;
  if (text.head() == "at" && text[1].word == "end") return Modality::kAtEnd;
  for (size_t i = 0; i < std::size(kModalSyntax); ++i) {
    if (text.head() == kModalSyntax[i].name) return static_cast<Modality>(i);
  }
  return std::nullopt;
}

bool MentionsContinuousTime(const Sexpr& text) {
  return text.word == "#t" ||
         std::any_of(text.items.begin(), text.items.end(), MentionsContinuousTime);
}

}  // namespace

FormulaReader::Time FormulaReader::TimeOf(const Sexpr& text) {
  if (text.size() != 3 || !text[2].is_list()) return kUntimed;
  if (text.head() == "over" && text[1].word == "all") return kOverAll;
  if (text.head() != "at") return kUntimed;
  return text[1].word == "start" ? kStart : text[1].word == "end" ? kEnd : kUntimed;
}

absl::StatusOr<Expression> FormulaReader::ReadExpression(const Sexpr& text) {
  Expression result;
  const absl::string_view name = text.is_list() ? text.head() : text.word;
  if (const std::optional<double> number = text.number()) {
    result.number = *number;
  } else if (text.word == "?duration" && place_ == kDurativeAction) {
    result.kind = Expression::kDuration;
  } else if (text.word[0] == '?') {
    return ErrorAt(text, absl::StrCat("expected a number or a function, not ", Quote(text.word)));
  } else if (name == "total-time" || name == "is-violated") {
    if (place_ != kMetric) return ErrorAt(text, Quote(name) + " belongs only in the :metric");
    result.kind = name == "total-time" ? Expression::kTotalTime : Expression::kViolations;
    if (result.kind == Expression::kTotalTime) return result;
    RETURN_IF_ERROR(ExpectSize(text, 2, "(is-violated NAME)"));
    Names& names = scope_.model().preference_names;
    result.preference = scope_.trusting() ? names.Intern(text[1].word) : names.Find(text[1].word);
    if (result.preference == kNone) {
      return ErrorAt(text[1], absl::StrCat("undeclared preference ", Quote(text[1].word),
                                           Suggest(text[1].word, names.all())));
    }
  } else if (const int op = IndexOf(text.head(), kOperatorNames); op != kNone) {
    result.kind = Expression::kArithmetic;
    result.op = static_cast<Operator>(op);
    if (text.size() == 2 && result.op == Operator::kSubtract) result.operands.emplace_back();
    for (const Sexpr& operand : text.rest()) {
      ASSIGN_OR_RETURN(result.operands.emplace_back(), ReadExpression(operand));
    }
    if (result.operands.size() == 1 && result.op != Operator::kDivide) return result.operands[0];
    if (result.operands.size() < 2) return ErrorAt(text, Quote(name) + " needs two operands");
  } else {
    result.kind = Expression::kFluent;
    ASSIGN_OR_RETURN(result.fluent, scope_.ReadFunction(text));
  }
  return result;
}

absl::StatusOr<std::vector<Variable>> FormulaReader::BindQuantifier(const Sexpr& text) {
  if (text.size() != 3 || !text[1].is_list()) {
    return ErrorAt(text, absl::StrCat("expected `(", text.head(), " (?x - type) BODY)`"));
  }
  return scope_.Bind(text[1].items);
}

absl::StatusOr<Formula> FormulaReader::ReadComparison(const Sexpr& text, Comparator comparator) {
  RETURN_IF_ERROR(ExpectSize(text, 3, absl::StrCat("(", text.head(), " LEFT RIGHT)")));
  const auto is_term = [&](const Sexpr& side) {
    return !side.is_list() && !side.number() && !scope_.IsFunction(side.word) &&
           (side.word != "?duration" || place_ != kDurativeAction);
  };
  const bool of_objects =
      comparator == Comparator::kEqual && (is_term(text[1]) || is_term(text[2]));
  Formula result = {.kind = of_objects ? Formula::kSame : Formula::kCompare,
                    .comparator = comparator};
  for (const Sexpr& side : text.rest()) {
    if (of_objects) {
      ASSIGN_OR_RETURN(result.atom.terms.emplace_back(), scope_.ReadTerm(side));
    } else {
      ASSIGN_OR_RETURN(result.sides.emplace_back(), ReadExpression(side));
    }
  }
  return result;
}

absl::StatusOr<Formula> FormulaReader::ReadFormula(const Sexpr& text) {
  const absl::string_view head = text.head();
  Formula result;
  std::span<const Sexpr> parts = text.rest();
  if (IsConjunction(text) || head == "or") {
    result.kind = head == "or" ? Formula::kOr : Formula::kAnd;
  } else if (head == "not") {
    result.kind = Formula::kNot;
    RETURN_IF_ERROR(ExpectSize(text, 2, "(not CONDITION)"));
  } else if (head == "imply") {
    result.kind = Formula::kImply;
    RETURN_IF_ERROR(ExpectSize(text, 3, "(imply CONDITION CONDITION)"));
  } else if (head == "exists" || head == "forall") {
    result.kind = head == "exists" ? Formula::kExists : Formula::kForall;
    ASSIGN_OR_RETURN(result.variables, BindQuantifier(text));
    parts = text.rest(2);
  } else if (const int comparator = IndexOf(head, kComparatorNames); comparator != kNone) {
    return ReadComparison(text, static_cast<Comparator>(comparator));
  } else if (head == "preference" && EndsInList(text)) {
    return ErrorAt(text,
                   "a preference may stand only under `and` and `forall`, in a goal, a "
                   "precondition or a constraint");
  } else if (TimeOf(text) != kUntimed) {
    return ErrorAt(text,
                   "`at start`, `over all` and `at end` belong at the top of a "
                   ":durative-action's condition or effect");
  } else if (ModalityOf(text)) {
    return Unsupported(text, Quote(head) + " outside :constraints, or nested in another operator");
  } else if (head == "when" && EndsInList(text)) {
    return ErrorAt(text, "`when` belongs in an effect; in a condition, use `imply`");
  } else {
    result.kind = Formula::kAtom;
    ASSIGN_OR_RETURN(result.atom, scope_.ReadPredicate(text));
    return result;
  }
  for (const Sexpr& part : parts) {
    ASSIGN_OR_RETURN(result.parts.emplace_back(), ReadFormula(part));
  }
  scope_.Unbind(result.variables.size());
  return result;
}

absl::StatusOr<Formula> FormulaReader::ReadModal(const Sexpr& text) {
  Formula result;
  if (IsConjunction(text) || text.head() == "forall") {
    if (!IsConjunction(text)) {
      result.kind = Formula::kForall;
      ASSIGN_OR_RETURN(result.variables, BindQuantifier(text));
    }
    for (const Sexpr& part : text.rest(IsConjunction(text) ? 1 : 2)) {
      ASSIGN_OR_RETURN(result.parts.emplace_back(), ReadModal(part));
    }
    scope_.Unbind(result.variables.size());
    return result;
  }
  const std::optional<Modality> modality = ModalityOf(text);
  if (!modality) {
    std::string names;
    for (const ModalSyntax& syntax : kModalSyntax) absl::StrAppend(&names, ", ", syntax.name);
    return ErrorAt(text, "expected a constraint: and, forall" + names);
  }
  result.kind = Formula::kModal;
  result.modality = *modality;
  const ModalSyntax& syntax = kModalSyntax[static_cast<int>(*modality)];
  const std::span<const Sexpr> arguments = text.rest(*modality == Modality::kAtEnd ? 2 : 1);
  if (arguments.size() != syntax.times + syntax.conditions) {
    return ErrorAt(text, absl::StrCat(Quote(syntax.name), " takes ", syntax.times, " time(s) and ",
                                      syntax.conditions, " condition(s)"));
  }
  for (const Sexpr& time : arguments.first(syntax.times)) {
    if (time.number().value_or(-1) < 0) return ErrorAt(time, "expected a time, 0 or later");
    result.times.push_back(*time.number());
  }
  for (const Sexpr& part : arguments.subspan(syntax.times)) {
    ASSIGN_OR_RETURN(result.parts.emplace_back(), ReadFormula(part));
  }
  return result;
}

absl::Status FormulaReader::Descend(const Sexpr& text, const Context& context, const Leaf& leaf) {
  if (context.preference != kNone) return leaf(text, context);
  if (IsConjunction(text)) {
    for (const Sexpr& part : text.rest()) RETURN_IF_ERROR(Descend(part, context, leaf));
    return absl::OkStatus();
  }
  if (text.head() == "forall") {
    ASSIGN_OR_RETURN(const std::vector<Variable> bound, BindQuantifier(text));
    Context inner = context;
    inner.variables.insert(inner.variables.end(), bound.begin(), bound.end());
    RETURN_IF_ERROR(Descend(text[2], inner, leaf));
    scope_.Unbind(bound.size());
    return absl::OkStatus();
  }
  if (text.head() != "preference" || !EndsInList(text)) return leaf(text, context);
  if (text.size() > 3 || (text.size() == 3 && text[1].is_list())) {
    return ErrorAt(text, "expected `(preference NAME CONDITION)`");
  }
  Context inner = context;
  inner.preference =
      scope_.model().preference_names.Intern(text.size() == 3 ? text[1].word : "(unnamed)");
  return leaf(text.items.back(), inner);
}

void FormulaReader::Require(Formula formula, const Context& context, Requirement& requirement) {
  if (context.preference != kNone) {
    requirement.soft.push_back({context.preference, context.variables, std::move(formula)});
  } else if (context.variables.empty()) {
    requirement.hard.parts.push_back(std::move(formula));
  } else {
    requirement.hard.parts.push_back({Formula::kForall, {std::move(formula)}, context.variables});
  }
}

absl::Status FormulaReader::ReadGoal(const Sexpr& text, Requirement& goal) {
  return Descend(text, {}, [&](const Sexpr& leaf, const Context& context) -> absl::Status {
    ASSIGN_OR_RETURN(Formula formula, ReadFormula(leaf));
    Require(std::move(formula), context, goal);
    return absl::OkStatus();
  });
}

absl::Status FormulaReader::ReadConstraints(const Sexpr& text, Requirement& constraints) {
  return Descend(text, {}, [&](const Sexpr& leaf, const Context& context) -> absl::Status {
    ASSIGN_OR_RETURN(Formula formula, ReadModal(leaf));
    Require(std::move(formula), context, constraints);
    return absl::OkStatus();
  });
}

absl::Status FormulaReader::ReadTimedCondition(const Sexpr& text, Action& action) {
  const Leaf read = [&](const Sexpr& leaf, const Context& context) -> absl::Status {
    if (context.time == kUntimed) {
      Context inner = context;
      inner.time = TimeOf(leaf);
      if (inner.time != kUntimed) return Descend(leaf[2], inner, read);
      return ErrorAt(leaf,
                     "a durative action's condition needs `at start`, `over all` or `at end`");
    }
    ASSIGN_OR_RETURN(Formula formula, ReadFormula(leaf));
    Require(std::move(formula), context,
            context.time == kStart ? action.start.condition
            : context.time == kEnd ? action.end.condition
                                   : action.invariant);
    return absl::OkStatus();
  };
  return Descend(text, {}, read);
}

absl::Status FormulaReader::ReadDuration(const Sexpr& text, Action& action) {
  if (IsConjunction(text)) {
    for (const Sexpr& part : text.rest()) RETURN_IF_ERROR(ReadDuration(part, action));
    return absl::OkStatus();
  }
  if (TimeOf(text) == kStart) return ReadDuration(text[2], action);
  if (TimeOf(text) == kEnd) return Unsupported(text, "a duration constraint `at end`");
  const int comparator = IndexOf(text.head(), kComparatorNames);
  if (comparator == kNone || text.size() != 3 || text[1].word != "?duration") {
    return ErrorAt(text, "expected `(= ?duration VALUE)`, or the same with <= or >=");
  }
  ASSIGN_OR_RETURN(Expression value, ReadExpression(text[2]));
  action.duration.push_back({static_cast<Comparator>(comparator), std::move(value)});
  return absl::OkStatus();
}

absl::StatusOr<Change> FormulaReader::ReadChange(const Sexpr& text) {
  const absl::string_view head = text.head();
  Change change;
  if (const int assignment = IndexOf(head, kAssignmentNames);
      assignment != kNone && scope_.model().symbol_names.Find(text[0].word) == kNone) {
    RETURN_IF_ERROR(ExpectSize(text, 3, absl::StrCat("(", head, " (FUNCTION ...) VALUE)")));
    change.kind = static_cast<Change::Kind>(Change::kAssign + assignment);
    ASSIGN_OR_RETURN(change.target, scope_.ReadFunction(text[1]));
    ASSIGN_OR_RETURN(change.value, ReadExpression(text[2]));
    return change;
  }
  if (head == "not") {
    RETURN_IF_ERROR(ExpectSize(text, 2, "(not (PREDICATE ...))"));
    change.kind = Change::kDelete;
  } else if (head == "=") {
    return ErrorAt(text, "`=` is a condition; to set a function, use `assign`");
  } else if (EndsInList(text) && (head == "or" || head == "exists" || head == "imply")) {
    return ErrorAt(text, Quote(head) + " belongs only in a condition");
  } else if (EndsInList(text) &&
             (head == "oneof" || head == "probabilistic" || head == "unknown")) {
    return Unsupported(text, absl::StrCat("uncertainty (", Quote(head), ")"));
  }
  ASSIGN_OR_RETURN(change.target, scope_.ReadPredicate(head == "not" ? text[1] : text));
  if (scope_.model().symbols[change.target.symbol].is_derived) {
    return ErrorAt(text, Quote(scope_.model().symbol_names[change.target.symbol]) +
                             " is a derived predicate, so only its rules can set it");
  }
  return change;
}

absl::Status FormulaReader::ReadWhen(const Sexpr& text, Context& context) {
  if (place_ != kDurativeAction || (context.time != kUntimed && TimeOf(text) == kUntimed)) {
    Formula& conditions = context.time == kEnd ? context.at_end : context.at_start;
    ASSIGN_OR_RETURN(conditions.parts.emplace_back(), ReadFormula(text));
    return absl::OkStatus();
  }
  Action timed;
  RETURN_IF_ERROR(ReadTimedCondition(text, timed));
  if (!timed.invariant.hard.empty()) return Unsupported(text, "`over all` in a conditional effect");
  if (timed.start.condition.soft.size() + timed.invariant.soft.size() +
          timed.end.condition.soft.size() >
      0) {
    return ErrorAt(text, "a conditional effect cannot have a preference");
  }
  for (Formula& part : timed.start.condition.hard.parts)
    context.at_start.parts.push_back(std::move(part));
  for (Formula& part : timed.end.condition.hard.parts)
    context.at_end.parts.push_back(std::move(part));
  return absl::OkStatus();
}

absl::Status FormulaReader::ReadEffect(const Sexpr& text, const Context& context, Action& action) {
  std::vector<Change> changes;
  std::vector<const Sexpr*> unread = {&text};
  while (!unread.empty()) {
    const Sexpr& part = *unread.back();
    unread.pop_back();
    const Time time = TimeOf(part);
    if (IsConjunction(part)) {
      for (size_t i = part.size(); i-- > 1;) unread.push_back(&part[i]);
    } else if (part.head() == "forall") {
      ASSIGN_OR_RETURN(const std::vector<Variable> bound, BindQuantifier(part));
      Context inner = context;
      inner.variables.insert(inner.variables.end(), bound.begin(), bound.end());
      RETURN_IF_ERROR(ReadEffect(part[2], inner, action));
      scope_.Unbind(bound.size());
    } else if (part.head() == "when") {
      RETURN_IF_ERROR(ExpectSize(part, 3, "(when CONDITION EFFECT)"));
      Context inner = context;
      RETURN_IF_ERROR(ReadWhen(part[1], inner));
      RETURN_IF_ERROR(ReadEffect(part[2], inner, action));
    } else if (MentionsContinuousTime(part)) {
      return Unsupported(part, "continuous effects (`#t`)");
    } else if (action.durative && context.time == kUntimed) {
      if (time != kStart && time != kEnd) {
        return ErrorAt(part, "a durative action's effect needs `at start` or `at end`");
      }
      if (time == kStart && !context.at_end.empty()) {
        return ErrorAt(part, "an effect `at start` cannot depend on a condition `at end`");
      }
      Context inner = context;
      inner.time = time;
      RETURN_IF_ERROR(ReadEffect(part[2], inner, action));
    } else if (time != kUntimed) {
      return ErrorAt(part,
                     "`at start` and `at end` belong at the top of a :durative-action's effect");
    } else {
      ASSIGN_OR_RETURN(changes.emplace_back(), ReadChange(part));
      scope_.model().symbols[changes.back().target.symbol].changes = true;
    }
  }
  if (changes.empty()) return absl::OkStatus();
  if (context.time == kEnd) {
    action.end.effects.push_back(
        {context.variables, context.at_end, context.at_start, std::move(changes)});
  } else {
    action.start.effects.push_back({context.variables, context.at_start, {}, std::move(changes)});
  }
  return absl::OkStatus();
}

absl::Status FormulaReader::ReadEffect(const Sexpr& text, Action& action) {
  return ReadEffect(text, {}, action);
}

}  // namespace platy::planner
