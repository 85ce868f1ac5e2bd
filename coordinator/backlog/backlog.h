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
  // Empty while it is open.
  std::string closed_by;
  // The commits of its plan's tasks that have landed, by task.
  std::map<std::string, std::string> landed_tasks;
  std::vector<const BacklogItem*> open_dependencies;
  // The file's own, and those with other files.
  std::vector<std::string> problems;

  const std::string& id() const { return file->id(); }
  bool closed() const { return !closed_by.empty(); }
};

// Immutable, so it can be shared between threads.
class Backlog {
 public:
  Backlog(const FolderIndex& items, const FolderIndex& epics, const FolderIndex& plans,
          const ClosureIndex& closure);
  Backlog(const Backlog&) = delete;

  // By id.
  const std::vector<BacklogItem>& items() const { return items_; }
  const BacklogItem* Find(const std::string& id) const;
  // Takes any letter case, and a task's id for its item's. NOT_FOUND comes with a suggestion.
  absl::StatusOr<const BacklogItem*> Resolve(const std::string& id) const;

  // Each item is in one of these. The runnable ones are by priority, the others by id.
  const std::vector<const BacklogItem*>& runnable() const { return runnable_; }
  const std::vector<const BacklogItem*>& dependency_blocked() const { return dependency_blocked_; }
  const std::vector<const BacklogItem*>& invalid() const { return invalid_; }
  const std::vector<const BacklogItem*>& closed() const { return closed_; }

  // In lower case.
  const std::set<std::string>& epics() const { return epics_; }
  // A problem, or "" if an item may name this epic.
  std::string CheckEpic(const std::string& epic) const;

  // Problems that block no item.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void AddItems(const FolderIndex& items);
  void AttachPlans(const FolderIndex& plans);
  void Link(const ClosureIndex& closure);

  std::vector<std::shared_ptr<const v1::CachedFile>> files_;
  std::vector<BacklogItem> items_;
  absl::flat_hash_map<absl::string_view, int> index_;
  std::set<std::string> epics_;
  std::vector<const BacklogItem*> runnable_, dependency_blocked_, invalid_, closed_;
  std::vector<std::string> warnings_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_BACKLOG_H_
