// The project's repository through libgit2: reading, diffing, writing objects and moving refs.
// Merging is left to the git command, in merge.cc.
#ifndef PLATY_COMMON_GIT_REPOSITORY_H_
#define PLATY_COMMON_GIT_REPOSITORY_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "platy/v1/model.pb.h"

struct git_repository;

namespace platy::git {

inline constexpr uint32_t kModeFile = 0100644;
inline constexpr uint32_t kModeExecutable = 0100755;
inline constexpr uint32_t kModeFolder = 040000;
inline constexpr uint32_t kModeSymlink = 0120000;
inline constexpr uint32_t kModeSubmodule = 0160000;

// What a tree or an index has at a path. Mode 0: nothing.
struct Entry {
  uint32_t mode = 0;
  std::string id;
  bool operator==(const Entry&) const = default;
};

struct Change {
  std::string path;
  Entry before;
  Entry after;
};

struct Merged {
  std::string tree;
  std::vector<std::string> conflicts;
  // Git's own words on them, a line each.
  std::string explanation;
};

struct NewCommit {
  std::string tree;
  std::vector<std::string> parents;
  std::string message;
  v1::Identity author;
  v1::Identity committer;
};

// Not thread-safe. Object ids are hex strings. Whatever it writes is synced.
class Repository {
 public:
  // `root` must be the top level of a working tree. Errors say what to do.
  static absl::StatusOr<std::unique_ptr<Repository>> Open(const std::string& root);
  ~Repository();

  // The folder that holds objects and refs, with a slash at the end.
  std::string common_dir() const;
  // The top of the working tree, likewise.
  std::string work_dir() const;

  // The branch that HEAD names, with or without commits. Nothing if HEAD is detached.
  std::optional<std::string> CurrentBranch() const;
  // NOT_FOUND if the branch has no commit. An empty name stands for HEAD.
  absl::StatusOr<std::string> LocalTip(const std::string& branch) const;
  // What was last seen of the branch on `run.remote`, unless the local branch has all of that.
  absl::StatusOr<std::string> Tip(const std::string& branch) const;
  // Nothing if there is no such ref.
  std::optional<std::string> TargetOf(const std::string& ref) const;
  bool HasCommit(const std::string& id) const;
  // A commit contains itself.
  bool Contains(const std::string& commit, const std::string& ancestor) const;
  absl::StatusOr<std::string> TreeOf(const std::string& commit) const;
  absl::StatusOr<std::string> MessageOf(const std::string& commit) const;
  absl::StatusOr<std::string> FirstParent(const std::string& commit) const;
  absl::StatusOr<Entry> EntryAt(const std::string& commit, const std::string& path) const;
  absl::StatusOr<std::string> ReadBlob(const std::string& id) const;

  absl::StatusOr<size_t> BlobSize(const std::string& id) const;
  // The names in a folder of the commit; "" is the top. None if there is no such folder.
  absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& commit,
                                                      const std::string& folder) const;

  // Visits each commit that `tip` contains and `known` (which may be empty) does not.
  absl::Status Walk(
      const std::string& tip, const std::string& known,
      const std::function<void(const std::string& id, const char* message)>& visit) const;

  // Between two commits or trees. A rename is a removal and an addition.
  absl::StatusOr<std::vector<Change>> Diff(const std::string& from, const std::string& to) const;

  // Applies what `work` changed since `base` to `target`, as `git merge` would in a checkout of
  // `target`. After a conflict the tree has what git would leave there, with the ids of two commits
  // in its markers.
  absl::StatusOr<Merged> Merge(const std::string& base, const std::string& target,
                               const std::string& work);

  absl::StatusOr<std::string> WriteBlob(absl::string_view content);
  // The tree with these entries in place of its own. Mode 0 removes one.
  absl::StatusOr<std::string> EditTree(const std::string& tree,
                                       const std::map<std::string, Entry>& entries);
  // Unsigned, and on no ref.
  absl::StatusOr<std::string> Commit(const NewCommit& commit);

  absl::Status SetRef(const std::string& name, const std::string& commit);
  // A missing one is no error.
  absl::Status RemoveRef(const std::string& name);
  // ABORTED if the branch is not at `from`.
  absl::Status MoveBranch(const std::string& branch, const std::string& from, const std::string& to,
                          const std::string& log_message);

 private:
  explicit Repository(git_repository* repository) : repository_(repository) {}

  git_repository* const repository_;
};

// The id that a blob with this content has.
std::string HashBlob(absl::string_view content);

// Where the project's repository keeps what was last seen of a branch on `run.remote`.
inline std::string RemoteRef(const std::string& branch) { return "refs/platy/remote/" + branch; }

bool IsValidBranchName(const std::string& name);

}  // namespace platy::git

#endif  // PLATY_COMMON_GIT_REPOSITORY_H_
