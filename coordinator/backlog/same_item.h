// Whether the item that a commit was for is the one that now has its id.
#ifndef PLATY_COORDINATOR_BACKLOG_SAME_ITEM_H_
#define PLATY_COORDINATOR_BACKLOG_SAME_ITEM_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "coordinator/backlog/branch_history.h"
#include "platy/v1/closure.pb.h"
#include "platy/v1/project.pb.h"

namespace platy {

enum class Match { kSame, kDifferent, kUnclear };

// Not thread-safe.
class ItemMatcher {
 public:
  explicit ItemMatcher(BranchHistory& history) : history_(history) {}

  // `meant` is what `commit` says of its item, which may be nothing. `commit` may be empty.
  Match Compare(const v1::ItemIdentity& meant, const std::string& commit, const v1::Item& item);

  // The item as it was when its file was last deleted from the branch; null if it never was.
  const v1::Item* Archived(const std::string& item_id);

  // Digests are kept by the item's address. An item that is compared must not be freed before the
  // end of the next round.
  void StartRound();

 private:
  const std::string& Digest(const v1::Item& item);
  std::optional<v1::ItemIdentity> IdentityInBlob(const std::string& blob, const v1::Item& item);
  bool WasReplaced(const v1::ItemIdentity& meant, const std::string& commit, const v1::Item& item);
  Match CompareByHistory(const v1::ItemIdentity& meant, const std::string& commit,
                         const v1::Item& item, bool was_made_again);

  BranchHistory& history_;
  absl::flat_hash_map<const v1::Item*, std::string> digests_, earlier_digests_;
  // The answers that took a look at history, as of `events_version_`.
  absl::flat_hash_map<std::string, Match> matches_;
  int64_t events_version_ = -1;
  // By blob.
  absl::node_hash_map<std::string, v1::Item> archived_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_SAME_ITEM_H_
