// From PDDL text to a checked model.
#ifndef PLATY_COORDINATOR_PLANNER_LANGUAGE_READER_H_
#define PLATY_COORDINATOR_PLANNER_LANGUAGE_READER_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/planner/language/model.h"
#include "coordinator/planner/language/scope.h"

namespace platy::planner {

// Give it the domain, the problem, or one after the other. Errors start with "line L: column C: ".
class ModelReader {
 public:
  explicit ModelReader(bool has_domain) : scope_(model_, !has_domain) {}

  absl::Status ReadDomain(absl::string_view text);
  absl::Status ReadProblem(absl::string_view text);

  Model& model() { return model_; }
  int problem_objects() const { return problem_objects_; }
  bool has_goal() const { return has_goal_; }

 private:
  // Sections may stand in any order. They are read in the order of a table of these.
  struct Section {
    const char* name;
    bool repeats;
    std::function<absl::Status(const Sexpr&)> read;
  };

  static absl::Status ReadSections(const Sexpr& definition, std::span<const Section> sections);
  absl::Status ReadRequirements(const Sexpr& section);
  absl::Status ReadRule(const Sexpr& section);
  absl::Status Stratify(const Sexpr& definition);
  absl::Status ReadAction(const Sexpr& section);
  absl::Status ReadConstraints(const Sexpr& section);
  absl::Status ReadDomainName(const Sexpr& section);
  absl::Status ReadInit(const Sexpr& section);
  absl::Status ReadMetric(const Sexpr& section);
  void MarkChangingRules();

  Model model_;
  Scope scope_;
  int problem_objects_ = 0;
  bool has_goal_ = false;
};

// A whole task. An error says which text it is in.
absl::StatusOr<Model> ReadModel(absl::string_view domain, absl::string_view problem);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_LANGUAGE_READER_H_
