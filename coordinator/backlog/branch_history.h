// What the commits of one branch say: their trailers and reverts, and which item files they added
// and deleted.
#ifndef PLATY_COORDINATOR_BACKLOG_BRANCH_HISTORY_H_
#define PLATY_COORDINATOR_BACKLOG_BRANCH_HISTORY_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "common/base/layout.h"
#include "common/git/command.h"
#include "common/git/repository.h"
#include "platy/v1/closure.pb.h"

namespace platy {

// Walks only commits that it has not seen, also after a restart. Ids are in upper case. Not
// thread-safe.
class BranchHistory {
 public:
  using Commits = std::vector<const v1::MarkedCommit*>;

  BranchHistory(const Layout& layout, const std::string& branch);

  // Returns the marked commits that no earlier call has returned. Pointers from this class last
  // until the next call. `repository` must outlive this object.
  absl::StatusOr<Commits> AdvanceTo(const git::Repository& repository, const std::string& tip,
                                    const std::string& items_dir);

  // These need a tip, which is empty until AdvanceTo has succeeded.
  const git::Repository& repository() const { return *repository_; }
  const std::string& tip() const { return tip_; }
  const git::Git& git() const { return git_; }
  const std::string& items_dir() const { return cache_.items_dir(); }

  // Oldest first, without those whose work a revert has undone.
  const Commits& Closing(const std::string& item_id) const;
  const Commits& Landing(const std::string& task_id) const;
  // Those that say that they are for an item with this uid, reverted or not.
  const Commits& WithUid(const std::string& uid) const;
  // Null if the commit is not on the branch, or marks nothing.
  const v1::MarkedCommit* Find(const std::string& commit) const;
  // Whether a revert names the commit, which need not be on the branch.
  bool WasReverted(const std::string& commit) const;
  // Whether a revert has undone work on an item of this id.
  bool WasUndone(const std::string& item_id) const { return undone_.contains(item_id); }

  // Fills in what the commits that `commit` reverts had closed and landed.
  void ResolveReverts(v1::MarkedCommit& commit) const;

  // The additions and deletions of one item file, oldest first. The first call reads all history.
  const std::vector<const v1::PathChange*>& EventsOf(const std::string& path);

  // What is known of landings that are not on the branch. An entry goes when it may be out of date.
  const v1::LostLanding* FindLost(const std::string& commit) const;
  void PutLost(const std::string& commit, v1::LostLanding lost);

  // Writes the cache, if that would save the next process a noticeable time.
  void Save();

  // Each changes whenever an answer may have; the second only for EventsOf.
  int64_t version() const { return version_; }
  int64_t events_version() const { return events_version_; }

 private:
  void Apply(const v1::MarkedCommit& commit);
  void Rebuild();
  // The position of the commit that the one at `position` reverts, or -1.
  int PositionOf(const v1::RevertedCommit& reverted, int position) const;
  void ForgetLostChangedSince(const std::string& old_tip);
  void FollowItemsFolder(const std::string& old_tip, const std::vector<std::string>& walked);
  void IndexEvents();

  const Layout layout_;
  const git::Git git_;
  const std::string cache_path_;
  const git::Repository* repository_ = nullptr;
  std::string tip_;
  v1::ClosureCache cache_;
  int commits_returned_ = 0;
  // By commit, the position in the cache.
  absl::flat_hash_map<std::string, int> positions_;
  absl::flat_hash_map<std::string, Commits> closing_, landing_, with_uid_;
  // Commit ids, some of them abbreviated, and their lengths.
  absl::flat_hash_set<std::string> reverted_;
  std::set<size_t> reverted_lengths_;
  absl::flat_hash_set<std::string> undone_;
  absl::flat_hash_map<std::string, std::vector<const v1::PathChange*>> events_;
  // The tip at which the item files' history could not be read.
  std::string unreadable_tip_;
  int64_t version_ = 0;
  int64_t events_version_ = 0;
  // In the time that one commit takes to walk.
  int unsaved_work_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_BRANCH_HISTORY_H_
