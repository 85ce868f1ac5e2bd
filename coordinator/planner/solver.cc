#include "coordinator/planner/solver.h"

#include <algorithm>
#include <numeric>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "coordinator/planner/check/validator.h"
#include "coordinator/planner/ground/grounder.h"
#include "coordinator/planner/search/partition.h"
#include "coordinator/planner/search/portfolio.h"
#include "coordinator/planner/search/replay.h"

namespace platy::planner {
namespace {

constexpr unsigned kMostDefaultThreads = 6;
// See RunPortfolio. Who states no metric cares less about quality, and gets the answer sooner.
constexpr double kPatienceWithMetric = 6;
constexpr double kPatienceWithoutMetric = 1;

Mode ModeFor(const Model& model, Mode asked) {
  if (model.IsTemporal()) return Mode::kTemporal;
  if (model.HasPreferences()) return Mode::kPddl3;
  return asked == Mode::kAuto || asked == Mode::kTemporal ? Mode::kFf : asked;
}

std::string WhyNoPlan(Outcome outcome) {
  switch (outcome) {
    case Outcome::kUnsolvable:
      return "proven unsolvable: no reachable state meets the goal";
    case Outcome::kTimeLimit:
      return "the time ran out before a plan was found; raise time_limit_seconds";
    case Outcome::kMemoryLimit:
      return "the memory ran out before a plan was found; raise max_memory_mb";
    case Outcome::kEvaluationLimit:
      return "the evaluations ran out before a plan was found; raise max_evaluated";
    default:
      return "no plan was found, but this search can miss plans, so that is no proof";
  }
}

std::string WhyStopped(const SearchResult& result) {
  if (result.optimal) return "the plan is proven optimal";
  if (result.ending == Outcome::kGaveUp)
    return "no better plan turned up; optimality is not proven";
  return absl::StrCat("improvement stopped at the ", Name(result.ending),
                      "; optimality is not proven");
}

// Names a part of the goal that cannot be reached even if nothing is ever undone, or gives "".
std::string UnreachablePart(const Task& task) {
  for (const Task::GoalPart& part : task.goal_parts) {
    if (part.condition == Logic::kFalse) return part.text;
  }
  return "";
}

double MakespanOf(const std::vector<Step>& steps) {
  double makespan = 0;
  for (const Step& step : steps)
    makespan = std::max(makespan, step.time.value_or(0) + step.duration.value_or(0));
  return RoundOff(makespan);
}

void SpaceOut(std::vector<Step>& steps) {
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].time) steps[i].time = RoundOff(static_cast<double>(i) * kEpsilon);
  }
}

std::string GoalText(const Task& task, const std::vector<int>& parts) {
  std::string text;
  for (const int part : parts)
    absl::StrAppend(&text, text.empty() ? "" : ", ", task.goal_parts[part].text);
  return absl::AsciiStrToUpper(text);
}

}  // namespace

Solver::Solver(const Model& model, Options options, const Budget& budget)
    : model_(model), options_(std::move(options)), budget_(budget), task_(Ground(model, budget)) {
  if (options_.threads == 0) {
    options_.threads =
        static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, kMostDefaultThreads));
  }
  solution_.mode = ModeFor(model, options_.mode);
  solution_.statistics.threads = options_.threads;
  if (options_.mode != Mode::kAuto && options_.mode != solution_.mode) {
    Note(absl::StrCat("mode ", Name(options_.mode), " does not suit this problem, so ",
                      Name(solution_.mode), " ran"));
  }
  if (!task_) {
    solution_.outcome = budget.OutOfTime() ? Outcome::kTimeLimit : Outcome::kMemoryLimit;
    Note(WhyNoPlan(solution_.outcome));
    Note("grounding did not finish: the problem has too many instances of actions or conditions");
    return;
  }
  solution_.statistics.grounded_facts = task_->facts;
  solution_.statistics.grounded_actions = static_cast<int64_t>(task_->actions.size());
}

bool Solver::Offer(std::vector<Step> steps) {
  const Validation validation = CheckPlan(model_, steps);
  if (!validation.valid) {
    refusal_ = validation.reason;
    return false;
  }
  if (solution_.plan && solution_.plan->metric && validation.metric) {
    const double growth = *validation.metric - *solution_.plan->metric;
    if (model_.metric->maximize ? growth < 0 : growth > 0) return true;
  }
  solution_.plan = {std::move(steps), validation.metric, validation.makespan};
  solution_.outcome = Outcome::kSolved;
  if (options_.on_progress) options_.on_progress(solution_);
  return true;
}

void Solver::Search() {
  if (const std::string part = UnreachablePart(*task_); !part.empty()) {
    solution_.outcome = Outcome::kUnsolvable;
    return Note("proven unsolvable: no sequence of actions can make " + part + " true");
  }
  Options options = options_;
  options.max_evaluated -= solution_.statistics.evaluated_states;
  const bool has_metric = model_.metric || model_.HasPreferences();
  std::optional<double> first_metric;
  const SearchResult result = RunPortfolio(
      *task_, options, budget_, has_metric ? kPatienceWithMetric : kPatienceWithoutMetric,
      [&](const Candidate& plan) {
        const bool valid = Offer(StepsOf(model_, plan));
        if (valid && !first_metric) first_metric = solution_.plan->metric;
        return valid;
      });
  solution_.outcome = result.outcome;
  solution_.optimal = result.optimal;
  solution_.statistics.evaluated_states += result.evaluated;
  if (!solution_.plan) Note(WhyNoPlan(result.outcome));
  if (!refusal_.empty()) Note("the validator refused a plan that the search found: " + refusal_);
  if (!solution_.plan) return;
  Note("the first plan came from " + result.first_finder);
  if (first_metric && first_metric != solution_.plan->metric) {
    Note(absl::StrCat("the metric improved from ", FormatNumber(*first_metric), " to ",
                      FormatNumber(solution_.plan->metric.value_or(0))));
  }
  if (model_.metric && !solution_.plan->metric)
    Note("the metric is undefined: it uses a function that has no value");
  if (!options_.optimize) return;
  if (!task_->exact_cost)
    Note("the search can follow this metric only in part, but it chose among the plans found");
  Note(WhyStopped(result));
}

std::optional<std::vector<Contract>> Solver::SolveInParts(bool with_times) {
  if (!task_->wishes.empty() || !task_->timed.empty()) {
    Note(
        "preferences, constraints and timed literals span the whole plan, so the goal was not "
        "split");
    return std::nullopt;
  }
  const Partition partition = SolvePartitioned(model_, *task_, options_, budget_);
  solution_.statistics.evaluated_states += partition.evaluated;
  if (partition.stages.empty()) {
    Note("the goal does not fall into parts that can be solved one after another");
    return std::nullopt;
  }
  std::vector<Contract> contracts;
  std::vector<Step> whole;
  double offset = 0;
  for (const Stage& stage : partition.stages) {
    Contract contract = {GoalText(*task_, stage.goal_parts), stage.steps, 0, offset};
    if (with_times) SpaceOut(contract.steps);
    contract.makespan = MakespanOf(contract.steps);
    for (Step step : contract.steps) {
      if (step.time) step.time = RoundOff(*step.time + offset);
      whole.push_back(std::move(step));
    }
    offset = RoundOff(offset + contract.makespan + kEpsilon);
    contracts.push_back(std::move(contract));
  }
  if (Offer(std::move(whole))) return contracts;
  Note("the validator refused the stitched plan: " + std::exchange(refusal_, ""));
  return std::nullopt;
}

Solution Solver::Solve() {
  if (!task_) return solution_;
  if (solution_.mode == Mode::kPartition) {
    if (const auto contracts = SolveInParts(/*with_times=*/false)) {
      Note(absl::StrCat("the goal was solved in ", contracts->size(),
                        " parts; optimality is not proven"));
      return solution_;
    }
  }
  Search();
  return solution_;
}

Decomposition Solver::Decompose() {
  Decomposition result;
  if (!task_) return {solution_};
  if (std::optional<std::vector<Contract>> contracts = SolveInParts(/*with_times=*/true)) {
    result.contracts = *std::move(contracts);
  } else {
    Search();
    if (!solution_.plan) return {solution_};
    SpaceOut(solution_.plan->steps);
    std::vector<int> parts(task_->goal_parts.size());
    std::iota(parts.begin(), parts.end(), 0);
    result.contracts = {
        {GoalText(*task_, parts), solution_.plan->steps, MakespanOf(solution_.plan->steps)}};
    result.monolithic = true;
  }
  solution_.plan->makespan = MakespanOf(solution_.plan->steps);
  if (!task_->temporal) Note("the domain has no durative actions, so the steps lie 0.001 apart");
  result.whole = solution_;
  return result;
}

}  // namespace platy::planner
