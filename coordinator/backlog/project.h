// The project's files and branch as they are now.
#ifndef PLATY_COORDINATOR_BACKLOG_PROJECT_H_
#define PLATY_COORDINATOR_BACKLOG_PROJECT_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/layout.h"
#include "common/git/repository.h"
#include "common/process/signals.h"
#include "coordinator/backlog/backlog.h"
#include "coordinator/backlog/config.h"

namespace platy {

struct ProjectView {
  Config config;
  // Empty if HEAD is detached, or there is no repository.
  std::string branch;
  // The branch's commit, or why there is none and what to do about it.
  absl::StatusOr<std::string> tip;
  // The same object for as long as nothing changes.
  std::shared_ptr<const Backlog> backlog;
  // Changes with the backlog's files and direct completions, but not with the branch.
  int64_t files_version = 0;
};

// Thread-safe.
class Project {
 public:
  explicit Project(Layout layout, std::string home = "");
  ~Project();

  const Layout& layout() const { return layout_; }
  // Tells this clone from others that share its store. Empty if the store is its own.
  const std::string& home() const { return home_; }

  // Raising it ends every talk with a remote.
  Latch& hang_up() { return hang_up_; }

  // For `branch`; by default `run.branch`, else the one that is checked out. Shows every edit that
  // was made before the call.
  ProjectView View(const std::string& branch = "");

  // Whether the item is closed, or the task has landed, as a view would show it.
  absl::StatusOr<bool> HasLanded(const std::string& branch, const std::string& id);

  // Remembers that the branch has moved to the landing's candidate, for the day when its trailers
  // are gone. A failure is no reason to stop: the next view tries again.
  void NoteLanded(const v1::Landing& landing, const v1::TaskSpec& task);

  // The newest commit with which this clone has seen the task land, even if that is no longer on
  // any branch; or "".
  std::string LastLandingOf(const std::string& task_id);

  // Takes in the landings that a store from before this memory holds. `read` gives them oldest
  // first, and is called only once in a clone's life.
  absl::Status RecallLandings(absl::FunctionRef<absl::StatusOr<std::vector<v1::Landing>>()> read);

  // Ends the item's doubt, so that it is worked. Does nothing to an item that is closed or open.
  // `branch` is as for View.
  void ForgetLanded(const std::string& item_id, const std::string& branch = "");

  // The item counts as closed from now on, unless `commit`, if there is one, is reverted or its
  // change leaves the branch. `item` is given for a new completion, and null for a stored one.
  void NoteCompleted(const std::string& item_id, const std::string& commit,
                     const v1::Item* item = nullptr);

  // From now on, views also have each of these files that this clone lacks.
  void Borrow(const v1::FolderCache& files);

  // Runs `use` with the repository, one caller at a time. `use` returns a Status or StatusOr.
  template <typename Function>
  auto WithRepository(Function use) -> decltype(use(std::declval<git::Repository&>())) {
    absl::MutexLock lock(&repository_mutex_);
    if (repository_ == nullptr) {
      auto opened = git::Repository::Open(layout_.root);
      if (!opened.ok()) return opened.status();
      repository_ = *std::move(opened);
    }
    return use(*repository_);
  }

 private:
  struct Branch {
    Branch(const Layout& layout, const std::string& name, LandingMemory& memory)
        : closure(layout, name, memory) {}

    ClosureIndex closure;
    std::shared_ptr<const Backlog> backlog;
    std::pair<int64_t, int64_t> versions;
  };

  absl::Status OpenHistory() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remember(const std::string& commit) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RefreshFiles(const Config& config) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Link(Branch& branch) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Branch& BranchNamed(const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::string> Follow(const std::string& branch)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Refresh(std::optional<FolderIndex>& index, const std::string& folder, FolderIndex::Kind kind)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Layout layout_;
  const std::string home_;
  Latch hang_up_;
  absl::Mutex mutex_;
  std::optional<FolderIndex> items_, epics_, plans_;
  std::map<FolderIndex::Kind, FolderIndex::Files> borrowed_ ABSL_GUARDED_BY(mutex_);
  Completions completions_ ABSL_GUARDED_BY(mutex_);
  int64_t files_version_ ABSL_GUARDED_BY(mutex_) = 0;
  // A handle of its own, so that reading history keeps no other user of the repository waiting.
  std::unique_ptr<git::Repository> history_ ABSL_GUARDED_BY(mutex_);
  const std::unique_ptr<LandingMemory> memory_ ABSL_PT_GUARDED_BY(mutex_);
  std::map<std::string, Branch> branches_ ABSL_GUARDED_BY(mutex_);

  absl::Mutex repository_mutex_ ABSL_ACQUIRED_AFTER(mutex_);
  std::unique_ptr<git::Repository> repository_ ABSL_GUARDED_BY(repository_mutex_);
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_PROJECT_H_
