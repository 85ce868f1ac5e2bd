#include "coordinator/planner/ground/simplify.h"

#include <algorithm>

namespace platy::planner {
namespace {

void ChargeEffects(const Linear& metric, Task& task) {
  Logic& logic = task.logic;
  ForEachSnap(task, [&](Snap& snap) {
    for (GroundEffect& effect : snap.effects) {
      for (const Update& update : effect.updates) {
        const auto weight = metric.find(update.fluent);
        if (weight == metric.end()) continue;
        int change = update.value;
        if (update.assigns) {
          task.exact_cost &= !std::isnan(logic.Get(task.initial.data(), update.fluent));
          if (!task.exact_cost) continue;
          task.monotone = false;
          change = logic.Arithmetic(Operator::kSubtract, change, logic.Fluent(update.fluent));
        }
        change = logic.Arithmetic(Operator::kMultiply, logic.Number(weight->second), change);
        effect.cost = logic.Arithmetic(Operator::kAdd, effect.cost, change);
      }
      const std::optional<double> cost = logic.ConstantOf(effect.cost);
      task.costs_vary |= !cost;
      task.monotone &= !(cost.value_or(0) < 0);
    }
  });
}

// Works back from the goal to the values that matter and the actions that can bring them about.
class Relevance {
 public:
  explicit Relevance(const Task& task)
      : task_(task),
        writers_(2 * task.facts + task.fluents),
        needed_(writers_.size()),
        visited_(2 * task.logic.conditions()),
        definitions_(task.facts, kNone),
        useful_(task.actions.size()) {
    for (const Axiom& axiom : task.axioms) definitions_[axiom.fact] = axiom.condition;
    for (int action = 0; action < static_cast<int>(task.actions.size()); ++action) Index(action);
    Need(task.goal, true);
    for (const Wish& wish : task.wishes) {
      for (const Monitor& monitor : wish.monitors) {
        NeedEitherWay(monitor.first);
        NeedEitherWay(monitor.second);
      }
    }
    for (const TimedSnap& timed : task.timed) Need(timed.snap);
    Propagate();
  }

  bool IsUseful(size_t action) const { return useful_[action]; }
  bool IsRead(int fact) const { return needed_[2 * fact] || needed_[2 * fact + 1]; }
  bool IsFluentRead(int fluent) const { return needed_[2 * task_.facts + fluent]; }

 private:
  void Index(int action) {
    // Against a clock, or for a reward, even an action that changes nothing can be worth taking.
    bool wanted_anyway = task_.clock != kNone || task_.step_cost < 0 || !task_.exact_cost;
    for (const Snap* snap : {&task_.actions[action].start, &task_.actions[action].end}) {
      for (const GroundEffect& effect : snap->effects) {
        for (const int fact : effect.deletes) writers_[2 * fact].push_back(action);
        for (const int fact : effect.adds) writers_[2 * fact + 1].push_back(action);
        for (const Update& update : effect.updates)
          writers_[2 * task_.facts + update.fluent].push_back(action);
        wanted_anyway |= task_.logic.ConstantOf(effect.cost).value_or(-1) < 0;
      }
    }
    if (wanted_anyway) actions_.push_back(action);
  }

  void Need(int condition, bool wanted) {
    if (visited_[2 * condition + wanted]) return;
    visited_[2 * condition + wanted] = true;
    conditions_.emplace_back(condition, wanted);
  }

  void NeedEitherWay(int condition) {
    Need(condition, true);
    Need(condition, false);
  }

  void NeedValue(int value) {
    if (needed_[value]) return;
    needed_[value] = true;
    actions_.insert(actions_.end(), writers_[value].begin(), writers_[value].end());
  }

  void NeedFluentsOf(int expression) {
    std::vector<int> fluents;
    task_.logic.CollectFluents(expression, fluents);
    for (const int fluent : fluents) NeedValue(2 * task_.facts + fluent);
  }

  void Need(const Snap& snap) {
    Need(snap.condition, true);
    for (const GroundEffect& effect : snap.effects) {
      NeedEitherWay(effect.condition);
      NeedFluentsOf(effect.cost);
      for (const Update& update : effect.updates) {
        NeedFluentsOf(update.value);
        // A fluent that has no value cannot be increased.
        if (!update.assigns && std::isnan(task_.logic.Get(task_.initial.data(), update.fluent))) {
          NeedValue(2 * task_.facts + update.fluent);
        }
      }
    }
  }

  void Expand(int condition, bool wanted) {
    const Logic::Condition& node = task_.logic.condition(condition);
    if (node.kind == Logic::Condition::kCompare) {
      NeedFluentsOf(node.subject);
    } else if (node.kind == Logic::Condition::kAll || node.kind == Logic::Condition::kAny) {
      for (const int part : task_.logic.parts(condition)) Need(part, wanted);
    } else {
      const bool value = wanted == (node.kind == Logic::Condition::kFact);
      NeedValue(2 * node.subject + value);
      if (definitions_[node.subject] != kNone) Need(definitions_[node.subject], value);
    }
  }

  void Propagate() {
    while (!conditions_.empty() || !actions_.empty()) {
      if (!conditions_.empty()) {
        const auto [condition, wanted] = conditions_.back();
        conditions_.pop_back();
        Expand(condition, wanted);
        continue;
      }
      const int number = actions_.back();
      actions_.pop_back();
      if (useful_[number]) continue;
      useful_[number] = true;
      const GroundAction& action = task_.actions[number];
      for (const Snap* snap : {&action.start, &action.invariant, &action.end}) Need(*snap);
      for (const int bound : action.shortest) NeedFluentsOf(bound);
      for (const int bound : action.longest) NeedFluentsOf(bound);
    }
  }

  const Task& task_;
  // By value: each fact false, then true; then the fluents.
  std::vector<std::vector<int>> writers_;
  std::vector<bool> needed_;
  std::vector<bool> visited_;
  std::vector<int> definitions_;
  std::vector<bool> useful_;
  std::vector<std::pair<int, bool>> conditions_;
  std::vector<int> actions_;
};

}  // namespace

void Simplify(const Linear& metric, Task& task) {
  ChargeEffects(metric, task);
  const Relevance relevance(task);
  std::vector<GroundAction> useful;
  for (size_t action = 0; action < task.actions.size(); ++action) {
    if (relevance.IsUseful(action)) useful.push_back(std::move(task.actions[action]));
  }
  task.actions = std::move(useful);

  // A schedule must know of every write that could clash with another or with a mere mention.
  std::vector<bool> can_clash(task.fluents);
  if (task.temporal) {
    ForEachSnap(task, [&](const Snap& snap) {
      for (const int variable : snap.mentions) {
        if (variable < 0) can_clash[~variable] = true;
      }
      for (const GroundEffect& effect : snap.effects) {
        for (const Update& update : effect.updates) {
          if (update.assigns) can_clash[update.fluent] = true;
        }
      }
    });
  }
  const auto is_unread = [&](int fact) { return !task.temporal && !relevance.IsRead(fact); };
  ForEachSnap(task, [&](Snap& snap) {
    for (GroundEffect& effect : snap.effects) {
      std::erase_if(effect.adds, is_unread);
      std::erase_if(effect.deletes, is_unread);
      // An update that may be undefined stays, since that makes the action inapplicable.
      std::erase_if(effect.updates, [&](const Update& update) {
        return !relevance.IsFluentRead(update.fluent) && !can_clash[update.fluent] &&
               !std::isnan(task.logic.ConstantOf(update.value).value_or(0));
      });
    }
    std::erase_if(snap.effects, [](const GroundEffect& effect) {
      return effect.adds.empty() && effect.deletes.empty() && effect.updates.empty() &&
             effect.cost == Logic::kZero;
    });
  });
}

}  // namespace platy::planner
