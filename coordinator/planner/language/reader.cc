#include "coordinator/planner/language/reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "coordinator/planner/language/formula_reader.h"

namespace platy::planner {
namespace {

// Published files often use more than they declare, so a requirement is only checked to be one of
// these, and no feature depends on it.
constexpr const char* kRequirements[] = {":strips",
                                         ":typing",
                                         ":negative-preconditions",
                                         ":disjunctive-preconditions",
                                         ":equality",
                                         ":existential-preconditions",
                                         ":universal-preconditions",
                                         ":quantified-preconditions",
                                         ":conditional-effects",
                                         ":adl",
                                         ":action-costs",
                                         ":fluents",
                                         ":numeric-fluents",
                                         ":derived-predicates",
                                         ":domain-axioms",
                                         ":preferences",
                                         ":constraints",
                                         ":goal-utilities",
                                         ":durative-actions",
                                         ":duration-inequalities",
                                         ":timed-initial-literals",
                                         ":timed-initial-fluents"};
constexpr const char* kRefusedRequirements[] = {":object-fluents",
                                                ":continuous-effects",
                                                ":time",
                                                ":processes",
                                                ":events",
                                                ":probabilistic-effects",
                                                ":non-deterministic",
                                                ":rewards",
                                                ":hierarchy",
                                                ":multi-agent",
                                                ":open-world",
                                                ":action-expansions",
                                                ":contingent"};
constexpr const char* kRefusedKeys[] = {":process", ":event",   ":task",     ":method",
                                        ":htn",     ":axiom",   ":timeless", ":extends",
                                        ":vars",    ":observe", ":expansion"};

bool IsOneOf(absl::string_view word, std::span<const char* const> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

absl::Status Unknown(const Sexpr& where, const char* what, absl::string_view word,
                     const std::vector<std::string>& known) {
  if (IsOneOf(word, kRefusedKeys) || IsOneOf(word, kRefusedRequirements)) {
    return Unsupported(where, Quote(word));
  }
  std::string hint = Suggest(word, known);
  if (hint.empty()) {
    hint = "; expected one of";
    for (const std::string& name : known) absl::StrAppend(&hint, " ", name);
  }
  return ErrorAt(where,
                 absl::StrCat("unknown ", what, word.empty() ? "" : " " + Quote(word), hint));
}

absl::StatusOr<std::string> ReadTitle(const Sexpr& definition, const char* kind) {
  if (definition.size() < 2 || definition[1].head() != kind || definition[1].size() != 2 ||
      definition[1][1].is_list()) {
    return ErrorAt(definition.size() < 2 ? definition : definition[1],
                   absl::StrCat("expected `(", kind, " NAME)`"));
  }
  return definition[1][1].word;
}

// Visits the symbol of each atom and fluent, and says whether it stands negated.
void ForEachSymbol(const Model& model, const Formula& formula, bool negated,
                   const std::function<void(int, bool)>& visit) {
  if (formula.kind == Formula::kAtom) visit(formula.atom.symbol, negated);
  for (const Expression& side : formula.sides) {
    model.ForEachMention(side, [&](const Atom& fluent) { visit(fluent.symbol, negated); });
  }
  for (size_t i = 0; i < formula.parts.size(); ++i) {
    const bool flips = formula.kind == Formula::kNot || (formula.kind == Formula::kImply && i == 0);
    ForEachSymbol(model, formula.parts[i], negated != flips, visit);
  }
}

absl::Status InText(const char* kind, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::InvalidArgumentError(
      absl::IsUnimplemented(status)
          ? absl::StrCat("unsupported feature: ", kind, ": ", status.message())
      : absl::IsFailedPrecondition(status)
          ? absl::StrCat("derived predicate error: ", status.message())
          : absl::StrCat(kind, " parse error: ", status.message()));
}

}  // namespace

absl::Status ModelReader::ReadSections(const Sexpr& definition, std::span<const Section> sections) {
  std::vector<std::string> known;
  for (const Section& section : sections) known.emplace_back(section.name);
  for (const Sexpr& text : definition.rest(2)) {
    if (std::find(known.begin(), known.end(), text.head()) == known.end()) {
      return Unknown(text, "section", text.is_list() ? text.head() : text.word, known);
    }
  }
  for (const Section& section : sections) {
    bool seen = false;
    for (const Sexpr& text : definition.rest(2)) {
      if (text.head() != section.name) continue;
      if (std::exchange(seen, true) && !section.repeats) {
        return ErrorAt(text, absl::StrCat("there is a second ", section.name));
      }
      RETURN_IF_ERROR(section.read(text));
    }
  }
  return absl::OkStatus();
}

absl::Status ModelReader::ReadRequirements(const Sexpr& section) {
  for (const Sexpr& flag : section.rest()) {
    if (!IsOneOf(flag.word, kRequirements)) {
      return Unknown(flag, "requirement", flag.word,
                     {std::begin(kRequirements), std::end(kRequirements)});
    }
    model_.requirements.push_back(flag.word);
  }
  return absl::OkStatus();
}

absl::Status ModelReader::ReadRule(const Sexpr& section) {
  if (section.size() != 3 || section[1].head().empty()) {
    return ErrorAt(section, "expected `(:derived (PREDICATE ?x - type) CONDITION)`");
  }
  FormulaReader reader(scope_, FormulaReader::kPlain);
  Rule rule;
  ASSIGN_OR_RETURN(rule.parameters, scope_.Bind(section[1].rest()));
  Sexpr head = section[1];
  head.items.resize(1);
  for (const Variable& parameter : rule.parameters) {
    head.items.push_back({parameter.name, {}, head.line, head.column});
  }
  ASSIGN_OR_RETURN(const Atom atom, scope_.ReadPredicate(head));
  ASSIGN_OR_RETURN(rule.body, reader.ReadFormula(section[2]));
  rule.symbol = atom.symbol;
  model_.symbols[rule.symbol].is_derived = true;
  model_.rules.push_back(std::move(rule));
  return absl::OkStatus();
}

absl::Status ModelReader::Stratify(const Sexpr& definition) {
  std::vector<const Sexpr*> places;
  for (const Sexpr& section : definition.items) {
    if (section.head() == ":derived") places.push_back(&section);
  }
  for (bool raised = true; std::exchange(raised, false);) {
    for (size_t i = 0; i < model_.rules.size(); ++i) {
      const Rule& rule = model_.rules[i];
      int& stratum = model_.symbols[rule.symbol].stratum;
      ForEachSymbol(model_, rule.body, false, [&](int symbol, bool negated) {
        const Symbol& used = model_.symbols[symbol];
        if (!used.is_derived || stratum >= used.stratum + negated) return;
        stratum = used.stratum + negated;
        raised = true;
      });
      if (stratum > static_cast<int>(model_.rules.size())) {
        const std::string message =
            "the rules are not stratified: " + Quote(model_.symbol_names[rule.symbol]) +
            " depends on a cycle of rules that passes through `not`";
        return absl::FailedPreconditionError(ErrorAt(*places[i], message).message());
      }
    }
  }
  return absl::OkStatus();
}

void ModelReader::MarkChangingRules() {
  for (bool marked = true; std::exchange(marked, false);) {
    for (const Rule& rule : model_.rules) {
      bool& changes = model_.symbols[rule.symbol].changes;
      ForEachSymbol(model_, rule.body, false, [&](int symbol, bool) {
        if (!changes && model_.symbols[symbol].changes) changes = marked = true;
      });
    }
  }
}

absl::Status ModelReader::ReadAction(const Sexpr& section) {
  if (section.size() < 2 || section[1].is_list() || section[1].word[0] == ':') {
    return ErrorAt(section, "expected the action's name");
  }
  if (model_.action_names.Find(section[1].word) != kNone) {
    return ErrorAt(section[1],
                   absl::StrCat("the action ", Quote(section[1].word), " is declared twice"));
  }
  Action action = {.durative = section.head() == ":durative-action"};
  enum { kParameters, kCondition, kEffect, kDuration };
  std::vector<std::string> keys = {":parameters", action.durative ? ":condition" : ":precondition",
                                   ":effect"};
  if (action.durative) keys.emplace_back(":duration");
  const Sexpr* values[4] = {};
  for (size_t i = 2; i < section.size(); i += 2) {
    const Sexpr& key = section[i];
    const size_t index = std::find(keys.begin(), keys.end(), key.word) - keys.begin();
    if (index == keys.size()) return Unknown(key, "part of an action", key.word, keys);
    if (values[index] != nullptr) return ErrorAt(key, "there is a second " + key.word);
    if (i + 1 == section.size() || !section[i + 1].is_list()) {
      return ErrorAt(key, "expected a list after " + key.word);
    }
    values[index] = &section[i + 1];
  }
  FormulaReader reader(scope_,
                       action.durative ? FormulaReader::kDurativeAction : FormulaReader::kPlain);
  if (values[kParameters] != nullptr) {
    ASSIGN_OR_RETURN(action.parameters, scope_.Bind(values[kParameters]->items));
  }
  if (action.durative) {
    if (values[kDuration] == nullptr)
      return ErrorAt(section, "a durative action needs a :duration");
    RETURN_IF_ERROR(reader.ReadDuration(*values[kDuration], action));
  }
  if (values[kCondition] != nullptr) {
    RETURN_IF_ERROR(action.durative ? reader.ReadTimedCondition(*values[kCondition], action)
                                    : reader.ReadGoal(*values[kCondition], action.start.condition));
  }
  if (values[kEffect] != nullptr) RETURN_IF_ERROR(reader.ReadEffect(*values[kEffect], action));
  model_.action_names.Intern(section[1].word);
  model_.actions.push_back(std::move(action));
  return absl::OkStatus();
}

absl::Status ModelReader::ReadConstraints(const Sexpr& section) {
  for (const Sexpr& text : section.rest()) {
    RETURN_IF_ERROR(
        FormulaReader(scope_, FormulaReader::kPlain).ReadConstraints(text, model_.constraints));
  }
  return absl::OkStatus();
}

absl::Status ModelReader::ReadDomain(absl::string_view text) {
  ASSIGN_OR_RETURN(const Sexpr definition, ReadDefinition(text));
  ASSIGN_OR_RETURN(model_.domain_name, ReadTitle(definition, "domain"));
  const Section sections[] = {
      {":requirements", true, [&](const Sexpr& s) { return ReadRequirements(s); }},
      {":types", true, [&](const Sexpr& s) { return scope_.DeclareTypes(s); }},
      {":constants", true, [&](const Sexpr& s) { return scope_.DeclareObjects(s); }},
      {":predicates", true, [&](const Sexpr& s) { return scope_.DeclarePredicates(s); }},
      {":functions", true, [&](const Sexpr& s) { return scope_.DeclareFunctions(s); }},
      {":derived", true, [&](const Sexpr& s) { return ReadRule(s); }},
      {":action", true, [&](const Sexpr& s) { return ReadAction(s); }},
      {":durative-action", true, [&](const Sexpr& s) { return ReadAction(s); }},
      {":constraints", true, [&](const Sexpr& s) { return ReadConstraints(s); }},
  };
  RETURN_IF_ERROR(ReadSections(definition, sections));
  return Stratify(definition);
}

absl::Status ModelReader::ReadDomainName(const Sexpr& section) {
  RETURN_IF_ERROR(ExpectSize(section, 2, "(:domain NAME)"));
  if (scope_.trusting()) model_.domain_name = section[1].word;
  if (model_.domain_name == section[1].word) return absl::OkStatus();
  return ErrorAt(section[1], absl::StrCat("this problem is for the domain ", Quote(section[1].word),
                                          ", but the domain is ", Quote(model_.domain_name)));
}

absl::Status ModelReader::ReadInit(const Sexpr& section) {
  FormulaReader reader(scope_, FormulaReader::kPlain);
  for (const Sexpr& entry : section.rest()) {
    const bool timed = entry.head() == "at" && entry.size() == 3 && entry[2].is_list();
    const Sexpr& literal = timed ? entry[2] : entry;
    Change change;
    if (literal.head() == "=") {
      RETURN_IF_ERROR(ExpectSize(literal, 3, "(= (FUNCTION ...) NUMBER)"));
      ASSIGN_OR_RETURN(change.target, scope_.ReadFunction(literal[1]));
      if (!literal[2].number()) return ErrorAt(literal[2], "expected a number");
      change.kind = Change::kAssign;
      change.value.number = *literal[2].number();
    } else {
      ASSIGN_OR_RETURN(change, reader.ReadChange(literal));
      if (change.kind >= Change::kAssign)
        return ErrorAt(literal, "expected `(= (FUNCTION ...) NUMBER)`");
    }
    if (timed) {
      const double time = entry[1].number().value_or(-1);
      if (time < 0) return ErrorAt(entry[1], "expected a time, 0 or later");
      model_.symbols[change.target.symbol].changes = true;
      model_.timed.push_back({time, std::move(change)});
    } else if (change.kind != Change::kDelete) {
      model_.init.push_back(std::move(change));
    }
  }
  std::stable_sort(model_.timed.begin(), model_.timed.end(),
                   [](const TimedChange& a, const TimedChange& b) { return a.time < b.time; });
  return absl::OkStatus();
}

absl::Status ModelReader::ReadMetric(const Sexpr& section) {
  if (section.size() != 3 || (section[1].word != "minimize" && section[1].word != "maximize")) {
    return ErrorAt(section, "expected `(:metric minimize VALUE)` or `(:metric maximize VALUE)`");
  }
  ASSIGN_OR_RETURN(Expression expression,
                   FormulaReader(scope_, FormulaReader::kMetric).ReadExpression(section[2]));
  model_.metric = {section[1].word == "maximize", std::move(expression)};
  return absl::OkStatus();
}

absl::Status ModelReader::ReadProblem(absl::string_view text) {
  ASSIGN_OR_RETURN(const Sexpr definition, ReadDefinition(text));
  ASSIGN_OR_RETURN(model_.problem_name, ReadTitle(definition, "problem"));
  const auto read_objects = [&](const Sexpr& section) {
    const int before = model_.object_names.size();
    absl::Status status = scope_.DeclareObjects(section);
    problem_objects_ += model_.object_names.size() - before;
    return status;
  };
  const auto read_goal = [&](const Sexpr& section) {
    has_goal_ = true;
    RETURN_IF_ERROR(ExpectSize(section, 2, "(:goal (and CONDITION ...))"));
    return FormulaReader(scope_, FormulaReader::kPlain).ReadGoal(section[1], model_.goal);
  };
  const Section sections[] = {
      {":domain", false, [&](const Sexpr& s) { return ReadDomainName(s); }},
      {":requirements", true, [&](const Sexpr& s) { return ReadRequirements(s); }},
      {":objects", true, read_objects},
      {":init", true, [&](const Sexpr& s) { return ReadInit(s); }},
      {":goal", false, read_goal},
      {":constraints", true, [&](const Sexpr& s) { return ReadConstraints(s); }},
      {":metric", false, [&](const Sexpr& s) { return ReadMetric(s); }},
  };
  RETURN_IF_ERROR(ReadSections(definition, sections));
  scope_.SortObjectsIntoTypes();
  MarkChangingRules();
  return absl::OkStatus();
}

absl::StatusOr<Model> ReadModel(absl::string_view domain, absl::string_view problem) {
  ModelReader reader(/*has_domain=*/true);
  RETURN_IF_ERROR(InText("domain", reader.ReadDomain(domain)));
  RETURN_IF_ERROR(InText("problem", reader.ReadProblem(problem)));
  Model& model = reader.model();
  if (!reader.has_goal() && !model.HasConstraints()) {
    return InText("problem", ErrorAt(Sexpr(), "the problem has no :goal"));
  }
  // Costs start at 0 unless the problem, whose entries come later, says otherwise.
  const int cost = model.symbol_names.Find("total-cost");
  if (cost != kNone && model.symbols[cost].is_function &&
      model.symbols[cost].parameter_types.empty()) {
    model.init.insert(model.init.begin(), {Change::kAssign, {cost}});
  }
  return std::move(model);
}

}  // namespace platy::planner
