// The backlog at one moment: its files, checked against each other and against the branch.
#ifndef PLATY_COORDINATOR_BACKLOG_BACKLOG_H_
#define PLATY_COORDINATOR_BACKLOG_BACKLOG_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "coordinator/backlog/closure.h"
#include "coordinator/backlog/folder_index.h"
#include "platy/v1/project.pb.h"

namespace platy {

struct BacklogItem {
  const v1::Item* file = nullptr;
  // Null if it has none.
  const v1::Plan* plan = nullptr;
  // The commit that closes it, if one does. After a rewrite it need not be on the branch.
  std::string closed_by;
  bool completed_directly = false;
  // The commits of its plan's tasks that have landed, by task.
  std::map<std::string, std::string> landed_tasks;
  std::vector<const BacklogItem*> open_dependencies;
  // The file's own, and those with other files.
  std::vector<std::string> problems;
  // Why it is neither closed nor to be worked, and what a person can do; "" if it is one of the
  // two.
  std::string doubt;

  const std::string& id() const { return file->id(); }
  bool closed() const { return completed_directly || !closed_by.empty(); }
  bool runnable() const {
    return !closed() && problems.empty() && open_dependencies.empty() && doubt.empty();
  }
};

// Immutable, so it can be shared between threads.
class Backlog {
 public:
  Backlog(const FolderIndex::Files& items, const FolderIndex::Files& epics,
          const FolderIndex::Files& plans, const ClosureIndex& closure,
          const Completions& completions);
  Backlog(const Backlog&) = delete;

  // Epics, items and plans.
  const std::vector<std::shared_ptr<const v1::CachedFile>>& files() const { return files_; }

  // By id.
  const std::vector<BacklogItem>& items() const { return items_; }
  const BacklogItem* Find(const std::string& id) const;
  // Takes any letter case, and a task's id for its item's. NOT_FOUND comes with a suggestion.
  absl::StatusOr<const BacklogItem*> Resolve(const std::string& id) const;
  // Whether a trailer on the branch, or a landing that Platy remembers, names the id in any letter
  // case. Such an id is not to be given to a new item.
  bool WasUsed(const std::string& id) const;

  // Each item is in one of these. The runnable ones are by priority, the others by id. HoldReason
  // may still keep a runnable one from starting.
  const std::vector<const BacklogItem*>& runnable() const { return runnable_; }
  const std::vector<const BacklogItem*>& dependency_blocked() const { return dependency_blocked_; }
  const std::vector<const BacklogItem*>& invalid() const { return invalid_; }
  const std::vector<const BacklogItem*>& closed() const { return closed_; }

  // In lower case.
  const std::set<std::string>& epics() const { return epics_; }
  // By file name.
  const std::vector<const v1::Epic*>& epic_files() const { return epic_files_; }
  // By file name, those that belong to no item included.
  const std::vector<const v1::Plan*>& plans() const { return plans_; }
  // A problem, or "" if an item may name this epic.
  std::string CheckEpic(const std::string& epic) const;

  // Problems that block no item.
  const std::vector<std::string>& warnings() const { return warnings_; }
  // Those of them that validation reports: an ignored file among the items, or an unknown epic.
  const std::vector<std::string>& remarks() const { return remarks_; }

 private:
  void AddItems(const FolderIndex::Files& items);
  void AttachPlans(const FolderIndex::Files& plans);
  void FindClosure(const ClosureIndex& closure, const Completions& completions,
                   BacklogItem& item) const;
  void Link(const ClosureIndex& closure, const Completions& completions);

  std::vector<std::shared_ptr<const v1::CachedFile>> files_;
  std::vector<BacklogItem> items_;
  absl::flat_hash_map<absl::string_view, int> index_;
  std::set<std::string> epics_;
  std::vector<const v1::Epic*> epic_files_;
  std::vector<const v1::Plan*> plans_;
  std::vector<const BacklogItem*> runnable_, dependency_blocked_, invalid_, closed_;
  std::vector<std::string> warnings_, remarks_;
  std::shared_ptr<const UsedIds> used_ids_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_BACKLOG_H_
