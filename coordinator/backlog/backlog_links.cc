// Which items are closed, and what the open ones wait for.
#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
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

bool Backlog::WasUsed(const std::string& id) const {
  return used_ids_->Contains(absl::AsciiStrToUpper(id));
}

void Backlog::FindClosure(const ClosureIndex& closure, const Completions& completions,
                          BacklogItem& item) const {
  Closure whole = closure.OfItem(item.id(), item.file, completions);
  if (!whole.done() && whole.doubt.empty()) {
    // Of two items that were given one id, one gets another. While the old id's file has the same
    // uid, this is a copy instead.
    const auto [old_id, commit] = closure.UnderOtherId(*item.file);
    const auto is_original = [&old_id = old_id, &item](const BacklogItem& other) {
      return absl::EqualsIgnoreCase(other.id(), old_id) && other.file->uid() == item.file->uid();
    };
    if (!commit.empty() && std::none_of(items_.begin(), items_.end(), is_original))
      whole.commit = commit;
  }
  item.closed_by = std::move(whole.commit);
  item.completed_directly = whole.completed_directly;
  item.doubt = std::move(whole.doubt);
  if (item.plan == nullptr) return;
  for (const v1::PlannedTask& task : item.plan->tasks()) {
    Closure part = closure.OfTask(task.id(), item.file);
    if (part.done()) item.landed_tasks[task.id()] = std::move(part.commit);
    if (!item.closed() && item.doubt.empty()) item.doubt = std::move(part.doubt);
  }
}

void Backlog::Link(const ClosureIndex& closure, const Completions& completions) {
  used_ids_ = closure.used_ids();
  for (BacklogItem& item : items_) FindClosure(closure, completions, item);
  Dependencies dependencies(items_.size());
  for (size_t i = 0; i < items_.size(); ++i) {
    BacklogItem& item = items_[i];
    if (item.closed()) continue;
    if (const std::string problem = CheckEpic(item.file->epic()); !problem.empty()) {
      remarks_.push_back(At(*item.file, item.file->epic_line(), problem));
    }
    for (const std::string& id : item.file->depends_on()) {
      if (const auto found = index_.find(id); found != index_.end()) {
        if (items_[found->second].closed()) continue;
        dependencies[i].push_back(found->second);
        item.open_dependencies.push_back(&items_[found->second]);
      } else if (!closure.OfItem(id, nullptr, completions).done()) {
        // The file of a closed item may have been archived, but this one is not closed.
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
