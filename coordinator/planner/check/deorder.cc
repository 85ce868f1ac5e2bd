#include "coordinator/planner/check/deorder.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "coordinator/planner/check/validator.h"

namespace platy::planner {
namespace {

// The orderings are held as a matrix.
constexpr size_t kMostSteps = 2000;

// What one event did with one variable.
struct Use {
  int step = kNone;
  std::vector<Reliance> reliances;
  std::optional<Write> write;  // The net effect.
};

class Orderings {
 public:
  explicit Orderings(size_t steps) : before_(steps, std::vector<bool>(steps)) {}

  // Timed literals and the goal are no steps, so they order nothing.
  void Add(int first, int second) {
    if (first != kNone && second != kNone && first != second) before_[second][first] = true;
  }
  bool Has(int first, int second) const { return before_[second][first]; }

 private:
  std::vector<std::vector<bool>> before_;
};

// Links each reader to the earliest supplier after the last write of the opposite, and keeps all
// such writes out of the link.
void ProtectFact(const std::vector<Use>& uses, double initial, Orderings& orderings) {
  const int count = static_cast<int>(uses.size());
  for (int reader = 0; reader < count; ++reader) {
    if (uses[reader].reliances.empty()) continue;
    const double wanted = uses[reader].reliances[0].value;
    const auto spoils = [&](int i) { return uses[i].write && uses[i].write->value != wanted; };
    int supplier = kNone;
    int i = reader - 1;
    for (; i >= 0 && !spoils(i); --i) {
      if (uses[i].write) supplier = i;
    }
    if (supplier != kNone && (i >= 0 || initial != wanted)) {
      orderings.Add(uses[supplier].step, uses[reader].step);
      for (; i >= 0; --i) {
        if (spoils(i)) orderings.Add(uses[i].step, uses[supplier].step);
      }
    }
    for (i = reader + 1; i < count; ++i) {
      if (spoils(i)) orderings.Add(uses[reader].step, uses[i].step);
    }
  }
}

// Keeps a fluent that is only increased and decreased within its bounds of one kind. Its distance
// from the lowest level that matters is a stock: each use takes the oldest portions that it needs,
// waits for the steps that gave them, and gives back what it does not use up.
void ShareStock(const std::vector<Use>& uses, double initial, Reliance::Kind kind,
                Orderings& orderings) {
  const double sign = kind == Reliance::kAtLeast ? 1 : -1;
  double level = sign * initial;
  double floor = level;
  bool bounded = false;
  for (const Use& use : uses) {
    for (const Reliance& reliance : use.reliances) bounded |= reliance.kind == kind;
    if (use.write) level += sign * use.write->value;
    floor = std::min(floor, level);
  }
  if (!bounded) return;
  // A plan that stays well clear of the bounds leaves more to share out.
  double lowest_bound = INFINITY;
  for (const Use& use : uses) {
    const double change = use.write ? std::min(0.0, sign * use.write->value) : 0;
    for (const Reliance& reliance : use.reliances) {
      if (reliance.kind == kind)
        lowest_bound = std::min(lowest_bound, sign * reliance.value + change);
    }
  }
  floor = std::min(floor, lowest_bound);

  std::deque<std::pair<int, double>> stock = {{kNone, sign * initial - floor}};
  for (const Use& use : uses) {
    const double change = use.write ? sign * use.write->value : 0;
    double needed = std::max(0.0, -change);
    for (const Reliance& reliance : use.reliances) {
      if (reliance.kind == kind) needed = std::max(needed, sign * reliance.value - floor);
    }
    for (double missing = needed; Compare(Comparator::kGreater, missing) && !stock.empty();) {
      auto& [giver, amount] = stock.front();
      const double taken = std::min(amount, missing);
      if (taken > 0) orderings.Add(giver, use.step);
      missing -= taken;
      amount -= taken;
      if (amount <= 0) stock.pop_front();
    }
    if (needed + change > 0) stock.emplace_back(use.step, needed + change);
  }
}

void ProtectFluent(const std::vector<Use>& uses, double initial, Orderings& orderings) {
  const bool is_stock = std::all_of(uses.begin(), uses.end(), [](const Use& use) {
    return (!use.write || use.write->kind == Write::kShift) &&
           std::none_of(use.reliances.begin(), use.reliances.end(), [](const Reliance& reliance) {
             return reliance.kind == Reliance::kExactly;
           });
  });
  if (is_stock) {
    ShareStock(uses, initial, Reliance::kAtLeast, orderings);
    ShareStock(uses, initial, Reliance::kAtMost, orderings);
    return;
  }
  const auto only_shifts = [](const Use& use) {
    return use.reliances.empty() && use.write->kind == Write::kShift;
  };
  for (size_t second = 0; second < uses.size(); ++second) {
    for (size_t first = 0; first < second; ++first) {
      const bool commute = (!uses[first].write && !uses[second].write) ||
                           (only_shifts(uses[first]) && only_shifts(uses[second]));
      if (!commute) orderings.Add(uses[first].step, uses[second].step);
    }
  }
}

Orderings Explain(const Trace& trace, size_t steps) {
  Orderings orderings(steps);
  std::vector<std::vector<Use>> history(trace.variables.size());
  int last_constrained = kNone;
  for (const Trace::Event& event : trace.events) {
    std::map<int, Use> uses;
    for (const Reliance& reliance : event.reliances)
      uses[reliance.variable].reliances.push_back(reliance);
    for (const Write& write : event.writes) {
      std::optional<Write>& net = uses[write.variable].write;
      if (net && write.kind == Write::kShift) {
        net->value += write.value;
      } else if (!net || write.kind != Write::kDelete) {
        net = write;
      }
      // Trajectory constraints see every state, so the steps that they can notice keep their order.
      if (trace.variables[write.variable].constrained && event.step != kNone) {
        orderings.Add(std::exchange(last_constrained, event.step), event.step);
      }
    }
    for (auto& [variable, use] : uses) {
      use.step = event.step;
      history[variable].push_back(std::move(use));
    }
  }
  for (size_t variable = 0; variable < history.size(); ++variable) {
    const Trace::Variable& about = trace.variables[variable];
    (about.is_fluent ? ProtectFluent : ProtectFact)(history[variable], about.initial, orderings);
  }
  return orderings;
}

std::vector<Step> OneAfterAnother(std::vector<Step> steps) {
  double clock = 0;
  for (Step& step : steps) {
    step.time = clock;
    clock += step.duration.value_or(0) + kEpsilon;
  }
  return steps;
}

bool HasTimedConstraint(const Formula& formula) {
  return !formula.times.empty() ||
         std::any_of(formula.parts.begin(), formula.parts.end(), HasTimedConstraint);
}

// Sorts the steps, earliest first among those that are free to go, and drops implied orderings.
absl::StatusOr<PartialOrder> Reduce(const std::vector<Step>& steps, const Orderings& orderings) {
  const int count = static_cast<int>(steps.size());
  std::vector<int> waiting(count);
  for (int second = 0; second < count; ++second) {
    for (int first = 0; first < count; ++first) waiting[second] += orderings.Has(first, second);
  }
  PartialOrder order;
  std::vector<int> placed;
  std::vector<std::vector<bool>> ancestors;
  while (static_cast<int>(placed.size()) < count) {
    const int step =
        static_cast<int>(std::find(waiting.begin(), waiting.end(), 0) - waiting.begin());
    if (step == count) {
      // Walking back through unplaced steps ends on a cycle.
      int first =
          static_cast<int>(std::max_element(waiting.begin(), waiting.end()) - waiting.begin());
      int second = first;
      for (int i = 0; i < count; ++i) {
        second = std::exchange(first, 0);
        while (waiting[first] == kNone || !orderings.Has(first, second)) ++first;
      }
      return absl::FailedPreconditionError(
          absl::StrCat(Describe(steps[first]), " and ", Describe(steps[second]),
                       " must overlap in time, which dependencies between tasks cannot promise"));
    }
    waiting[step] = kNone;
    for (int other = 0; other < count; ++other) waiting[other] -= orderings.Has(step, other);
    std::vector<bool> implied(count);
    std::vector<int>& after = order.after.emplace_back();
    for (int position = static_cast<int>(placed.size()); position-- > 0;) {
      if (implied[position] || !orderings.Has(placed[position], step)) continue;
      after.insert(after.begin(), position);
      implied[position] = true;
      for (int i = 0; i < position; ++i) implied[i] = implied[i] || ancestors[position][i];
    }
    ancestors.push_back(std::move(implied));
    placed.push_back(step);
    order.steps.push_back(steps[step]);
  }
  return order;
}

}  // namespace

absl::StatusOr<PartialOrder> DeorderPlan(const Model& model, std::vector<Step> steps) {
  if (steps.size() > kMostSteps) {
    return absl::FailedPreconditionError(
        absl::StrCat("the plan has more than ", kMostSteps, " steps"));
  }
  const Validation given = CheckPlan(model, steps);
  if (!given.valid) return absl::FailedPreconditionError("the plan is invalid: " + given.reason);
  if (std::all_of(steps.begin(), steps.end(), [](const Step& step) { return step.time; })) {
    std::stable_sort(steps.begin(), steps.end(),
                     [](const Step& a, const Step& b) { return a.time < b.time; });
  }
  // Steps that merely happen to overlap would seem to need each other, so pull them apart if that
  // still gives a plan.
  Trace trace;
  const Validation apart = CheckPlan(model, OneAfterAnother(steps), &trace);
  if (!apart.valid || apart.violations != given.violations) {
    trace = {};
    CheckPlan(model, steps, &trace);
  }
  absl::StatusOr<PartialOrder> order = Reduce(steps, Explain(trace, steps.size()));
  if (!order.ok()) return order;
  for (const Step& step : order->steps) {
    std::vector<std::string>& names = order->parameters.emplace_back();
    const Action& action =
        model.actions[model.action_names.Find(absl::AsciiStrToLower(step.action))];
    for (const Variable& parameter : action.parameters) names.push_back(parameter.name);
  }
  order->needs_clock = !model.timed.empty() || HasTimedConstraint(model.constraints.hard);
  return order;
}

}  // namespace platy::planner
