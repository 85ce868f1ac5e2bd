#include "coordinator/planner/search/space.h"

#include <algorithm>
#include <numeric>

namespace platy::planner {
namespace {

constexpr int kMostRunning = 24;

bool Contains(const std::vector<int>& list, int item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

}  // namespace

bool Makes(const Snap& snap, int fact, bool value) {
  return std::any_of(snap.effects.begin(), snap.effects.end(), [&](const GroundEffect& effect) {
    return Contains(value ? effect.adds : effect.deletes, fact);
  });
}

Space::Space(const Task& task, Splitting splitting)
    : task_(task), splitting_(splitting), split_(task.actions.size()) {
  if (splitting == kAll) {
    for (size_t action = 0; action < split_.size(); ++action)
      split_[action] = task.actions[action].durative;
  } else if (task.temporal) {
    FindEnvelopes();
  }
  slots_ =
      std::min<int>(kMostRunning, static_cast<int>(std::count(split_.begin(), split_.end(), true)));
  width_ = static_cast<int>(task.initial.size()) + (task.temporal ? 1 + 2 * slots_ : 0);
  BuildTrie();
  LinkAxioms();
}

void Space::FindEnvelopes() {
  // Which values some condition asks for: by fact, false and true; by fluent, low and high.
  std::vector<bool> fact_wanted(2 * task_.facts), fluent_wanted(2 * task_.fluents);
  const auto want = [&](const Logic::Condition& leaf) {
    if (leaf.kind != Logic::Condition::kCompare) {
      fact_wanted[2 * leaf.subject + (leaf.kind == Logic::Condition::kFact)] = true;
    } else if (const std::optional<Linear> linear = task_.logic.Linearize(leaf.subject)) {
      for (const auto& [fluent, weight] : *linear) {
        fluent_wanted[2 * fluent + ((leaf.comparator >= Comparator::kEqual) == (weight > 0))] =
            true;
      }
    }
  };
  for (const GroundAction& action : task_.actions) {
    for (const Snap* snap : {&action.start, &action.invariant, &action.end})
      ForEachLeaf(task_.logic, snap->condition, want);
  }
  for (const Axiom& axiom : task_.axioms) ForEachLeaf(task_.logic, axiom.condition, want);

  for (size_t number = 0; number < split_.size(); ++number) {
    const GroundAction& action = task_.actions[number];
    bool lends = false;
    for (const GroundEffect& effect : action.start.effects) {
      for (const int fact : effect.adds)
        lends |= fact_wanted[2 * fact + 1] && Makes(action.end, fact, false);
      for (const int fact : effect.deletes)
        lends |= fact_wanted[2 * fact] && Makes(action.end, fact, true);
      for (const Update& update : effect.updates) {
        const bool raises = task_.logic.ConstantOf(update.value).value_or(1) > 0;
        if (!fluent_wanted[2 * update.fluent + raises]) continue;
        for (const GroundEffect& later : action.end.effects) {
          for (const Update& undoing : later.updates) lends |= undoing.fluent == update.fluent;
        }
      }
    }
    split_[number] = lends;
  }
}

void Space::BuildTrie() {
  const Logic& logic = task_.logic;
  std::vector<std::vector<int>> keys(task_.actions.size());
  std::vector<bool> needs_more(keys.size());
  std::vector<int> uses(task_.facts);
  for (size_t number = 0; number < keys.size(); ++number) {
    const GroundAction& action = task_.actions[number];
    for (const int part : logic.Conjuncts(action.start.condition)) {
      const Logic::Condition& node = logic.condition(part);
      if (node.kind == Logic::Condition::kFact) {
        keys[number].push_back(node.subject);
      } else {
        needs_more[number] = true;
      }
    }
    // Under kAll, a start that fails on its invariant has to be noticed: see Stepper::missed.
    for (const int part : logic.Conjuncts(action.invariant.condition)) {
      const Logic::Condition& node = logic.condition(part);
      if (splitting_ == kEnvelopes && task_.axioms.empty() &&
          node.kind == Logic::Condition::kFact && !Makes(action.start, node.subject, true) &&
          !Contains(keys[number], node.subject)) {
        keys[number].push_back(node.subject);
      }
    }
    for (const int fact : keys[number]) ++uses[fact];
  }
  for (std::vector<int>& key : keys) {
    std::sort(key.begin(), key.end(),
              [&](int a, int b) { return std::pair(uses[b], a) < std::pair(uses[a], b); });
  }
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return keys[a] < keys[b]; });

  std::vector<size_t> open;
  const auto close_to = [&](size_t depth) {
    for (; open.size() > depth; open.pop_back())
      trie_[open.back()].skip_or_action = static_cast<int>(trie_.size());
  };
  for (const int action : order) {
    const std::vector<int>& key = keys[action];
    size_t shared = 0;
    while (shared < std::min(open.size(), key.size()) && trie_[open[shared]].fact == key[shared])
      ++shared;
    close_to(shared);
    for (; shared < key.size(); ++shared) {
      open.push_back(trie_.size());
      trie_.push_back({key[shared]});
    }
    trie_.push_back({kNone, action, needs_more[action]});
  }
  close_to(0);
}

void Space::LinkAxioms() {
  std::vector<int> axiom_of(task_.facts, kNone);
  const int count = static_cast<int>(task_.axioms.size());
  for (int axiom = 0; axiom < count; ++axiom) axiom_of[task_.axioms[axiom].fact] = axiom;
  dependents_.resize(count);
  for (int axiom = 0; axiom < count; ++axiom) {
    ForEachLeaf(task_.logic, task_.axioms[axiom].condition, [&](const Logic::Condition& leaf) {
      const int used = leaf.kind == Logic::Condition::kFact ? axiom_of[leaf.subject] : kNone;
      if (used != kNone && task_.axioms[used].stratum == task_.axioms[axiom].stratum)
        dependents_[used].push_back(axiom);
    });
  }
}

int Space::CountRunning(const Word* state) const {
  int count = 0;
  while (count < slots_ && RunningAt(state, count).action != 0) ++count;
  return count;
}

bool Space::AddRunning(Word* state, Running running) const {
  int slot = CountRunning(state);
  if (slot == slots_) return false;
  Word* words = state + task_.initial.size() + 1;
  for (; slot > 0 && words[2 * slot - 2] > running.action; --slot) {
    words[2 * slot] = words[2 * slot - 2];
    words[2 * slot + 1] = words[2 * slot - 1];
  }
  words[2 * slot] = running.action;
  words[2 * slot + 1] = running.ticks;
  return true;
}

void Space::RemoveRunning(Word* state, int slot) const {
  Word* const words = state + task_.initial.size() + 1 + 2 * static_cast<size_t>(slot);
  std::fill(std::copy(words + 2, state + width_, words), state + width_, 0);
}

void Space::Moves(const Word* state, std::vector<Move>& moves) const {
  for (size_t at = 0; at < trie_.size();) {
    const Entry& entry = trie_[at++];
    if (entry.fact != kNone) {
      if (!Test(state, entry.fact)) at = entry.skip_or_action;
      continue;
    }
    const int number = entry.skip_or_action;
    if (entry.needs_more) {
      const GroundAction& action = task_.actions[number];
      // A condition that reads the duration waits until the move is applied.
      if (action.choice == GroundAction::kFlexible &&
          !task_.logic.Holds(action.start.condition, state))
        continue;
    }
    moves.push_back(MoveOf(number, split_[number] ? Part::kStart : Part::kWhole));
  }
  if (!task_.temporal) return;
  for (int slot = 0, count = CountRunning(state); slot < count; ++slot) {
    moves.push_back(MoveOf(static_cast<int>(RunningAt(state, slot).action) - 1, Part::kEnd));
  }
  if (TimedPassed(state) < task_.timed.size()) moves.push_back(kTimedMove);
}

std::optional<Interval> Space::DurationOf(const GroundAction& action, const Word* state) const {
  Interval interval = {kEpsilonTicks, kForever};
  for (const bool upper : {false, true}) {
    for (const int bound : upper ? action.longest : action.shortest) {
      const double value = task_.logic.Value(bound, state);
      if (std::isnan(value)) return std::nullopt;
      if (upper) interval.longest = std::min(interval.longest, ToTicks(value));
      if (!upper) interval.shortest = std::max(interval.shortest, ToTicks(value));
    }
  }
  if (interval.shortest > interval.longest) return std::nullopt;
  if (action.choice == GroundAction::kShortest) interval.longest = interval.shortest;
  if (action.choice == GroundAction::kLongest) interval.shortest = interval.longest;
  return interval;
}

}  // namespace platy::planner
