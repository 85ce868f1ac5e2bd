#include "coordinator/planner/language/scope.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace platy::planner {
namespace {

// Walks over bindings recurse once for each variable.
constexpr size_t kMostVariables = 256;
constexpr int kMostTypes = 4096;

const char* KindName(bool is_function) { return is_function ? "function" : "predicate"; }

absl::Status ExpectName(const Sexpr& name, const char* what) {
  if (!name.is_list() && name.word[0] != '?' && name.word[0] != ':') return absl::OkStatus();
  return ErrorAt(name, absl::StrCat("expected the name of ", what));
}

}  // namespace

Scope::Scope(Model& model, bool trusting) : model_(model), trusting_(trusting) {
  InternType("object");
}

absl::StatusOr<std::vector<Scope::Typed>> Scope::SplitTypedList(std::span<const Sexpr> items) {
  std::vector<Typed> entries;
  size_t untyped = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].is_list() || items[i].word[0] != '-') {
      entries.push_back({&items[i], {}});
      continue;
    }
    if (items[i].word == "-" && ++i == items.size()) {
      return ErrorAt(items[i - 1], "expected a type after `-`");
    }
    std::vector<Sexpr> types = {items[i]};
    if (items[i].head() == "either" && items[i].size() > 1) {
      types.assign(items[i].rest().begin(), items[i].rest().end());
    } else if (items[i].word.size() > 1 && items[i].word[0] == '-') {
      types[0].word.erase(0, 1);  // Some published domains write `?x -type`.
    }
    for (const Sexpr& type : types) RETURN_IF_ERROR(ExpectName(type, "a type, or `(either ...)`"));
    for (; untyped < entries.size(); ++untyped) entries[untyped].types = types;
  }
  return entries;
}

int Scope::InternType(const std::string& name) {
  const int type = model_.type_names.Intern(name);
  model_.types.resize(model_.type_names.size());
  return type;
}

absl::StatusOr<int> Scope::FindType(const Sexpr& word) {
  const int type = trusting_ ? InternType(word.word) : model_.type_names.Find(word.word);
  if (type != kNone) return type;
  return ErrorAt(word, absl::StrCat("undeclared type ", Quote(word.word),
                                    Suggest(word.word, model_.type_names.all())));
}

absl::StatusOr<int> Scope::UnionOf(const std::vector<Sexpr>& types) {
  if (types.empty()) return 0;
  if (types.size() == 1) return FindType(types[0]);
  std::string name = "(either";
  for (const Sexpr& type : types) absl::StrAppend(&name, " ", type.word);
  name += ")";
  if (const int known = model_.type_names.Find(name); known != kNone) return known;
  const int either = InternType(name);
  for (const Sexpr& type : types) {
    ASSIGN_OR_RETURN(const int member, FindType(type));
    model_.types[member].parents.push_back(either);
  }
  return either;
}

std::vector<bool> Scope::Ancestors(std::vector<int> types) const {
  std::vector<bool> marked(model_.types.size());
  types.push_back(0);
  while (!types.empty()) {
    const int type = types.back();
    types.pop_back();
    if (marked[type]) continue;
    marked[type] = true;
    for (const int parent : model_.types[type].parents) types.push_back(parent);
  }
  return marked;
}

absl::Status Scope::DeclareTypes(const Sexpr& section) {
  ASSIGN_OR_RETURN(const std::vector<Typed> entries, SplitTypedList(section.rest()));
  for (const Typed& entry : entries) {
    RETURN_IF_ERROR(ExpectName(*entry.name, "a type"));
    const int type = InternType(entry.name->word);
    if (type >= kMostTypes)
      return ErrorAt(*entry.name, absl::StrCat("more than ", kMostTypes, " types"));
    for (const Sexpr& parent_name : entry.types) {
      const int parent = InternType(parent_name.word);
      if (parent == 0) continue;
      if (Ancestors({parent})[type]) {
        return ErrorAt(*entry.name,
                       absl::StrCat("the types are cyclic: ", Quote(parent_name.word),
                                    " is already a kind of ", Quote(entry.name->word)));
      }
      model_.types[type].parents.push_back(parent);
    }
  }
  return absl::OkStatus();
}

absl::Status Scope::DeclareObjects(const Sexpr& section) {
  ASSIGN_OR_RETURN(const std::vector<Typed> entries, SplitTypedList(section.rest()));
  for (const Typed& entry : entries) {
    RETURN_IF_ERROR(ExpectName(*entry.name, "an object"));
    // An object that is declared twice has both types.
    const int object = model_.object_names.Intern(entry.name->word);
    declared_types_.resize(model_.object_names.size());
    for (const Sexpr& name : entry.types) {
      ASSIGN_OR_RETURN(const int type, FindType(name));
      declared_types_[object].push_back(type);
    }
  }
  return absl::OkStatus();
}

void Scope::SortObjectsIntoTypes() {
  for (size_t object = 0; object < declared_types_.size(); ++object) {
    const std::vector<bool> is_a = Ancestors(declared_types_[object]);
    for (size_t type = 0; type < is_a.size(); ++type) {
      if (is_a[type]) model_.types[type].objects.push_back(static_cast<int>(object));
    }
  }
}

absl::Status Scope::DeclareSymbol(const Sexpr& list, bool is_function) {
  if (list.size() == 0) {
    return ErrorAt(list,
                   absl::StrCat("expected a ", KindName(is_function), ", as `(name ?x - type)`"));
  }
  RETURN_IF_ERROR(ExpectName(list[0], is_function ? "a function" : "a predicate"));
  if (model_.symbol_names.Find(list[0].word) != kNone) {
    return ErrorAt(list, Quote(list[0].word) + " is declared twice");
  }
  Symbol symbol = {.is_function = is_function};
  ASSIGN_OR_RETURN(const std::vector<Typed> entries, SplitTypedList(list.rest()));
  for (const Typed& entry : entries) {
    if (entry.name->word[0] != '?')
      return ErrorAt(*entry.name, "expected a variable, such as `?x`");
    ASSIGN_OR_RETURN(symbol.parameter_types.emplace_back(), UnionOf(entry.types));
  }
  model_.symbol_names.Intern(list[0].word);
  model_.symbols.push_back(std::move(symbol));
  return absl::OkStatus();
}

absl::Status Scope::DeclarePredicates(const Sexpr& section) {
  for (const Sexpr& list : section.rest()) RETURN_IF_ERROR(DeclareSymbol(list, false));
  return absl::OkStatus();
}

absl::Status Scope::DeclareFunctions(const Sexpr& section) {
  ASSIGN_OR_RETURN(const std::vector<Typed> entries, SplitTypedList(section.rest()));
  for (const Typed& entry : entries) {
    for (const Sexpr& type : entry.types) {
      if (type.word != "number")
        return Unsupported(type, "object fluents; a function is a `number`");
    }
    RETURN_IF_ERROR(DeclareSymbol(*entry.name, true));
  }
  return absl::OkStatus();
}

void Scope::Reset() {
  variables_.clear();
  next_slot_ = 0;
}

absl::StatusOr<std::vector<Variable>> Scope::Bind(std::span<const Sexpr> typed_list) {
  ASSIGN_OR_RETURN(const std::vector<Typed> entries, SplitTypedList(typed_list));
  std::vector<Variable> bound;
  for (const Typed& entry : entries) {
    const Sexpr& name = *entry.name;
    if (name.word[0] != '?') return ErrorAt(name, "expected a variable, such as `?x`");
    for (const Variable& other : bound) {
      if (other.name == name.word) return ErrorAt(name, Quote(name.word) + " is declared twice");
    }
    if (variables_.size() == kMostVariables) {
      return ErrorAt(name, absl::StrCat("more than ", kMostVariables, " variables are in scope"));
    }
    ASSIGN_OR_RETURN(const int type, UnionOf(entry.types));
    bound.push_back({name.word, type, next_slot_++});
    variables_.push_back(bound.back());
  }
  model_.slots = std::max(model_.slots, next_slot_);
  return bound;
}

absl::StatusOr<Term> Scope::ReadTerm(const Sexpr& word) {
  if (word.is_list()) {
    if (IsFunction(std::string(word.head()))) return Unsupported(word, "object fluents");
    return ErrorAt(word, "expected an object or a variable, not a list");
  }
  if (word.word[0] == '?') {
    for (size_t i = variables_.size(); i-- > 0;) {
      if (variables_[i].name == word.word) return ~variables_[i].slot;
    }
    std::string in_scope;
    for (const Variable& variable : variables_) absl::StrAppend(&in_scope, " ", variable.name);
    return ErrorAt(word, absl::StrCat("unbound variable ", Quote(word.word),
                                      "; bind it in :parameters, `forall` or `exists`",
                                      in_scope.empty() ? "" : ". In scope:", in_scope));
  }
  Names& objects = model_.object_names;
  const int object = trusting_ ? objects.Intern(word.word) : objects.Find(word.word);
  if (object != kNone) return object;
  std::vector<std::string> known = objects.all();
  for (const Variable& variable : variables_) known.push_back(variable.name);
  return ErrorAt(word,
                 absl::StrCat("undeclared object ", Quote(word.word), Suggest(word.word, known)));
}

bool Scope::IsFunction(const std::string& name) const {
  const int symbol = model_.symbol_names.Find(name);
  return symbol != kNone && model_.symbols[symbol].is_function;
}

const Variable& Scope::VariableOf(Term term) const {
  return *std::find_if(variables_.begin(), variables_.end(),
                       [&](const Variable& variable) { return variable.slot == ~term; });
}

bool Scope::CanBe(Term term, int type) const {
  if (trusting_ || type == 0) return true;
  if (term >= 0) return Ancestors(declared_types_[term])[type];
  const int own = VariableOf(term).type;
  if (Ancestors({own})[type]) return true;
  for (size_t shared = 0; shared < model_.types.size(); ++shared) {
    const std::vector<bool> above = Ancestors({static_cast<int>(shared)});
    if (above[own] && above[type]) return true;
  }
  return false;
}

absl::StatusOr<int> Scope::FindSymbol(const Sexpr& name, bool is_function, size_t arity) {
  const int symbol = model_.symbol_names.Find(name.word);
  if (symbol != kNone) {
    if (model_.symbols[symbol].is_function == is_function) return symbol;
    return ErrorAt(name, absl::StrCat(Quote(name.word), " is a ", KindName(!is_function),
                                      ", but a ", KindName(is_function), " belongs here"));
  }
  if (trusting_ || (is_function && arity == 0 && name.word == "total-cost")) {
    model_.symbols.push_back({std::vector<int>(arity), is_function});
    return model_.symbol_names.Intern(name.word);
  }
  std::vector<std::string> known;
  for (int other = 0; other < model_.symbol_names.size(); ++other) {
    if (model_.symbols[other].is_function == is_function)
      known.push_back(model_.symbol_names[other]);
  }
  if (!is_function) known.insert(known.end(), {"forall", "exists", "imply"});
  return ErrorAt(name, absl::StrCat("undeclared ", KindName(is_function), " ", Quote(name.word),
                                    Suggest(name.word, known)));
}

absl::StatusOr<Atom> Scope::ReadAtom(const Sexpr& list, bool is_function) {
  // A function without arguments may go without parentheses.
  const bool bare = is_function && !list.is_list();
  if (!bare && list.head().empty()) {
    return ErrorAt(list, absl::StrCat("expected a ", KindName(is_function), ", as `(name ...)`"));
  }
  const Sexpr& name = bare ? list : list[0];
  const std::span<const Sexpr> arguments = list.rest();
  Atom atom;
  ASSIGN_OR_RETURN(atom.symbol, FindSymbol(name, is_function, arguments.size()));
  const std::vector<int>& types = model_.symbols[atom.symbol].parameter_types;
  if (types.size() != arguments.size()) {
    return ErrorAt(list, absl::StrCat("wrong arity: ", Quote(name.word), " takes ", types.size(),
                                      types.size() == 1 ? " argument" : " arguments", ", not ",
                                      arguments.size()));
  }
  for (size_t i = 0; i < types.size(); ++i) {
    ASSIGN_OR_RETURN(const Term term, ReadTerm(arguments[i]));
    if (!CanBe(term, types[i])) {
      return ErrorAt(arguments[i],
                     absl::StrCat("argument ", i + 1, " of ", Quote(name.word), " has the type ",
                                  Quote(model_.type_names[types[i]]), ", which ",
                                  Quote(arguments[i].word), " has not"));
    }
    atom.terms.push_back(term);
  }
  return atom;
}

}  // namespace platy::planner
