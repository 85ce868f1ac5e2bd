#include "coordinator/planner/ground/grounder.h"

#include <algorithm>
#include <map>

#include "coordinator/planner/ground/instantiator.h"
#include "coordinator/planner/ground/simplify.h"
#include "coordinator/planner/plan.h"

namespace platy::planner {
namespace {

// These include what the searches will build for each.
constexpr int64_t kBytesPerAction = 700;
constexpr int64_t kBytesPerEffect = 300;

// A metric as a weighted sum.
struct Weights {
  Linear fluents;
  std::vector<double> preferences;
  double time = 0;
};

bool IsConstant(const Model& model, const Expression& expression) {
  if (expression.kind == Expression::kFluent)
    return !model.symbols[expression.fluent.symbol].changes;
  return expression.kind != Expression::kTotalTime && expression.kind != Expression::kViolations &&
         std::all_of(expression.operands.begin(), expression.operands.end(),
                     [&](const Expression& operand) { return IsConstant(model, operand); });
}

bool ReadsDuration(const Expression& expression) {
  return expression.kind == Expression::kDuration ||
         std::any_of(expression.operands.begin(), expression.operands.end(), ReadsDuration);
}

bool TestsDuration(const Formula& formula) {
  return std::any_of(formula.sides.begin(), formula.sides.end(), ReadsDuration) ||
         std::any_of(formula.parts.begin(), formula.parts.end(), TestsDuration);
}

bool UsesDuration(const Action& action) {
  bool uses = TestsDuration(action.invariant.hard);
  for (const Endpoint* endpoint : {&action.start, &action.end}) {
    uses |= TestsDuration(endpoint->condition.hard);
    for (const Effect& effect : endpoint->effects) {
      uses |= TestsDuration(effect.condition) || TestsDuration(effect.condition_at_start);
      for (const Change& change : effect.changes) uses |= ReadsDuration(change.value);
    }
  }
  return uses;
}

class Grounder {
 public:
  Grounder(const Model& model, const Reachable& reachable, Meter& meter, Task& task)
      : model_(model),
        reachable_(reachable),
        meter_(meter),
        task_(task),
        logic_(task.logic),
        ground_(model, reachable, meter, task),
        binding_(ground_.binding) {}

  void Run() {
    task_.temporal = model_.IsTemporal();
    WeighMetric();
    AddGoal();
    AddConstraints();
    for (const std::vector<int>& instance : reachable_.actions) {
      if (!meter_.Tick()) return;
      AddAction(instance);
    }
    for (const TimedChange& timed : model_.timed) AddChange(timed.change, TimedEffect(timed.time));
    for (auto& [time, effect] : timed_effects_)
      task_.timed.push_back({time, {.effects = {std::move(effect)}}});
    ground_.Finish();
    if (!meter_.spent()) Simplify(weights_.fluents, task_);
  }

 private:
  // False if the expression is not linear.
  bool Weigh(const Expression& expression, double factor) {
    if (IsConstant(model_, expression)) return true;
    if (expression.kind == Expression::kTotalTime) weights_.time += factor;
    if (expression.kind == Expression::kViolations)
      weights_.preferences[expression.preference] += factor;
    if (expression.kind == Expression::kFluent) {
      if (const int fluent = ground_.VariableOf(expression.fluent); fluent != kNone)
        weights_.fluents[fluent] += factor;
    }
    const bool is_sum = expression.op == Operator::kAdd || expression.op == Operator::kSubtract;
    const Expression* scaled = nullptr;
    for (size_t i = 0; i < expression.operands.size(); ++i) {
      const Expression& operand = expression.operands[i];
      if (is_sum) {
        if (!Weigh(operand, i > 0 && expression.op == Operator::kSubtract ? -factor : factor))
          return false;
      } else if (IsConstant(model_, operand)) {
        factor = Calculate(expression.op, factor,
                           logic_.ConstantOf(ground_.ExpressionOf(operand)).value_or(NAN));
      } else if (scaled != nullptr || (i > 0 && expression.op == Operator::kDivide)) {
        return false;
      } else {
        scaled = &operand;
      }
    }
    return !std::isnan(factor) && (scaled == nullptr || Weigh(*scaled, factor));
  }

  // Without a usable metric, a plan costs its length or makespan, or else its broken preferences.
  void WeighMetric() {
    weights_.preferences.resize(model_.preference_names.size());
    if (!model_.metric || !Weigh(model_.metric->expression, model_.metric->maximize ? -1 : 1)) {
      task_.exact_cost = !model_.metric;
      weights_ = {{},
                  std::vector<double>(model_.preference_names.size(), 1),
                  model_.HasPreferences() ? 0.0 : 1.0};
    }
    (task_.temporal ? task_.makespan_cost : task_.step_cost) = weights_.time;
    task_.monotone = weights_.time >= 0;
    for (const double weight : weights_.preferences) task_.monotone &= weight >= 0;
  }

  // Visits each instance of the preferences that count, with its weight.
  void ForEachPreference(const Requirement& requirement,
                         const std::function<void(const Formula&, double)>& visit) {
    for (const Preference& preference : requirement.soft) {
      const double weight = weights_.preferences[preference.name];
      if (weight == 0) continue;
      model_.ForEach(preference.variables, binding_, [&] {
        visit(preference.formula, weight);
        return meter_.Tick();
      });
    }
  }

  void AddWish(Wish wish) {
    if (wish.monitors.empty()) return;
    meter_.Allocate(kBytesPerEffect * static_cast<int64_t>(wish.monitors.size()));
    task_.wishes.push_back(std::move(wish));
  }

  void AddGoal() {
    std::vector<int> parts;
    model_.ForEachConjunct(model_.goal.hard, binding_, [&](const Formula& conjunct) {
      const int part = ground_.ConditionOf(conjunct);
      if (part == Logic::kTrue) return meter_.Tick();
      parts.push_back(part);
      task_.goal_parts.push_back({model_.Show(conjunct, binding_), part});
      meter_.Allocate(kBytesPerEffect);
      return meter_.Tick();
    });
    task_.goal = logic_.Junction(true, parts);
    ForEachPreference(model_.goal, [&](const Formula& formula, double weight) {
      const int condition = ground_.ConditionOf(formula);
      if (condition != Logic::kTrue) AddWish({weight, {{.first = condition}}});
    });
  }

  GroundEffect& TimedEffect(double time) { return timed_effects_[ToTicks(time)]; }

  // Makes the clock reach `reading`. In a temporal task it moves only by such timed effects, which
  // the schedule keeps one epsilon away from whatever a constraint can see.
  void AddClockMark(double reading, double time) {
    if (task_.clock == kNone) task_.clock = ground_.NewFluent();
    task_.horizon = std::max(task_.horizon, reading + 1);
    if (!task_.temporal) return;
    task_.lossy = true;
    std::vector<Update>& updates = TimedEffect(std::max(time, 0.0)).updates;
    if (updates.empty()) updates.push_back({task_.clock, true});
    updates[0].value =
        logic_.Number(std::max(reading, logic_.ConstantOf(updates[0].value).value_or(0)));
  }

  void AddMonitor(const Formula& clause, Wish& wish) {
    Monitor monitor = {clause.modality, ground_.ConditionOf(clause.parts[0])};
    if (clause.parts.size() > 1) monitor.second = ground_.ConditionOf(clause.parts[1]);
    const bool needs_trigger = clause.parts.size() > 1 || clause.modality == Modality::kAtMostOnce;
    if (monitor.first == (needs_trigger ? Logic::kFalse : Logic::kTrue)) return;
    switch (clause.modality) {
      case Modality::kWithin:
        monitor.until = clause.times[0];
        AddClockMark(monitor.until + kEpsilon, monitor.until + kEpsilon);
        break;
      case Modality::kHoldDuring:
        monitor.until = clause.times[1];
        AddClockMark(monitor.until, monitor.until - kEpsilon);
        [[fallthrough]];
      case Modality::kHoldAfter:
        monitor.from = task_.temporal ? clause.times[0] : std::floor(clause.times[0]);
        monitor.until = std::max(monitor.until, monitor.from + 2 * kEpsilon);
        AddClockMark(monitor.from, monitor.from + kEpsilon);
        break;
      case Modality::kAlwaysWithin:
        monitor.until = clause.times[0];
        if (task_.temporal) {
          // The search only sees to the order; the validator then judges the delay.
          monitor.modality = Modality::kSometimeAfter;
          task_.lossy = true;
          task_.exact_cost &= wish.weight == kInfinity;
        } else {
          monitor.extra = ground_.NewFluent();
          AddClockMark(0, 0);
        }
        break;
      case Modality::kAtMostOnce:
        monitor.extra = ground_.NewFact();
        break;
      default:
        break;
    }
    if (clause.modality != Modality::kAtEnd && wish.weight != kInfinity)
      monitor.broken = ground_.NewFact();
    if (needs_trigger || clause.modality == Modality::kSometime ||
        clause.modality == Modality::kWithin) {
      monitor.flag = ground_.NewFact();
    }
    wish.monitors.push_back(monitor);
  }

  void AddConstraints() {
    const auto add = [&](const Formula& formula, double weight) {
      Wish wish = {weight};
      model_.ForEachConjunct(formula, binding_, [&](const Formula& clause) {
        AddMonitor(clause, wish);
        return meter_.Tick();
      });
      AddWish(std::move(wish));
    };
    add(model_.constraints.hard, kInfinity);
    ForEachPreference(model_.constraints, add);
  }

  void AddChange(const Change& change, GroundEffect& effect) {
    const int variable = ground_.VariableOf(change.target);
    if (variable == kNone) return;
    if (change.kind == Change::kAdd || change.kind == Change::kDelete) {
      (change.kind == Change::kAdd ? effect.adds : effect.deletes).push_back(variable);
      return;
    }
    int value = ground_.ExpressionOf(change.value);
    if (change.kind == Change::kDecrease)
      value = logic_.Arithmetic(Operator::kSubtract, Logic::kZero, value);
    if (change.kind == Change::kScaleUp || change.kind == Change::kScaleDown) {
      const Operator op = change.kind == Change::kScaleUp ? Operator::kMultiply : Operator::kDivide;
      value = logic_.Arithmetic(op, logic_.Fluent(variable), value);
    }
    effect.updates.push_back(
        {variable, change.kind != Change::kIncrease && change.kind != Change::kDecrease, value});
  }

  // The first effect of a snap is the unconditional one.
  GroundEffect& EffectUnder(int condition, Snap& snap) {
    if (snap.effects.empty()) snap.effects.emplace_back();
    if (condition == Logic::kTrue) return snap.effects[0];
    meter_.Allocate(kBytesPerEffect);
    if (snap.effects.back().condition != condition) snap.effects.push_back({condition});
    return snap.effects.back();
  }

  template <typename Text>
  void Mention(const Text& text, Snap& snap) {
    if (!task_.temporal) return;
    const Model::AtomVisitor note = [&](const Atom& atom) { ground_.Mention(atom, snap.mentions); };
    if constexpr (std::is_same_v<Text, Expression>) {
      model_.ForEachMention(text, note);
    } else {
      model_.ForEachMention(text, binding_, note);
    }
  }

  void AddEffects(const Endpoint& endpoint, GroundAction& action, Snap& snap) {
    for (const Effect& effect : endpoint.effects) {
      model_.ForEach(effect.variables, binding_, [&] {
        int condition = ground_.ConditionOf(effect.condition);
        const int earlier = ground_.ConditionOf(effect.condition_at_start);
        Mention(effect.condition, snap);
        Mention(effect.condition_at_start, action.start);
        for (const Change& change : effect.changes) Mention(change.value, snap);
        if (condition == Logic::kFalse || earlier == Logic::kFalse) return meter_.Tick();
        if (earlier != Logic::kTrue) {
          // A fact of our own remembers from the start to the end that the condition held.
          const int armed = ground_.NewFact();
          EffectUnder(earlier, action.start).adds.push_back(armed);
          EffectUnder(Logic::kTrue, snap).deletes.push_back(armed);
          condition = logic_.Both(condition, logic_.Literal(armed, true));
        }
        GroundEffect& target = EffectUnder(condition, snap);
        for (const Change& change : effect.changes) AddChange(change, target);
        return meter_.Tick();
      });
    }
  }

  void ChargePreferences(const Requirement& requirement, Snap& snap) {
    ForEachPreference(requirement, [&](const Formula& formula, double weight) {
      const int broken = ground_.ConditionOf(formula, false);
      if (broken == Logic::kFalse) return;
      int& cost = EffectUnder(broken, snap).cost;
      cost = logic_.Arithmetic(Operator::kAdd, cost, logic_.Number(weight));
    });
  }

  void AddDuration(const Action& schema, GroundAction& action) {
    ground_.duration = logic_.Duration();
    for (const DurationBound& bound : schema.duration) {
      const double margin = bound.comparator == Comparator::kGreater ? kEpsilon
                            : bound.comparator == Comparator::kLess  ? -kEpsilon
                                                                     : 0;
      const int value = logic_.Arithmetic(Operator::kAdd, ground_.ExpressionOf(bound.value),
                                          logic_.Number(margin));
      if (bound.comparator >= Comparator::kEqual) action.shortest.push_back(value);
      if (bound.comparator <= Comparator::kEqual) action.longest.push_back(value);
      const std::optional<double> constant = logic_.ConstantOf(value);
      if (bound.comparator == Comparator::kEqual && constant && !std::isnan(*constant)) {
        ground_.duration = logic_.Number(ToTime(ToTicks(*constant)));
      }
      Mention(bound.value, action.start);
    }
    if (UsesDuration(schema)) action.choice = GroundAction::kShortest;
  }

  void AddAction(const std::vector<int>& instance) {
    const Action& schema = model_.actions[instance[0]];
    GroundAction action = {instance[0], {instance.begin() + 1, instance.end()}, schema.durative};
    std::copy(action.objects.begin(), action.objects.end(), binding_.begin());
    if (schema.durative) AddDuration(schema, action);
    const std::pair<const Requirement*, Snap*> conditions[] = {
        {&schema.start.condition, &action.start},
        {&schema.invariant, &action.invariant},
        {&schema.end.condition, &action.end}};
    for (const auto& [requirement, snap] : conditions) {
      snap->condition = ground_.ConditionOf(requirement->hard);
      if (snap->condition == Logic::kFalse) return;
      Mention(*requirement, *snap);
    }
    AddEffects(schema.start, action, action.start);
    AddEffects(schema.end, action, action.end);
    ChargePreferences(schema.start.condition, action.start);
    ChargePreferences(schema.end.condition, action.end);
    // The search looks at an `over all` preference only as the action ends.
    ChargePreferences(schema.invariant, action.end);
    task_.exact_cost &= schema.invariant.soft.empty();
    meter_.Allocate(kBytesPerAction);
    if (action.choice == GroundAction::kShortest && action.shortest != action.longest) {
      task_.lossy = true;
      if (!action.longest.empty())
        task_.actions.emplace_back(action).choice = GroundAction::kLongest;
    }
    task_.actions.push_back(std::move(action));
  }

  const Model& model_;
  const Reachable& reachable_;
  Meter& meter_;
  Task& task_;
  Logic& logic_;
  Instantiator ground_;
  Binding& binding_;
  Weights weights_;
  std::map<Ticks, GroundEffect> timed_effects_;
};

}  // namespace

std::optional<Task> Ground(const Model& model, const Budget& budget) {
  Meter meter(budget);
  const Reachable reachable = Explore(model, meter);
  Task task;
  if (!meter.spent()) Grounder(model, reachable, meter, task).Run();
  if (meter.spent()) return std::nullopt;
  return task;
}

}  // namespace platy::planner
