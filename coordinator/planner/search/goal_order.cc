#include "coordinator/planner/search/goal_order.h"

#include <algorithm>
#include <utility>

namespace platy::planner {
namespace {

// The tables are quadratic, so larger tasks go without an order.
constexpr int kMostFacts = 8000;
constexpr size_t kMostGoals = 500;
constexpr int64_t kMostWordsVisited = 400'000'000;

bool HasAll(const Word* set, const std::vector<int>& members) {
  return std::all_of(members.begin(), members.end(), [&](int member) { return Test(set, member); });
}

// An action as one STRIPS step, with at most one of its conditional effects.
struct Strips {
  std::vector<int> needs, adds, deletes;
  bool reached = false;
};

std::vector<Strips> Flatten(const Task& task) {
  std::vector<bool> derived(task.facts);
  for (const Axiom& axiom : task.axioms) derived[axiom.fact] = true;
  const auto need = [&](int condition, Strips& op) {
    for (const int part : task.logic.Conjuncts(condition)) {
      const Logic::Condition& node = task.logic.condition(part);
      if (node.kind == Logic::Condition::kFact && !derived[node.subject] &&
          std::find(op.adds.begin(), op.adds.end(), node.subject) == op.adds.end()) {
        op.needs.push_back(node.subject);
      }
    }
  };
  const auto apply = [](const GroundEffect& effect, Strips& op) {
    for (const int fact : effect.deletes) std::erase(op.adds, fact);
    op.deletes.insert(op.deletes.end(), effect.deletes.begin(), effect.deletes.end());
    op.adds.insert(op.adds.end(), effect.adds.begin(), effect.adds.end());
  };
  std::vector<Strips> ops;
  const auto add = [&](std::initializer_list<const Snap*> snaps) {
    Strips plain;
    for (const Snap* snap : snaps) {
      need(snap->condition, plain);
      if (!snap->effects.empty() && snap->effects[0].condition == Logic::kTrue)
        apply(snap->effects[0], plain);
    }
    for (const Snap* snap : snaps) {
      for (const GroundEffect& effect : snap->effects) {
        if (effect.condition == Logic::kTrue || effect.adds.empty()) continue;
        need(effect.condition, ops.emplace_back(plain));
        apply(effect, ops.back());
      }
    }
    ops.push_back(std::move(plain));
  };
  for (const GroundAction& action : task.actions)
    add({&action.start, &action.invariant, &action.end});
  for (const TimedSnap& timed : task.timed) add({&timed.snap});
  return ops;
}

// The pairs of facts that h^2 reaches (Haslum & Geffner 2000).
class Pairs {
 public:
  explicit Pairs(const Task& task)
      : words_(task.logic.fact_words()),
        rows_(static_cast<size_t>(task.facts) * words_),
        reached_(task.initial.begin(), task.initial.begin() + words_) {
    ForEachBit(reached_.data(), words_,
               [&](int fact) { std::copy_n(reached_.data(), words_, Row(fact)); });
  }

  // False if it takes too long.
  bool Saturate(std::vector<Strips>& ops, Meter& meter) {
    int64_t visited = 0;
    for (bool grown = true; std::exchange(grown, false);) {
      for (Strips& op : ops) {
        visited += static_cast<int64_t>(op.needs.size() + op.adds.size()) * words_;
        if (!meter.Tick() || visited > kMostWordsVisited) return false;
        grown |= Apply(op);
      }
    }
    return true;
  }

  bool Together(int first, int second) { return Test(Row(first), second); }

 private:
  Word* Row(int fact) { return rows_.data() + static_cast<size_t>(fact) * words_; }

  bool Apply(Strips& op) {
    company_ = reached_;
    for (const int fact : op.needs) {
      if (!Test(company_.data(), fact)) return false;
      const Word* const row = Row(fact);
      for (int i = 0; i < words_; ++i) company_[i] &= row[i];
    }
    op.reached = true;
    for (const int fact : op.deletes) Clear(company_.data(), fact);
    for (const int fact : op.adds) Set(company_.data(), fact);
    bool grown = false;
    for (const int fact : op.adds) {
      Set(reached_.data(), fact);
      for (int i = 0; i < words_; ++i) {
        const Word fresh = company_[i] & ~Row(fact)[i];
        Row(fact)[i] |= fresh;
        grown |= fresh != 0;
        ForEachBit(&fresh, 1, [&](int bit) { Set(Row(i * 64 + bit), fact); });
      }
    }
    return grown;
  }

  const int words_;
  std::vector<Word> rows_, reached_, company_;
};

}  // namespace

GoalOrder::GoalOrder(const Task& task, const Landmarks& landmarks, Meter& meter)
    : landmarks_(landmarks) {
  std::vector<int> facts;
  std::vector<int> index(task.facts, kNone);
  for (const int part : task.logic.Conjuncts(task.goal)) {
    const Logic::Condition& node = task.logic.condition(part);
    if (node.kind != Logic::Condition::kFact) continue;
    index[node.subject] = static_cast<int>(facts.size());
    facts.push_back(node.subject);
  }
  const size_t count = facts.size();
  if (task.facts > kMostFacts || count < 2 || count > kMostGoals) return;
  std::vector<Strips> ops = Flatten(task);
  Pairs pairs(task);
  if (!pairs.Saturate(ops, meter)) return;

  // before[a][b]: no achiever of a leaves b standing.
  std::vector<std::vector<bool>> before(count);
  for (const Strips& op : ops) {
    for (const int added : op.adds) {
      if (!op.reached || index[added] == kNone) continue;
      std::vector<bool>& row = before[index[added]];
      row.resize(count, true);
      for (size_t other = 0; other < count; ++other) {
        const auto excludes = [&](int fact) { return !pairs.Together(fact, facts[other]); };
        const auto lists = [&](const std::vector<int>& list) {
          return std::find(list.begin(), list.end(), facts[other]) != list.end();
        };
        row[other] = row[other] && !lists(op.adds) &&
                     (lists(op.deletes) || std::any_of(op.needs.begin(), op.needs.end(), excludes));
      }
    }
  }
  for (std::vector<bool>& row : before) row.resize(count);
  for (size_t via = 0; via < count; ++via) {
    for (std::vector<bool>& row : before) {
      for (size_t last = 0; row[via] && last < count; ++last)
        row[last] = row[last] || before[via][last];
    }
  }
  std::vector<Goal> goals(count);
  for (size_t later = 0; later < count; ++later) {
    goals[later].fact = facts[later];
    for (size_t first = 0; first < count; ++first) {
      if (before[first][later] && !before[later][first])
        goals[later].earlier_facts.push_back(facts[first]);
    }
  }
  for (int number = 0; number < static_cast<int>(landmarks.all().size()); ++number) {
    const Landmarks::Landmark& landmark = landmarks.all()[number];
    std::vector<bool> waits(count);
    for (size_t goal = 0; goal < count && !landmark.is_goal; ++goal) {
      const auto excludes = [&](int need) {
        return need < task.facts && pairs.Together(need, need) &&
               !pairs.Together(need, facts[goal]);
      };
      if (waits[goal] || std::none_of(landmark.needs.begin(), landmark.needs.end(), excludes))
        continue;
      for (size_t later = 0; later < count; ++later)
        waits[later] = waits[later] || later == goal || before[goal][later];
    }
    for (size_t goal = 0; goal < count; ++goal) {
      if (waits[goal]) goals[goal].earlier_landmarks.push_back(number);
    }
  }
  std::erase_if(goals, [](const Goal& goal) {
    return goal.earlier_facts.empty() && goal.earlier_landmarks.empty();
  });
  goals_ = std::move(goals);
}

int GoalOrder::CountPremature(const Word* state, const Word* accepted) const {
  return static_cast<int>(std::count_if(goals_.begin(), goals_.end(), [&](const Goal& goal) {
    return Test(state, goal.fact) &&
           !(HasAll(state, goal.earlier_facts) && HasAll(accepted, goal.earlier_landmarks));
  }));
}

int GoalOrder::Postpone(const Word* state, const Word* accepted, std::vector<int>& goals) const {
  int postponed = 0;
  for (const Goal& goal : goals_) {
    const bool is_next = HasAll(state, goal.earlier_facts);
    if (is_next && HasAll(accepted, goal.earlier_landmarks)) continue;
    ++postponed;
    std::erase(goals, goal.fact);
    if (!is_next) continue;
    for (const int landmark : goal.earlier_landmarks) {
      if (!Test(accepted, landmark)) goals.push_back(landmarks_.all()[landmark].proposition);
    }
  }
  return postponed;
}

}  // namespace platy::planner
