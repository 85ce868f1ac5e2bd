// The landings that this clone has seen, for the day when their trailers are gone. They are kept in
// the git folder, so deleting .platy/ loses none, and refs keep their commits from `git gc`.
#ifndef PLATY_COORDINATOR_BACKLOG_LANDING_MEMORY_H_
#define PLATY_COORDINATOR_BACKLOG_LANDING_MEMORY_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "common/git/repository.h"
#include "platy/v1/closure.pb.h"

namespace platy {

// Ids are in upper case.
struct RememberedLanding {
  std::string commit;
  v1::ItemIdentity item;
  // Empty for a direct completion.
  std::string task_id;
  bool closes_item = false;
  // The ref that keeps the commit, and what came after it before history was rewritten.
  std::string kept_by;
};

// A direct completion without a commit of its own.
struct RememberedCompletion {
  // Where the branch was.
  std::string commit;
  v1::ItemIdentity item;
};

// Nothing, unless the commit is for one task or one item and reverts nothing.
std::optional<RememberedLanding> LandingOf(const v1::MarkedCommit& commit);

// What cannot be written is still known to this process. Not thread-safe.
class LandingMemory {
 public:
  // Until this is called it is empty. `repository` must outlive this object.
  void Load(git::Repository& repository);

  // `tip` contains each commit, or is empty if they no longer exist. Known ones are skipped.
  absl::Status Add(std::vector<RememberedLanding> landings, const std::string& tip);
  absl::Status Add(const RememberedCompletion& completion);
  // A person has said that the commit is not to hold the item up.
  absl::Status Dismiss(const std::string& item_id, const std::string& commit);
  absl::Status NoteStoreWasRead();

  bool Knows(const std::string& commit) const { return commits_.contains(commit); }
  bool KnowsItem(const std::string& item_id) const { return landings_.contains(item_id); }
  // Oldest first.
  const std::vector<RememberedLanding>& LandingsOf(const std::string& item_id) const;
  // The newest; null if there is none.
  const RememberedCompletion* CompletionOf(const std::string& item_id) const;
  bool IsDismissed(const std::string& item_id, const std::string& commit) const;
  // Whether the landings of a store from before this memory have been taken in.
  bool store_was_read() const { return store_was_read_; }
  // The item ids of the landings, in the order in which they became known.
  const std::deque<std::string>& item_ids() const { return item_ids_; }

  // Changes with every addition.
  int64_t version() const { return version_; }

 private:
  using Fields = std::vector<std::string>;

  void Apply(const Fields& fields);
  absl::Status Append(const std::vector<Fields>& lines);
  // Returns the ref that keeps `tip` from now on.
  absl::StatusOr<std::string> Keep(const std::string& tip);

  git::Repository* repository_ = nullptr;
  absl::flat_hash_map<std::string, std::vector<RememberedLanding>> landings_;
  absl::flat_hash_map<std::string, RememberedCompletion> completions_;
  absl::flat_hash_set<std::string> commits_, dismissed_;
  std::deque<std::string> item_ids_;
  // Those that were used last, the newest first.
  std::deque<std::string> refs_;
  bool store_was_read_ = false;
  int64_t version_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_LANDING_MEMORY_H_
