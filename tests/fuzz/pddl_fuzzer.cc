// The PDDL and plan readers. An input is a domain, a problem and a plan, separated by form feeds.
// Words: coordinator/planner/language/*.cc
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "coordinator/planner/language/reader.h"
#include "coordinator/planner/plan.h"
#include "tests/fuzz/fuzzer.h"

namespace platy::planner {
namespace {

void Read(absl::string_view input) {
  std::vector<absl::string_view> texts = absl::StrSplit(input, '\f');
  texts.resize(3);
  if (const absl::StatusOr<Model> model = ReadModel(texts[0], texts[1]); model.ok()) {
    // Printing follows every name that was resolved.
    Require(!model->Show(model->goal.hard, model->NewBinding()).empty());
    Require(!model->Show(model->constraints.hard, model->NewBinding()).empty());
  } else {
    Require(absl::StrContains(model.status().message(), ": column "));
  }
  ModelReader(/*has_domain=*/false).ReadProblem(texts[1]).IgnoreError();
  if (const absl::StatusOr<std::vector<Step>> steps = ReadPlan(texts[2]); steps.ok()) {
    Require(steps->empty() == WritePlan(*steps).empty());
  }
}

}  // namespace
}  // namespace platy::planner

void platy::Fuzz(absl::string_view input) { planner::Read(input); }
