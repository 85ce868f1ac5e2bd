#include "coordinator/planning/jobs.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/planner/planner.h"
#include "google/protobuf/util/json_util.h"

namespace platy {
namespace {

using Steps = std::vector<planner::Step>;

// For deordering a plan, which comes on top of any search.
constexpr absl::Duration kDeorderTime = absl::Seconds(30);
constexpr size_t kMostViolationsShown = 50;

const v1::PlannerOptions& OptionsOf(const v1::PlannerJob& job) {
  if (job.has_solve()) return job.solve().options();
  return job.has_graph() ? job.graph().options() : job.decompose().options();
}

planner::Mode FromApi(v1::PlannerMode mode) {
  switch (mode) {
    case v1::PLANNER_MODE_FF:
      return planner::Mode::kFf;
    case v1::PLANNER_MODE_PARTITION:
      return planner::Mode::kPartition;
    case v1::PLANNER_MODE_PDDL3:
      return planner::Mode::kPddl3;
    case v1::PLANNER_MODE_TEMPORAL:
      return planner::Mode::kTemporal;
    case v1::PLANNER_MODE_PORTFOLIO:
      return planner::Mode::kPortfolio;
    default:
      return planner::Mode::kAuto;
  }
}

planner::Search FromApi(v1::PlannerSearch search) {
  switch (search) {
    case v1::PLANNER_SEARCH_EHC:
    case v1::PLANNER_SEARCH_EHC_THEN_BEST_FIRST:
      return planner::Search::kHillClimbing;
    case v1::PLANNER_SEARCH_BEST_FIRST:
      return planner::Search::kBestFirst;
    default:
      return planner::Search::kAuto;
  }
}

absl::StatusOr<planner::Options> FromApi(const v1::PlannerOptions& from) {
  planner::Options to = {
      .mode = FromApi(from.mode()), .search = FromApi(from.search()), .threads = from.threads()};
  if (from.has_weight_g()) to.weight_g = from.weight_g();
  if (from.has_weight_h()) to.weight_h = from.weight_h();
  if (from.has_max_evaluated()) to.max_evaluated = from.max_evaluated();
  if (from.has_optimize()) to.optimize = from.optimize();
  if (from.has_helpful_actions()) to.helpful_actions = from.helpful_actions();
  if (from.has_time_limit_seconds()) to.time_limit_seconds = from.time_limit_seconds();
  if (from.has_max_memory_mb()) to.max_memory_bytes = int64_t{from.max_memory_mb()} << 20;
  RETURN_IF_ERROR(planner::CheckOptions(to));
  return to;
}

void Copy(const std::vector<std::string>& from,
          google::protobuf::RepeatedPtrField<std::string>* to) {
  to->Add(from.begin(), from.end());
}

v1::PlanStep ToApi(const planner::Step& from, int index) {
  v1::PlanStep to;
  to.set_index(index);
  to.set_action(from.action);
  Copy(from.args, to.mutable_args());
  if (from.time) to.set_time(*from.time);
  if (from.duration) to.set_duration(*from.duration);
  return to;
}

void Copy(const Steps& from, google::protobuf::RepeatedPtrField<v1::PlanStep>* to) {
  for (const planner::Step& step : from) to->Add(ToApi(step, to->size()));
}

v1::StepPlan ToApi(const planner::Plan& from) {
  v1::StepPlan to;
  Copy(from.steps, to.mutable_steps());
  to.set_length(to.steps_size());
  if (from.metric) to.set_metric(*from.metric);
  if (from.makespan) to.set_makespan(*from.makespan);
  return to;
}

v1::Solution ToApi(const planner::Solution& from) {
  v1::Solution to;
  to.set_solved(from.plan.has_value());
  to.set_mode(planner::Name(from.mode));
  to.set_verdict(planner::Name(from.outcome));
  to.set_optimal(from.optimal);
  Copy(from.notes, to.mutable_notes());
  if (from.plan) {
    *to.mutable_plan() = ToApi(*from.plan);
    to.set_plan_text(planner::WritePlan(from.plan->steps));
  }
  v1::Solution::Statistics& statistics = *to.mutable_statistics();
  statistics.set_grounded_facts(from.statistics.grounded_facts);
  statistics.set_grounded_actions(from.statistics.grounded_actions);
  statistics.set_evaluated_states(from.statistics.evaluated_states);
  statistics.set_threads(from.statistics.threads);
  return to;
}

// A plan file, or the JSON of a list of steps, of a plan, or of a whole result.
absl::StatusOr<Steps> ReadSteps(const std::string& text) {
  const absl::string_view start = absl::StripLeadingAsciiWhitespace(text).substr(0, 1);
  if (start != "{" && start != "[") return planner::ReadPlan(text);
  const std::string json = start == "[" ? absl::StrCat("{\"steps\":", text, "}") : text;
  namespace util = google::protobuf::util;
  util::JsonParseOptions lenient;
  lenient.ignore_unknown_fields = true;
  v1::Solution solution;
  const bool is_whole =
      util::JsonStringToMessage(json, &solution, lenient).ok() && solution.has_plan();
  if (!is_whole && (!util::JsonStringToMessage(json, solution.mutable_plan(), lenient).ok() ||
                    !absl::StrContains(json, "\"steps\""))) {
    return absl::InvalidArgumentError(
        "plan: this JSON is not a plan; it needs `steps` as solve gives them");
  }
  Steps steps;
  for (const v1::PlanStep& from : solution.plan().steps()) {
    planner::Step& to = steps.emplace_back();
    to.action = from.action();
    to.args.assign(from.args().begin(), from.args().end());
    if (from.has_time()) to.time = from.time();
    if (from.has_duration()) to.duration = from.duration();
  }
  return steps;
}

v1::ParseReport Parse(const v1::ParsePddlRequest& request) {
  const planner::ParseReport from = planner::Parse(request.pddl(), request.domain());
  v1::ParseReport report;
  report.set_ok(from.error.empty());
  report.set_kind(from.is_problem ? "problem" : "domain");
  report.ok() ? report.set_name(from.name) : report.set_error(from.error);
  Copy(from.requirements, report.mutable_requirements());
  if (from.domain) {
    v1::ParseReport::DomainSummary& domain = *report.mutable_domain();
    Copy(from.domain->types, domain.mutable_types());
    Copy(from.domain->predicates, domain.mutable_predicates());
    Copy(from.domain->functions, domain.mutable_functions());
    Copy(from.domain->actions, domain.mutable_actions());
    Copy(from.domain->durative_actions, domain.mutable_durative_actions());
    domain.set_derived(from.domain->derived);
  }
  if (from.problem) {
    v1::ParseReport::ProblemSummary& problem = *report.mutable_problem();
    problem.set_domain(from.problem->domain);
    problem.set_objects(from.problem->objects);
    problem.set_init_facts(from.problem->init_facts);
    problem.set_init_fluents(from.problem->init_fluents);
    problem.set_timed_initial_literals(from.problem->timed_initial_literals);
    problem.set_has_goal(from.problem->has_goal);
    problem.set_has_metric(from.problem->has_metric);
  }
  return report;
}

absl::StatusOr<v1::PlanVerdict> JudgePlan(const v1::ValidatePlanRequest& request) {
  ASSIGN_OR_RETURN(const Steps steps, ReadSteps(request.plan()));
  const absl::StatusOr<planner::Validation> checked =
      planner::Validate(request.domain(), request.problem(), steps);
  if (!checked.ok()) {
    // This tool's errors start with just `domain: ` or `problem: `.
    return absl::Status(checked.status().code(), absl::StrReplaceAll(checked.status().message(),
                                                                     {{" parse error: ", ": "}}));
  }
  v1::PlanVerdict verdict;
  verdict.set_valid(checked->valid);
  std::string& text = *verdict.mutable_text();
  text = checked->valid ? "Plan valid" : "Plan invalid: " + CleanUtf8(checked->reason);
  if (checked->metric) {
    verdict.set_metric(*checked->metric);
    absl::StrAppend(&text, "\nMetric: ", planner::FormatNumber(*checked->metric));
  }
  if (checked->makespan) {
    verdict.set_makespan(*checked->makespan);
    absl::StrAppend(&text, "\nMakespan: ", planner::FormatNumber(*checked->makespan));
  }
  std::vector<std::string> violations;
  for (const auto& [name, count] : checked->violations)
    violations.push_back(absl::StrCat(name, " (", count, ")"));
  if (!violations.empty())
    absl::StrAppend(&text, "\nViolated preferences: ", ListSome(violations, kMostViolationsShown));
  return verdict;
}

absl::StatusOr<v1::Decomposition> DecomposeGoal(const v1::DecomposeRequest& request,
                                                const planner::Options& options) {
  ASSIGN_OR_RETURN(const planner::Decomposition from,
                   planner::Decompose(request.domain(), request.problem(), options));
  v1::Decomposition to;
  to.set_solved(from.whole.plan.has_value());
  to.set_verdict(planner::Name(from.whole.outcome));
  to.set_monolithic(from.monolithic);
  if (from.whole.plan) *to.mutable_plan() = ToApi(*from.whole.plan);
  Copy(from.whole.notes, to.mutable_notes());
  for (const planner::Contract& contract : from.contracts) {
    v1::Decomposition::Contract& entry = *to.add_contracts();
    entry.set_index(to.contracts_size() - 1);
    entry.set_goal(contract.goal);
    entry.set_makespan(contract.makespan);
    entry.set_offset(contract.offset);
    Copy(contract.steps, entry.mutable_steps());
    Steps stitched = contract.steps;
    for (planner::Step& step : stitched) step.time = step.time.value_or(0) + contract.offset;
    entry.set_plan_text(planner::WritePlan(stitched));
  }
  return to;
}

absl::StatusOr<Steps> StepsFor(const v1::PlanToTaskGraphRequest& request,
                               const planner::Options& options) {
  if (request.has_plan()) return ReadSteps(request.plan());
  ASSIGN_OR_RETURN(const planner::Solution found,
                   planner::Solve(request.domain(), request.problem(), options));
  if (found.plan) return found.plan->steps;
  return absl::FailedPreconditionError("there is no plan: " + absl::StrJoin(found.notes, "; "));
}

absl::StatusOr<v1::StepGraph> Deorder(const v1::PlanToTaskGraphRequest& request,
                                      const planner::Options& options) {
  ASSIGN_OR_RETURN(const Steps steps, StepsFor(request, options));
  ASSIGN_OR_RETURN(const planner::PartialOrder order,
                   planner::Deorder(request.domain(), request.problem(), steps));
  v1::StepGraph graph;
  for (int i = 0; i < static_cast<int>(order.steps.size()); ++i) {
    v1::StepGraph::Node& node = *graph.add_nodes();
    *node.mutable_step() = ToApi(order.steps[i], i);
    node.mutable_after()->Add(order.after[i].begin(), order.after[i].end());
    Copy(order.parameters[i], node.mutable_parameters());
  }
  if (order.needs_clock) {
    graph.add_warnings(
        "the problem has timed literals or timed constraints; a run keeps the steps' order, but "
        "not the clock");
  }
  return graph;
}

}  // namespace

absl::StatusOr<Budget> BudgetOf(const v1::PlannerJob& job) {
  ASSIGN_OR_RETURN(const planner::Options options, FromApi(OptionsOf(job)));
  return Budget{absl::Seconds(options.time_limit_seconds) +
                    (job.has_graph() ? kDeorderTime : absl::ZeroDuration()),
                options.max_memory_bytes};
}

absl::StatusOr<v1::PlannerAnswer> DoJob(
    const v1::PlannerJob& job, const std::function<void(const v1::PlannerAnswer&)>& on_interim) {
  ASSIGN_OR_RETURN(planner::Options options, FromApi(OptionsOf(job)));
  v1::PlannerAnswer answer;
  if (job.has_solve()) {
    options.on_progress = [&](const planner::Solution& solution) {
      *answer.mutable_solution() = ToApi(solution);
      on_interim(answer);
    };
    ASSIGN_OR_RETURN(const planner::Solution solution,
                     planner::Solve(job.solve().domain(), job.solve().problem(), options));
    *answer.mutable_solution() = ToApi(solution);
  } else if (job.has_validate()) {
    ASSIGN_OR_RETURN(*answer.mutable_verdict(), JudgePlan(job.validate()));
  } else if (job.has_decompose()) {
    ASSIGN_OR_RETURN(*answer.mutable_decomposition(), DecomposeGoal(job.decompose(), options));
  } else if (job.has_graph()) {
    ASSIGN_OR_RETURN(*answer.mutable_graph(), Deorder(job.graph(), options));
  } else {
    *answer.mutable_report() = Parse(job.parse());
  }
  return answer;
}

}  // namespace platy
