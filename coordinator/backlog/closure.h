// Which items are closed on a branch, and which tasks have landed. docs/closure.md has the rules.
#ifndef PLATY_COORDINATOR_BACKLOG_CLOSURE_H_
#define PLATY_COORDINATOR_BACKLOG_CLOSURE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "common/base/layout.h"
#include "common/git/repository.h"
#include "coordinator/backlog/trailers.h"
#include "platy/v1/project.pb.h"

namespace platy {

class BranchHistory;
class ItemMatcher;
class LandingMemory;
class UnpushedReverts;

// The items that were completed directly, each with its commit if one was made.
using Completions = absl::flat_hash_map<std::string, std::string>;

// What is known of the work on an item or a task.
struct Closure {
  // The commit that closed or landed it. After a rewrite it need not be on the branch.
  std::string commit;
  bool completed_directly = false;
  // Why it is neither done nor to be worked, and what to do; "" if it is one of the two.
  std::string doubt;
  // The commits that the doubt is about.
  std::vector<std::string> doubted_commits;

  bool done() const { return completed_directly || !commit.empty(); }
};

// The item ids that history has named, in upper case. It only grows. Thread-safe.
class UsedIds {
 public:
  void Add(const std::string& id);
  bool Contains(const std::string& id) const;

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_set<std::string> ids_ ABSL_GUARDED_BY(mutex_);
};

// Follows one branch. Not thread-safe, not even its const methods, which fill caches.
class ClosureIndex {
 public:
  // `memory` must outlive it, and so must the repository that it is given.
  ClosureIndex(const Layout& layout, std::string branch, LandingMemory& memory);
  ~ClosureIndex();

  absl::Status AdvanceTo(const git::Repository& repository, const std::string& tip,
                         const std::string& items_dir);

  // `item` is the file that has the id now, or null. It must not be freed before the next round
  // has ended.
  Closure OfItem(const std::string& id, const v1::Item* item, const Completions& completions) const;
  Closure OfTask(const std::string& task_id, const v1::Item* item) const;
  // For an item that has been given another id since its work landed: the old id in upper case,
  // and the commit. Both are empty if there is none.
  std::pair<std::string, std::string> UnderOtherId(const v1::Item& item) const;

  // Called before and after a backlog is linked.
  void StartRound();
  void EndRound();

  std::shared_ptr<const UsedIds> used_ids() const { return used_ids_; }
  // Changes whenever an answer may have.
  int64_t version() const;

 private:
  // Of the item's closing if `task_id` is empty. Ids are in upper case.
  Closure Find(const std::string& item_id, const std::string& task_id, const v1::Item* item) const;
  bool IsCompleted(const std::string& item_id, const std::string& commit,
                   const v1::Item* item) const;

  const Layout layout_;
  const std::string branch_;
  LandingMemory& memory_;
  const std::unique_ptr<BranchHistory> history_;
  const std::unique_ptr<ItemMatcher> matcher_;
  const std::unique_ptr<UnpushedReverts> unpushed_;
  const std::shared_ptr<UsedIds> used_ids_ = std::make_shared<UsedIds>();
  size_t remembered_ids_seen_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_CLOSURE_H_
