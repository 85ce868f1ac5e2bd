#include "coordinator/planner/check/validator.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "coordinator/planner/check/trajectory.h"
#include "coordinator/planner/language/sexpr.h"

namespace platy::planner {
namespace {

// Instants this close are one happening, as they are for VAL at a tolerance of kEpsilon.
constexpr double kSameInstant = kEpsilon / 10;
// Plan files round durations to three decimals.
constexpr double kDurationTolerance = kEpsilon / 2;
constexpr size_t kLongestCondition = 400;

// A step, resolved.
struct Instance {
  const Action* action = nullptr;
  Binding binding;
  double duration = 0;
  // The end's effects whose conditions at the start held, each with its binding.
  std::vector<std::pair<const Effect*, Binding>> end_effects;
  // The `over all` preferences that it has broken, each counted once.
  std::set<std::pair<const Preference*, Binding>> broken;
};

// The start or end of a step, or a timed literal.
struct Instant {
  double time = 0;
  int step = kNone;
  bool is_end = false;
  const Change* timed = nullptr;
  std::vector<Write> writes;
};

class Validator {
 public:
  Validator(const Model& model, const std::vector<Step>& steps, Trace* trace)
      : model_(model), steps_(steps), trace_(trace), world_(model), temporal_(model.IsTemporal()) {}

  Validation Run() {
    Validation result;
    const absl::Status status = Execute();
    result.valid = status.ok();
    result.reason = MessageOf(status);
    if (!result.valid) return result;
    if (temporal_) result.makespan = RoundOff(makespan_);
    world_.total_time = temporal_ ? makespan_ : static_cast<double>(steps_.size());
    if (model_.metric) {
      const double metric = world_.Value(model_.metric->expression, {});
      if (!std::isnan(metric)) result.metric = RoundOff(metric);
    }
    for (int name = 0; name < model_.preference_names.size(); ++name) {
      const int count = world_.violations[name];
      if (count > 0) result.violations[model_.preference_names[name]] = count;
    }
    return result;
  }

 private:
  std::string NameOf(int step) const {
    return absl::StrCat("step ", step + 1, " ", Describe(steps_[step]));
  }

  std::string NameOf(const Instant& instant) {
    if (instant.timed != nullptr) {
      return "the timed literal on " + world_.Show(world_.VariableOf(instant.timed->target, {}));
    }
    if (!instances_[instant.step].action->durative) return NameOf(instant.step);
    return (instant.is_end ? "the end of " : "the start of ") + NameOf(instant.step);
  }

  std::string When() const { return temporal_ ? " at time " + FormatNumber(now_) : ""; }

  absl::Status Fail(int step, absl::string_view reason) const {
    return absl::AbortedError(absl::StrCat(NameOf(step), ": ", reason));
  }

  absl::StatusOr<Instance> Resolve(int index) const {
    const Step& step = steps_[index];
    const std::string name = absl::AsciiStrToLower(step.action);
    const int action = model_.action_names.Find(name);
    if (action == kNone) {
      return Fail(index,
                  "unknown action " + Quote(name) + Suggest(name, model_.action_names.all()));
    }
    Instance instance = {&model_.actions[action], model_.NewBinding()};
    const std::vector<Variable>& parameters = instance.action->parameters;
    if (parameters.size() != step.args.size()) {
      return Fail(index, absl::StrCat("wrong arity: ", Quote(name), " takes ", parameters.size(),
                                      ", not ", step.args.size()));
    }
    for (size_t i = 0; i < parameters.size(); ++i) {
      const std::string argument = absl::AsciiStrToLower(step.args[i]);
      const int object = instance.binding[i] = model_.object_names.Find(argument);
      if (object == kNone) {
        return Fail(index, "unknown object " + Quote(argument) +
                               Suggest(argument, model_.object_names.all()));
      }
      if (!model_.IsA(object, parameters[i].type)) {
        return Fail(index, Quote(argument) + " is not of the type " +
                               Quote(model_.type_names[parameters[i].type]));
      }
    }
    if (temporal_ && !(step.time.value_or(-1) >= 0)) {
      return Fail(index,
                  "a temporal plan gives each step a start time, as in `0.5: (bake p1) [10]`");
    }
    if (instance.action->durative) {
      instance.duration = step.duration.value_or(0);
      if (!(instance.duration > kSameInstant))
        return Fail(index, "it needs a duration above 0, as in `[10]`");
    }
    return instance;
  }

  absl::StatusOr<std::vector<Instant>> Timeline() {
    const bool timed =
        std::all_of(steps_.begin(), steps_.end(), [](const Step& s) { return s.time; });
    std::vector<Instant> instants;
    for (const TimedChange& timed_change : model_.timed) {
      instants.push_back({.time = timed_change.time, .timed = &timed_change.change});
    }
    for (int step = 0; step < static_cast<int>(steps_.size()); ++step) {
      ASSIGN_OR_RETURN(instances_.emplace_back(), Resolve(step));
      const double start = timed ? steps_[step].time.value_or(0) : step;
      const double end = start + instances_[step].duration;
      instants.push_back({start, step});
      if (instances_[step].action->durative) instants.push_back({end, step, true});
      makespan_ = std::max(makespan_, end);
    }
    std::stable_sort(instants.begin(), instants.end(),
                     [](const Instant& a, const Instant& b) { return a.time < b.time; });
    return instants;
  }

  // The first conjunct that does not hold, or "".
  std::string Unmet(const Formula& formula, Binding& binding) {
    std::string text;
    model_.ForEachConjunct(formula, binding, [&](const Formula& conjunct) {
      if (world_.Holds(conjunct, binding)) return true;
      text = model_.Show(conjunct, binding);
      if (text.size() > kLongestCondition) text = text.substr(0, kLongestCondition) + "...";
      text += " does not hold";
      for (const Expression& side : conjunct.sides) {
        if (side.kind == Expression::kNumber) continue;
        const double value = world_.Value(side, binding);
        absl::StrAppend(&text, "; ", model_.Show(side, binding), " is ",
                        std::isnan(value) ? "undefined" : FormatNumber(value));
      }
      return false;
    });
    return text;
  }

  // With `once`, a preference that this step has broken before is not counted again.
  void CountViolations(const Requirement& requirement, Binding& binding, Instance* once = nullptr) {
    for (const Preference& preference : requirement.soft) {
      model_.ForEach(preference.variables, binding, [&] {
        if (world_.Holds(preference.formula, binding)) return true;
        Binding objects;
        for (const Variable& variable : preference.variables)
          objects.push_back(binding[variable.slot]);
        if (once == nullptr || once->broken.emplace(&preference, objects).second) {
          ++world_.violations[preference.name];
        }
        return true;
      });
    }
  }

  absl::Status CheckDuration(int step) {
    Instance& instance = instances_[step];
    for (const DurationBound& bound : instance.action->duration) {
      const double limit = world_.Value(bound.value, instance.binding);
      const double excess = instance.duration - limit;
      const bool strict =
          bound.comparator == Comparator::kLess || bound.comparator == Comparator::kGreater;
      if (Compare(bound.comparator, excess)) continue;
      if (!strict && Compare(Comparator::kAtMost, std::abs(excess) - kDurationTolerance)) continue;
      return Fail(step, absl::StrCat("its duration ", FormatNumber(instance.duration),
                                     " is outside its bounds; it must be ",
                                     kComparatorNames[static_cast<int>(bound.comparator)], " ",
                                     FormatNumber(limit)));
    }
    return absl::OkStatus();
  }

  Write WriteOf(const Change& change, const Binding& binding) {
    const int variable = world_.VariableOf(change.target, binding);
    if (change.kind == Change::kAdd) return {variable, Write::kAdd, 1};
    if (change.kind == Change::kDelete) return {variable, Write::kDelete, 0};
    const double value = world_.Value(change.value, binding);
    if (change.kind == Change::kAssign) return {variable, Write::kSet, value};
    if (change.kind == Change::kIncrease) return {variable, Write::kShift, value};
    if (change.kind == Change::kDecrease) return {variable, Write::kShift, -value};
    const double old =
        world_.Value({.kind = Expression::kFluent, .fluent = change.target}, binding);
    const Operator op = change.kind == Change::kScaleUp ? Operator::kMultiply : Operator::kDivide;
    return {variable, Write::kSet, Calculate(op, old, value)};
  }

  // Evaluates an effect's condition. The plan relies on its being false as much as on its truth.
  bool Triggers(const Formula& condition, Binding& binding) {
    if (world_.Holds(condition, binding)) return true;
    if (trace_ != nullptr) world_.Holds(condition, binding, false);
    return false;
  }

  void CollectWrites(Instant& instant) {
    Instance& instance = instances_[instant.step];
    const auto collect = [&](const Effect& effect, Binding& binding) {
      if (Triggers(effect.condition, binding)) {
        for (const Change& change : effect.changes)
          instant.writes.push_back(WriteOf(change, binding));
      }
      return true;
    };
    if (instant.is_end) {
      for (auto& [effect, binding] : instance.end_effects) collect(*effect, binding);
      return;
    }
    Binding& binding = instance.binding;
    for (const Effect& effect : instance.action->start.effects) {
      model_.ForEach(effect.variables, binding, [&] { return collect(effect, binding); });
    }
    for (const Effect& effect : instance.action->end.effects) {
      model_.ForEach(effect.variables, binding, [&] {
        if (Triggers(effect.condition_at_start, binding))
          instance.end_effects.emplace_back(&effect, binding);
        return true;
      });
    }
  }

  // Checks the instant's conditions in the present state, and works out its writes.
  absl::Status Prepare(Instant& instant) {
    if (instant.timed != nullptr) {
      instant.writes = {WriteOf(*instant.timed, {})};
      return absl::OkStatus();
    }
    Instance& instance = instances_[instant.step];
    const Action& action = *instance.action;
    const Requirement& condition = (instant.is_end ? action.end : action.start).condition;
    world_.duration = instance.duration;
    if (const std::string unmet = Unmet(condition.hard, instance.binding); !unmet.empty()) {
      const char* kind = !action.durative ? "precondition"
                         : instant.is_end ? "`at end` condition"
                                          : "`at start` condition";
      return Fail(instant.step, absl::StrCat("not applicable", When(), ": the ", kind, " ", unmet));
    }
    if (!instant.is_end) RETURN_IF_ERROR(CheckDuration(instant.step));
    CountViolations(condition, instance.binding);
    CollectWrites(instant);
    std::map<int, Write> numeric;
    for (const Write& write : instant.writes) {
      if (write.kind < Write::kShift) continue;
      if (std::isnan(write.kind == Write::kShift ? write.value + world_.Get(write.variable)
                                                 : write.value)) {
        return Fail(instant.step,
                    "its effect on " + world_.Show(write.variable) + " uses an undefined value");
      }
      const Write& first = numeric.emplace(write.variable, write).first->second;
      if (first.kind != write.kind || (write.kind == Write::kSet && first.value != write.value)) {
        return Fail(instant.step, "it has conflicting effects on " + world_.Show(write.variable));
      }
    }
    return absl::OkStatus();
  }

  // Adds the variable that an atom names or, if it is derived, those that it may be derived from.
  void NoteMention(const Atom& atom, const Binding& binding, std::set<int>& variables) {
    const bool is_new = variables.insert(world_.VariableOf(atom, binding)).second;
    if (!is_new || !model_.symbols[atom.symbol].is_derived) return;
    for (const Atom& source : model_.SourcesOf(atom, binding))
      variables.insert(world_.VariableOf(source, {}));
  }

  std::set<int> Mentions(const Instant& instant) {
    std::set<int> variables;
    if (instant.timed != nullptr) return variables;
    const Action& action = *instances_[instant.step].action;
    Binding& binding = instances_[instant.step].binding;
    const Model::AtomVisitor note = [&](const Atom& atom) {
      NoteMention(atom, binding, variables);
    };
    const Endpoint& endpoint = instant.is_end ? action.end : action.start;
    model_.ForEachMention(endpoint.condition, binding, note);
    for (const Effect& effect : endpoint.effects) {
      model_.ForEach(effect.variables, binding, [&] {
        if (world_.AlwaysHolds(effect.condition, binding, false)) return true;
        model_.ForEachMention(effect.condition, binding, note);
        for (const Change& change : effect.changes) model_.ForEachMention(change.value, note);
        return true;
      });
    }
    if (instant.is_end) return variables;
    for (const DurationBound& bound : action.duration) model_.ForEachMention(bound.value, note);
    for (const Effect& effect : action.end.effects) {
      model_.ForEach(effect.variables, binding, [&] {
        model_.ForEachMention(effect.condition_at_start, binding, note);
        return true;
      });
    }
    return variables;
  }

  // No instant of a happening may touch what another reads, or write it in a different way.
  absl::Status CheckInterference(std::span<Instant> happening) {
    if (happening.size() == 1) return absl::OkStatus();
    std::multimap<int, std::pair<const Instant*, Write::Kind>> writers;
    for (const Instant& instant : happening) {
      for (const Write& write : instant.writes)
        writers.insert({write.variable, {&instant, write.kind}});
    }
    const auto check = [&](const Instant& instant, int variable, Write::Kind kind) {
      for (auto [entry, end] = writers.equal_range(variable); entry != end; ++entry) {
        const auto [other, other_kind] = entry->second;
        if (other == &instant || (kind == other_kind && kind != Write::kSet)) continue;
        if (instant.timed != nullptr && other->timed != nullptr) continue;
        return absl::AbortedError(absl::StrCat(NameOf(instant), " and ", NameOf(*other),
                                               " happen together", When(), " and interfere on ",
                                               world_.Show(variable), "; put them at least ",
                                               kEpsilon, " apart"));
      }
      return absl::OkStatus();
    };
    for (const Instant& instant : happening) {
      for (const int variable : Mentions(instant))
        RETURN_IF_ERROR(check(instant, variable, Write::kSet));
      for (const Write& write : instant.writes)
        RETURN_IF_ERROR(check(instant, write.variable, write.kind));
    }
    return absl::OkStatus();
  }

  // Deletes come before adds.
  void Apply(std::span<Instant> happening) {
    for (const bool deleting : {true, false}) {
      for (const Instant& instant : happening) {
        for (const Write& write : instant.writes) {
          if ((write.kind == Write::kDelete) != deleting) continue;
          world_.Set(write.variable,
                     write.value + (write.kind == Write::kShift ? world_.Get(write.variable) : 0));
        }
      }
    }
  }

  // Runs `evaluate`, and adds what it relied on to the trace as an event of `step`.
  absl::Status Record(int step, const std::function<absl::Status()>& evaluate) {
    if (trace_ == nullptr) return evaluate();
    world_.StartRecording();
    absl::Status status = evaluate();
    trace_->events.push_back({step, world_.TakeReliances()});
    return status;
  }

  absl::Status CheckInvariant(int step) {
    Instance& instance = instances_[step];
    world_.duration = instance.duration;
    const std::string unmet = Unmet(instance.action->invariant.hard, instance.binding);
    if (!unmet.empty())
      return Fail(
          step, absl::StrCat("after the happening", When(), ", the `over all` condition ", unmet));
    CountViolations(instance.action->invariant, instance.binding, &instance);
    return absl::OkStatus();
  }

  absl::Status Happen(std::span<Instant> happening) {
    for (Instant& instant : happening) {
      RETURN_IF_ERROR(Record(instant.step, [&] { return Prepare(instant); }));
      if (trace_ != nullptr) trace_->events.back().writes = instant.writes;
      if (instant.is_end) {
        running_.erase(instant.step);
      } else if (instant.step != kNone && instances_[instant.step].action->durative) {
        running_.insert(instant.step);
      }
    }
    RETURN_IF_ERROR(CheckInterference(happening));
    Apply(happening);
    for (const int step : running_)
      RETURN_IF_ERROR(Record(step, [&] { return CheckInvariant(step); }));
    return absl::OkStatus();
  }

  absl::Status CheckGoal() {
    Binding binding = model_.NewBinding();
    const std::string unmet = Unmet(model_.goal.hard, binding);
    if (!unmet.empty()) return absl::AbortedError("goal not reached: " + unmet);
    CountViolations(model_.goal, binding);
    return absl::OkStatus();
  }

  void DescribeVariables(int count, const std::vector<double>& initial) {
    std::set<int> constrained;
    Binding binding = model_.NewBinding();
    model_.ForEachMention(model_.constraints, binding,
                          [&](const Atom& atom) { NoteMention(atom, binding, constrained); });
    for (int variable = 0; variable < count; ++variable) {
      const bool is_fluent = world_.IsFluent(variable);
      const double unset = is_fluent ? NAN : 0;
      trace_->variables.push_back(
          {variable < static_cast<int>(initial.size()) ? initial[variable] : unset, is_fluent,
           constrained.contains(variable)});
    }
  }

  absl::Status Execute() {
    const std::vector<double> initial = world_.values();
    ASSIGN_OR_RETURN(std::vector<Instant> instants, Timeline());
    Trajectory trajectory(model_, world_);
    const auto broken = [](const std::string& constraint, const std::string& place) {
      return absl::AbortedError(
          absl::StrCat("the trajectory constraint ", constraint, " is broken ", place));
    };
    if (const std::string clause = trajectory.Observe(0); !clause.empty())
      return broken(clause, "in the initial state");
    for (size_t first = 0, end = 0; first < instants.size(); first = end) {
      while (end < instants.size() && instants[end].time <= instants[first].time + kSameInstant)
        ++end;
      // Without durations, time is counted in happenings.
      now_ = temporal_ ? instants[first].time : now_ + 1;
      RETURN_IF_ERROR(Happen(std::span(instants).subspan(first, end - first)));
      if (const std::string clause = trajectory.Observe(now_); !clause.empty()) {
        return broken(clause, "by " + NameOf(instants[first]) + When());
      }
    }
    RETURN_IF_ERROR(Record(kNone, [&] { return CheckGoal(); }));
    if (const std::string clause = trajectory.Finish(); !clause.empty())
      return broken(clause, "at the end of the plan");
    if (trace_ != nullptr) DescribeVariables(static_cast<int>(world_.values().size()), initial);
    return absl::OkStatus();
  }

  const Model& model_;
  const std::vector<Step>& steps_;
  Trace* const trace_;
  World world_;
  const bool temporal_;
  std::vector<Instance> instances_;
  std::set<int> running_;
  double now_ = 0;
  double makespan_ = 0;
};

}  // namespace

Validation CheckPlan(const Model& model, const std::vector<Step>& steps, Trace* trace) {
  return Validator(model, steps, trace).Run();
}

}  // namespace platy::planner
