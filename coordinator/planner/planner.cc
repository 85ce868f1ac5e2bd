#include "coordinator/planner/planner.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "coordinator/planner/check/deorder.h"
#include "coordinator/planner/check/validator.h"
#include "coordinator/planner/language/reader.h"
#include "coordinator/planner/solver.h"

namespace platy::planner {
namespace {

ParseReport::Domain SummarizeDomain(const Model& model) {
  ParseReport::Domain domain = {.derived = static_cast<int>(model.rules.size())};
  for (const std::string& type : model.type_names.all()) {
    if (type != "object" && type[0] != '(') domain.types.push_back(type);
  }
  for (int symbol = 0; symbol < model.symbol_names.size(); ++symbol) {
    std::string signature = model.symbol_names[symbol];
    for (const int type : model.symbols[symbol].parameter_types)
      absl::StrAppend(&signature, " ", model.type_names[type]);
    (model.symbols[symbol].is_function ? domain.functions : domain.predicates).push_back(signature);
  }
  for (int action = 0; action < model.action_names.size(); ++action) {
    (model.actions[action].durative ? domain.durative_actions : domain.actions)
        .push_back(model.action_names[action]);
  }
  return domain;
}

ParseReport::Problem SummarizeProblem(ModelReader& reader) {
  const Model& model = reader.model();
  ParseReport::Problem problem = {.domain = model.domain_name,
                                  .objects = reader.problem_objects(),
                                  .timed_initial_literals = static_cast<int>(model.timed.size()),
                                  .has_goal = reader.has_goal(),
                                  .has_metric = model.metric.has_value()};
  for (const Change& change : model.init)
    ++(change.kind == Change::kAdd ? problem.init_facts : problem.init_fluents);
  return problem;
}

// Goes by which title comes first, so that it can be told even of a text with errors.
bool IsProblem(absl::string_view pddl) {
  std::string code;
  for (const absl::string_view line : absl::StrSplit(pddl, '\n')) {
    for (const char c : line.substr(0, line.find(';'))) {
      if (!absl::ascii_isspace(c)) code += absl::ascii_tolower(c);
    }
  }
  return code.find("(problem") < code.find("(domain");
}

}  // namespace

const char* Name(Mode mode) {
  static constexpr const char* kNames[] = {"auto",  "ff",       "partition",
                                           "pddl3", "temporal", "portfolio"};
  return kNames[static_cast<int>(mode)];
}

const char* Name(Outcome outcome) {
  static constexpr const char* kNames[] = {"solved",     "unsolvable",   "gave-up",
                                           "time-limit", "memory-limit", "evaluation-limit"};
  return kNames[static_cast<int>(outcome)];
}

absl::Status CheckOptions(const Options& options) {
  const auto is_weight = [](double weight) { return weight >= 0 && weight <= 1e6; };
  const int64_t megabytes = options.max_memory_bytes >> 20;
  const std::pair<bool, const char*> rules[] = {
      {options.time_limit_seconds > 0 && options.time_limit_seconds <= 86400,
       "time_limit_seconds must be above 0 and at most 86400"},
      {megabytes >= 64 && megabytes <= 65536, "max_memory_mb must be from 64 to 65536"},
      {options.threads >= 0 && options.threads <= 1024, "threads must be from 0 to 1024"},
      {options.max_evaluated > 0, "max_evaluated must be above 0"},
      {is_weight(options.weight_g) && is_weight(options.weight_h),
       "weight_g and weight_h must be from 0 to 1000000"},
  };
  for (const auto& [kept, rule] : rules) {
    if (!kept) return absl::InvalidArgumentError(absl::StrCat("invalid options: ", rule));
  }
  return absl::OkStatus();
}

absl::StatusOr<Solution> Solve(absl::string_view domain, absl::string_view problem,
                               const Options& options) {
  RETURN_IF_ERROR(CheckOptions(options));
  const Budget budget(options.time_limit_seconds, options.max_memory_bytes);
  ASSIGN_OR_RETURN(const Model model, ReadModel(domain, problem));
  return Solver(model, options, budget).Solve();
}

absl::StatusOr<Decomposition> Decompose(absl::string_view domain, absl::string_view problem,
                                        const Options& options) {
  RETURN_IF_ERROR(CheckOptions(options));
  const Budget budget(options.time_limit_seconds, options.max_memory_bytes);
  ASSIGN_OR_RETURN(const Model model, ReadModel(domain, problem));
  return Solver(model, options, budget).Decompose();
}

absl::StatusOr<Validation> Validate(absl::string_view domain, absl::string_view problem,
                                    const std::vector<Step>& steps) {
  ASSIGN_OR_RETURN(const Model model, ReadModel(domain, problem));
  return CheckPlan(model, steps);
}

absl::StatusOr<PartialOrder> Deorder(absl::string_view domain, absl::string_view problem,
                                     const std::vector<Step>& steps) {
  ASSIGN_OR_RETURN(const Model model, ReadModel(domain, problem));
  return DeorderPlan(model, steps);
}

ParseReport Parse(absl::string_view pddl, absl::string_view domain) {
  ParseReport report = {.is_problem = IsProblem(pddl)};
  ModelReader reader(!report.is_problem || !domain.empty());
  absl::Status status;
  if (report.is_problem && !domain.empty()) status = InContext("domain", reader.ReadDomain(domain));
  if (status.ok()) status = report.is_problem ? reader.ReadProblem(pddl) : reader.ReadDomain(pddl);
  const Model& model = reader.model();
  report.error = MessageOf(status);
  if (!status.ok()) return report;
  if (report.is_problem) {
    report.name = model.problem_name;
    report.problem = SummarizeProblem(reader);
  } else {
    report.name = model.domain_name;
    report.requirements = model.requirements;
    report.domain = SummarizeDomain(model);
  }
  return report;
}

}  // namespace platy::planner
