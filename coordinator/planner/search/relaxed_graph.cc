#include "coordinator/planner/search/relaxed_graph.h"

#include <algorithm>
#include <numeric>

namespace platy::planner {
namespace {

using Condition = Logic::Condition;

// Refuting a recursive definition can take a circular argument, which the graph cannot make. This
// many steps stand in for it, so that no state is wrongly taken for a dead end.
constexpr int kUnexplainedSteps = 20;
// A precondition that many effects share gets a proposition of its own above this length.
constexpr size_t kLongestCopied = 3;

class Builder {
 public:
  Builder(RelaxedGraph& graph, Meter& meter)
      : graph_(graph),
        meter_(meter),
        space_(graph.space),
        task_(space_.task()),
        logic_(task_.logic),
        initial_(task_.initial),
        negations_(task_.facts, kNone),
        axiom_of_(task_.facts, kNone),
        comparisons_(task_.fluents),
        replenished_(task_.fluents, kNone) {}

  void Run() {
    graph_.meanings.resize(task_.facts);
    graph_.by_condition.assign(2 * logic_.conditions(), kNone);
    graph_.progress.resize(task_.actions.size());
    for (size_t axiom = 0; axiom < task_.axioms.size(); ++axiom)
      axiom_of_[task_.axioms[axiom].fact] = static_cast<int>(axiom);
    Need(task_.goal, graph_.goals);
    for (const Wish& wish : task_.wishes) {
      for (const Monitor& monitor : wish.monitors) {
        if (monitor.modality == Modality::kSometimeAfter ||
            monitor.modality == Modality::kAlwaysWithin) {
          PropositionOf(monitor.second, true);
        } else if (monitor.modality == Modality::kAtEnd ||
                   monitor.modality == Modality::kSometime ||
                   monitor.modality == Modality::kWithin ||
                   monitor.modality == Modality::kHoldAfter) {
          PropositionOf(monitor.first, true);
        }
      }
    }
    for (int action = 0; action < static_cast<int>(task_.actions.size()) && meter_.Tick(); ++action)
      AddAction(action);
    for (const TimedSnap& timed : task_.timed) {
      graph_.timed_pending.push_back(NewProposition({}));
      AddSnap({kTimedMove, 1}, timed.snap, {graph_.timed_pending.back()});
    }
    AddAxioms();
    FindStocks();
    Link();
  }

 private:
  struct Draft {
    RelaxedGraph::Operator op;
    std::vector<int> needs, gives;
  };

  int NewProposition(RelaxedGraph::Meaning meaning) {
    graph_.meanings.push_back(meaning);
    return graph_.propositions() - 1;
  }

  int NewComparison(int condition, bool wanted) {
    std::vector<int> fluents;
    if (logic_.CollectFluents(logic_.condition(condition).subject, fluents))
      return PropositionOf(Logic::kTrue, true);
    const int proposition = NewProposition({condition, wanted});
    graph_.tested.push_back(proposition);
    for (const int fluent : fluents) comparisons_[fluent].push_back(proposition);
    return proposition;
  }

  int PropositionOf(int condition, bool wanted) {
    const Condition& node = logic_.condition(condition);
    if (node.kind == Condition::kFact || node.kind == Condition::kNotFact) {
      if (wanted == (node.kind == Condition::kFact))
        return graph_.by_condition[2 * condition + wanted] = node.subject;
      int& negation = negations_[node.subject];
      if (negation == kNone) {
        negation = NewProposition({condition, wanted});
        graph_.tested.push_back(negation);
        if (axiom_of_[node.subject] != kNone) unrefuted_.push_back(node.subject);
      }
      return graph_.by_condition[2 * condition + wanted] = negation;
    }
    int& known = graph_.by_condition[2 * condition + wanted];
    if (known != kNone) return known;
    if (node.kind == Condition::kCompare) return known = NewComparison(condition, wanted);
    known = NewProposition({condition, wanted});
    std::vector<int> parts;
    for (const int part : logic_.parts(condition)) parts.push_back(PropositionOf(part, wanted));
    if ((node.kind == Condition::kAll) == wanted) {
      drafts_.push_back({{}, std::move(parts), {known}});
    } else {
      for (const int part : parts) drafts_.push_back({{}, {part}, {known}});
    }
    return known;
  }

  void Need(int condition, std::vector<int>& needs) {
    for (const int part : logic_.Conjuncts(condition)) needs.push_back(PropositionOf(part, true));
  }

  // Like Need, but leaves out what the action's own start may see to.
  void NeedLater(int condition, const Snap& start, std::vector<int>& needs) {
    for (const int part : logic_.Conjuncts(condition)) {
      bool own = false;
      ForEachLeaf(logic_, part, [&](const Condition& leaf) {
        if (leaf.kind != Condition::kCompare) {
          own |= axiom_of_[leaf.subject] != kNone ||
                 Makes(start, leaf.subject, leaf.kind == Condition::kFact);
        }
      });
      if (!own) needs.push_back(PropositionOf(part, true));
    }
  }

  void AddSnap(RelaxedGraph::Operator op, const Snap& snap, std::vector<int> needs) {
    if (snap.effects.size() > 1 && needs.size() > kLongestCopied) {
      drafts_.push_back({{}, std::move(needs), {NewProposition({})}});
      needs = drafts_.back().gives;
    }
    for (const GroundEffect& effect : snap.effects) {
      if (effect.adds.empty() && effect.deletes.empty() && effect.updates.empty()) continue;
      Draft draft = {op, needs, effect.adds};
      draft.op.effect = &effect;
      Need(effect.condition, draft.needs);
      drafts_.push_back(std::move(draft));
    }
  }

  // Costs that depend on the state are taken as they are in the initial one.
  double CostOf(const GroundAction& action) const {
    const double duration =
        action.durative
            ? ToTime(space_.DurationOf(action, initial_.data()).value_or(Interval()).shortest)
            : 0;
    double cost = task_.step_cost + task_.makespan_cost * duration;
    for (const Snap* snap : {&action.start, &action.end}) {
      for (const GroundEffect& effect : snap->effects) {
        if (effect.condition == Logic::kTrue)
          cost += logic_.Value(effect.cost, initial_.data(), duration);
      }
    }
    return cost > 0 ? cost : 0;
  }

  void AddAction(int number) {
    const GroundAction& action = task_.actions[number];
    const bool split = space_.IsSplit(number);
    const RelaxedGraph::Operator op = {MoveOf(number, split ? Part::kStart : Part::kWhole), 1,
                                       CostOf(action)};
    std::vector<int> needs;
    Need(action.start.condition, needs);
    if (space_.splitting() == Space::kEnvelopes)
      NeedLater(action.invariant.condition, action.start, needs);
    if (!split) {
      NeedLater(action.end.condition, action.start, needs);
      AddSnap(op, action.start, needs);
      AddSnap(op, action.end, needs);
      return;
    }
    const RelaxedGraph::Progress progress =
        graph_.progress[number] = {NewProposition({}), NewProposition({})};
    drafts_.push_back({op, needs, {progress.started}});
    AddSnap(op, action.start, needs);
    needs = {progress.started};
    Need(action.invariant.condition, needs);
    Need(action.end.condition, needs);
    const RelaxedGraph::Operator end = {MoveOf(number, Part::kEnd), 1};
    drafts_.push_back({end, needs, {progress.ended}});
    AddSnap(end, action.end, needs);
  }

  void AddAxioms() {
    for (const Axiom& axiom : task_.axioms) {
      if (!axiom.changes) continue;
      Draft draft = {.gives = {axiom.fact}};
      Need(axiom.condition, draft.needs);
      drafts_.push_back(std::move(draft));
    }
    while (!unrefuted_.empty()) {
      const int index = axiom_of_[unrefuted_.back()];
      unrefuted_.pop_back();
      const Axiom& axiom = task_.axioms[index];
      if (!axiom.changes) continue;
      const int refutation = PropositionOf(axiom.condition, false);
      drafts_.push_back({{}, {refutation}, {negations_[axiom.fact]}});
      if (!space_.Dependents(index).empty())
        drafts_.push_back({{.steps = kUnexplainedSteps}, {}, {negations_[axiom.fact]}});
    }
  }

  void FindStocks() {
    for (int fluent = 0; fluent < task_.fluents; ++fluent) {
      const auto wants_more = [&](int proposition) {
        const Condition& node = logic_.condition(graph_.meanings[proposition].condition);
        const Linear linear = logic_.Linearize(node.subject).value_or(Linear());
        return linear.size() == 1 &&
               (linear.begin()->second > 0) == (node.comparator > Comparator::kEqual);
      };
      if (std::none_of(comparisons_[fluent].begin(), comparisons_[fluent].end(), wants_more))
        continue;
      replenished_[fluent] = NewProposition({});
      graph_.stocks.push_back({fluent, replenished_[fluent]});
    }
  }

  // Nothing if the effect can never bring the comparison closer.
  std::optional<RelaxedGraph::Boost> BoostOf(const GroundEffect& effect, int proposition) {
    const RelaxedGraph::Meaning& meaning = graph_.meanings[proposition];
    const Condition& node = logic_.condition(meaning.condition);
    const Comparator comparator = meaning.wanted ? node.comparator : Opposite(node.comparator);
    const auto [entry, is_new] = linear_.try_emplace(proposition);
    if (is_new) entry->second = logic_.Linearize(node.subject);
    const std::optional<Linear>& linear = entry->second;
    if (!linear) return {{proposition}};
    double gain = 0;
    for (const Update& update : effect.updates) {
      const auto weight = linear->find(update.fluent);
      if (weight == linear->end()) continue;
      const std::optional<double> value = logic_.ConstantOf(update.value);
      if (update.assigns && value && linear->size() == 1) {
        logic_.Put(initial_.data(), update.fluent, *value);
        const bool suffices = Compare(comparator, logic_.Value(node.subject, initial_.data()));
        logic_.Put(initial_.data(), update.fluent, logic_.Get(task_.initial.data(), update.fluent));
        if (!suffices) return std::nullopt;
      }
      gain += update.assigns ? NAN : weight->second * value.value_or(NAN);
    }
    const bool wants_more =
        comparator == Comparator::kAtLeast || comparator == Comparator::kGreater;
    if (gain == 0 || (gain < 0 && wants_more) || (gain > 0 && comparator < Comparator::kEqual))
      return std::nullopt;
    return {{proposition, gain}};
  }

  static void SortUnique(std::vector<int>& list) {
    std::sort(list.begin(), list.end());
    list.erase(std::unique(list.begin(), list.end()), list.end());
  }

  // Effects are linked last, when all the negations and comparisons that matter are known.
  std::vector<RelaxedGraph::Boost> LinkEffect(Draft& draft) {
    if (draft.op.effect == nullptr) return {};
    for (const int fact : draft.op.effect->deletes) {
      if (negations_[fact] != kNone) draft.gives.push_back(negations_[fact]);
    }
    std::vector<int> affected;
    for (const Update& update : draft.op.effect->updates) {
      affected.insert(affected.end(), comparisons_[update.fluent].begin(),
                      comparisons_[update.fluent].end());
      if (replenished_[update.fluent] != kNone && logic_.ConstantOf(update.value).value_or(1) > 0)
        draft.gives.push_back(replenished_[update.fluent]);
    }
    SortUnique(affected);
    std::vector<RelaxedGraph::Boost> boosts;
    for (const int proposition : affected) {
      if (const auto boost = BoostOf(*draft.op.effect, proposition)) boosts.push_back(*boost);
    }
    meter_.Allocate(static_cast<int64_t>(4 * sizeof(RelaxedGraph::Boost) * boosts.size()));
    return boosts;
  }

  void Link() {
    std::vector<std::vector<int>> consumers(graph_.propositions()),
        achievers(graph_.propositions());
    std::vector<double> costs;
    for (Draft& draft : drafts_) {
      if (!meter_.Tick()) return;
      const std::vector<RelaxedGraph::Boost> boosts = LinkEffect(draft);
      SortUnique(draft.needs);
      std::erase_if(draft.gives, [&](int given) {
        return std::binary_search(draft.needs.begin(), draft.needs.end(), given);
      });
      if (draft.gives.empty() && boosts.empty()) continue;
      const int op = static_cast<int>(graph_.operators.size());
      graph_.operators.push_back(draft.op);
      graph_.needs.Add(draft.needs);
      graph_.gives.Add(draft.gives);
      graph_.boosts.Add(boosts);
      for (const int needed : draft.needs) consumers[needed].push_back(op);
      for (const int given : draft.gives) achievers[given].push_back(op);
      for (const RelaxedGraph::Boost& boost : boosts) achievers[boost.proposition].push_back(op);
      if (draft.op.cost > 0) costs.push_back(draft.op.cost);
    }
    for (const std::vector<int>& list : consumers) graph_.consumers.Add(list);
    for (const std::vector<int>& list : achievers) graph_.achievers.Add(list);
    if (costs.empty()) {
      for (const Wish& wish : task_.wishes) {
        if (wish.weight > 0 && wish.weight != kInfinity) costs.push_back(wish.weight / 4);
      }
    }
    if (!costs.empty())
      graph_.cost_unit =
          std::accumulate(costs.begin(), costs.end(), 0.0) / static_cast<double>(costs.size());
  }

  RelaxedGraph& graph_;
  Meter& meter_;
  const Space& space_;
  const Task& task_;
  const Logic& logic_;
  State initial_;
  std::vector<Draft> drafts_;
  std::vector<int> negations_;  // By fact.
  std::vector<int> axiom_of_;
  std::vector<int> unrefuted_;
  std::vector<std::vector<int>> comparisons_;  // By fluent.
  std::vector<int> replenished_;
  std::map<int, std::optional<Linear>> linear_;
};

}  // namespace

RelaxedGraph::RelaxedGraph(const Space& space, Meter& meter) : space(space) {
  Builder(*this, meter).Run();
}

void RelaxedGraph::Seed(const Word* state, std::vector<int>& true_propositions) const {
  ForEachBit(state, space.task().logic.fact_words(),
             [&](int fact) { true_propositions.push_back(fact); });
  for (const int proposition : tested) {
    if (IsTrue(proposition, state)) true_propositions.push_back(proposition);
  }
  for (int slot = space.CountRunning(state); slot-- > 0;) {
    true_propositions.push_back(progress[space.RunningAt(state, slot).action - 1].started);
  }
  for (size_t timed = space.TimedPassed(state); timed < timed_pending.size(); ++timed) {
    true_propositions.push_back(timed_pending[timed]);
  }
}

}  // namespace platy::planner
