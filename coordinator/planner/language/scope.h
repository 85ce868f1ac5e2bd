#ifndef PLATY_COORDINATOR_PLANNER_LANGUAGE_SCOPE_H_
#define PLATY_COORDINATOR_PLANNER_LANGUAGE_SCOPE_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/planner/language/model.h"
#include "coordinator/planner/language/sexpr.h"

namespace platy::planner {

// Declares and resolves the names of a model: types, objects, symbols and variables.
class Scope {
 public:
  // With `trusting`, which is for a problem without its domain, using a name declares it.
  Scope(Model& model, bool trusting);

  Model& model() { return model_; }
  bool trusting() const { return trusting_; }

  absl::Status DeclareTypes(const Sexpr& section);
  absl::Status DeclareObjects(const Sexpr& section);
  absl::Status DeclarePredicates(const Sexpr& section);
  absl::Status DeclareFunctions(const Sexpr& section);
  // Fills each type's list of objects. Call it after the last declaration.
  void SortObjectsIntoTypes();

  // Forgets all variables, so that slots count from 0 again.
  void Reset();
  // Brings variables into scope until Unbind. Each has a slot that no other has had since Reset.
  absl::StatusOr<std::vector<Variable>> Bind(std::span<const Sexpr> typed_list);
  void Unbind(size_t count) { variables_.resize(variables_.size() - count); }

  absl::StatusOr<Term> ReadTerm(const Sexpr& word);
  absl::StatusOr<Atom> ReadPredicate(const Sexpr& list) { return ReadAtom(list, false); }
  absl::StatusOr<Atom> ReadFunction(const Sexpr& list) { return ReadAtom(list, true); }
  bool IsFunction(const std::string& name) const;

 private:
  struct Typed {
    const Sexpr* name;
    std::vector<Sexpr> types;  // Several for `either`; none if no type is given.
  };

  static absl::StatusOr<std::vector<Typed>> SplitTypedList(std::span<const Sexpr> items);
  int InternType(const std::string& name);
  absl::StatusOr<int> FindType(const Sexpr& word);
  absl::StatusOr<int> UnionOf(const std::vector<Sexpr>& types);
  // Marks `types` and everything above them.
  std::vector<bool> Ancestors(std::vector<int> types) const;
  bool CanBe(Term term, int type) const;
  const Variable& VariableOf(Term term) const;
  absl::Status DeclareSymbol(const Sexpr& list, bool is_function);
  absl::StatusOr<int> FindSymbol(const Sexpr& name, bool is_function, size_t arity);
  absl::StatusOr<Atom> ReadAtom(const Sexpr& list, bool is_function);

  Model& model_;
  const bool trusting_;
  std::vector<std::vector<int>> declared_types_;  // By object.
  std::vector<Variable> variables_;
  int next_slot_ = 0;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_LANGUAGE_SCOPE_H_
