#include "coordinator/planner/search/partition.h"

#include <algorithm>
#include <numeric>

#include "coordinator/planner/search/portfolio.h"
#include "coordinator/planner/search/replay.h"

namespace platy::planner {
namespace {

constexpr int64_t kMostEvaluationsPerStage = 100'000;
// Shared among the stages: see RunPortfolio.
constexpr double kPatience = 1;

// The parts that share a variable, or whose facts one action adds together or trades for each
// other.
std::vector<std::vector<int>> GroupParts(const Task& task) {
  const int count = static_cast<int>(task.goal_parts.size());
  std::vector<int> leaders(count);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](int part) {
    while (leaders[part] != part) part = leaders[part] = leaders[leaders[part]];
    return part;
  };
  const auto join = [&](int a, int b) {
    if (a == kNone || b == kNone) return;
    a = leader_of(a);
    b = leader_of(b);
    leaders[std::max(a, b)] = std::min(a, b);
  };
  std::vector<int> owners(task.facts, kNone);
  for (int part = 0; part < count; ++part) {
    ForEachLeaf(task.logic, task.goal_parts[part].condition, [&](const Logic::Condition& leaf) {
      if (leaf.kind != Logic::Condition::kCompare)
        join(std::exchange(owners[leaf.subject], part), part);
    });
  }
  for (const GroundAction& action : task.actions) {
    int achieved = kNone;
    std::vector<int> touched;
    for (const Snap* snap : {&action.start, &action.end}) {
      for (const GroundEffect& effect : snap->effects) {
        if (effect.condition != Logic::kTrue) continue;
        for (const int fact : effect.adds) achieved = std::max(achieved, owners[fact]);
        touched.insert(touched.end(), effect.adds.begin(), effect.adds.end());
        touched.insert(touched.end(), effect.deletes.begin(), effect.deletes.end());
      }
    }
    for (const int fact : touched) join(achieved, owners[fact]);
  }
  std::vector<std::vector<int>> groups(count);
  for (int part = 0; part < count; ++part) groups[leader_of(part)].push_back(part);
  std::erase_if(groups, [](const std::vector<int>& group) { return group.empty(); });
  return groups;
}

}  // namespace

Partition SolvePartitioned(const Model& model, Task task, Options options, const Budget& budget) {
  Partition partition;
  std::vector<std::vector<int>> groups = GroupParts(task);
  const Budget half(budget.seconds_left() / 2, budget.bytes());
  const int64_t evaluations = options.max_evaluated / 2;
  std::vector<Stage> stages;
  std::vector<State> starts = {task.initial};
  while (groups.size() > 1 && stages.size() < groups.size() && !half.OutOfTime()) {
    const size_t index = stages.size();
    std::vector<int> conditions;
    for (const std::vector<int>& group : std::span(groups).first(index + 1)) {
      for (const int part : group) conditions.push_back(task.goal_parts[part].condition);
    }
    task.goal = task.logic.Junction(true, conditions);
    task.initial = starts[index];
    options.max_evaluated = std::min(kMostEvaluationsPerStage, evaluations - partition.evaluated);
    const auto remaining = static_cast<double>(groups.size() - index);
    const Budget share(half.seconds_left() / std::min(remaining, 3.0), budget.bytes());

    Stage stage = {groups[index]};
    State end;
    const SearchResult result =
        RunPortfolio(task, options, share, kPatience / static_cast<double>(groups.size()),
                     [&](const Candidate& plan) {
                       stage.steps = StepsOf(model, plan);
                       end = Replayer(*plan.arena).FinalState(plan);
                       return true;
                     });
    partition.evaluated += result.evaluated;
    if (result.outcome == Outcome::kSolved) {
      end.resize(task.initial.size());
      stages.push_back(std::move(stage));
      starts.push_back(std::move(end));
      continue;
    }
    if (index == 0) return partition;
    groups[index - 1].insert(groups[index - 1].end(), groups[index].begin(), groups[index].end());
    groups.erase(groups.begin() + static_cast<int>(index));
    stages.pop_back();
    starts.pop_back();
  }
  if (stages.size() < groups.size()) return partition;
  // A goal that was true already is no work of its own, so the stage before answers for it.
  std::vector<int> unclaimed;
  for (Stage& stage : stages) {
    if (!stage.steps.empty())
      partition.stages.push_back({std::exchange(unclaimed, {}), std::move(stage.steps)});
    std::vector<int>& parts =
        partition.stages.empty() ? unclaimed : partition.stages.back().goal_parts;
    parts.insert(parts.end(), stage.goal_parts.begin(), stage.goal_parts.end());
  }
  if (partition.stages.size() < 2) partition.stages.clear();
  return partition;
}

}  // namespace platy::planner
