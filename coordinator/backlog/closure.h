// Which items a branch has closed, according to the trailers of its commits.
#ifndef PLATY_COORDINATOR_BACKLOG_CLOSURE_H_
#define PLATY_COORDINATOR_BACKLOG_CLOSURE_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "common/base/layout.h"
#include "common/git/repository.h"
#include "platy/v1/cache.pb.h"

namespace platy {

inline constexpr absl::string_view kClosesTrailer = "Platypus-Closes";
inline constexpr absl::string_view kTaskTrailer = "Platypus-Task";
inline constexpr absl::string_view kVerificationTrailer = "Platypus-Verification";

// A trailer counts in the last paragraph, or in one that holds nothing but trailers. One in the
// subject, in prose, indented or in a code fence is a quotation. `commit` is left empty.
v1::MarkedCommit ReadMarks(absl::string_view message);

// Follows one branch, walking only commits that it has not seen, also after a restart. A reverted
// commit closes nothing. Not thread-safe.
class ClosureIndex {
 public:
  ClosureIndex(Layout layout, const std::string& branch);

  absl::Status AdvanceTo(const git::Repository& repository, const std::string& tip);

  // The commit that closed the item, or landed the task; null if none has.
  const std::string* CommitOf(const std::string& id) const;
  bool WasReverted(const std::string& commit) const { return reverted_.contains(commit); }
  // Changes whenever an answer may have.
  int64_t version() const { return version_; }

 private:
  void Apply(const v1::MarkedCommit& commit);
  void Rebuild();

  const Layout layout_;
  const std::string cache_path_;
  // Its commits are oldest first.
  v1::ClosureCache cache_;
  absl::flat_hash_set<std::string> marked_, reverted_;
  absl::flat_hash_map<std::string, std::string> commit_of_;
  int64_t version_ = 0;
  int walked_since_save_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_CLOSURE_H_
