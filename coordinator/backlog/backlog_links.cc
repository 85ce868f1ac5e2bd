// Which items are closed, and what the open ones wait for.
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "coordinator/backlog/backlog.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/backlog/item_file.h"

namespace platy {
namespace {

// Longer cycles are printed for their first item only, to keep the text linear in size.
constexpr size_t kLongestRepeatedCycle = 100;

std::string At(const v1::Item& item, int line, const std::string& message) {
  return absl::StrCat(item.path(), ":", line, ": ", message);
}

}  // namespace

bool IsCompleted(const std::string& id, const Completions& completions,
                 const ClosureIndex& closure) {
  const auto found = completions.find(id);
  return found != completions.end() && !closure.WasReverted(found->second);
}

void Backlog::Link(const ClosureIndex& closure, const Completions& completions) {
  for (BacklogItem& item : items_) {
    if (const std::string* commit = closure.CommitOf(item.id())) item.closed_by = *commit;
    item.completed_directly = IsCompleted(item.id(), completions, closure);
    if (item.plan == nullptr) continue;
    for (const v1::PlannedTask& task : item.plan->tasks()) {
      if (const std::string* commit = closure.CommitOf(task.id()))
        item.landed_tasks[task.id()] = *commit;
    }
  }
  Dependencies dependencies(items_.size());
  for (size_t i = 0; i < items_.size(); ++i) {
    BacklogItem& item = items_[i];
    if (item.closed()) continue;
    if (const std::string problem = CheckEpic(item.file->epic()); !problem.empty()) {
      item.problems.push_back(At(*item.file, item.file->epic_line(), problem));
    }
    for (const std::string& id : item.file->depends_on()) {
      // The file of a closed item may have been archived.
      if (IsCompleted(id, completions, closure) ||
          (closure.CommitOf(id) != nullptr && IsItemId(id)))
        continue;
      if (const auto found = index_.find(id); found != index_.end()) {
        dependencies[i].push_back(found->second);
        item.open_dependencies.push_back(&items_[found->second]);
      } else {
        item.problems.push_back(At(*item.file, item.file->depends_on_line(),
                                   "depends_on names " + OneLine(id, 60) + ", which is no item"));
      }
    }
  }
  for (const std::vector<int>& cycle : Order(dependencies).cycles) {
    const auto name = [&](size_t i) { return items_[cycle[i]].id(); };
    std::string text = "dependency cycle: " + ShowCycle(cycle.size(), name);
    for (size_t i = 0; i + 1 < cycle.size(); ++i) {
      BacklogItem& item = items_[cycle[i]];
      item.problems.push_back(At(*item.file, item.file->depends_on_line(), text));
      if (cycle.size() > kLongestRepeatedCycle) text = "in the cycle of " + items_[cycle[0]].id();
    }
  }
}

}  // namespace platy
