#ifndef PLATY_COORDINATOR_CODE_CHECKS_SHADOW_H_
#define PLATY_COORDINATOR_CODE_CHECKS_SHADOW_H_

#include <sys/stat.h>

#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "common/process/folder_watch.h"
#include "coordinator/code_checks/mention_index.h"

namespace platy::code_checks {

// A private copy of a folder, for checkers to run in. It watches both trees, so that bringing it up
// to date costs only as much as has changed in either.
//
// Left out: .git, .platy and caches, which checkers make anew in the copy and which then stay.
// Linked instead of copied: files over 32 MB, and large folders that git ignores.
//
// Not thread-safe.
class Shadow {
 public:
  // Both are absolute and free of links. What an earlier Shadow left in `dir` is reused.
  Shadow(std::string source, std::string dir);

  const std::string& source() const { return source_; }
  const std::string& dir() const { return dir_; }
  MentionIndex& mentions() { return mentions_; }

  // Makes the copy equal to the source, undoing what Put and checkers have done.
  absl::Status Sync();

  // Whether Put would have to write through a link, and so into the source.
  bool IsBehindLink(const std::string& path) const;
  // Writes or removes a file of the copy.
  absl::Status Put(const std::string& path, const std::optional<std::string>& content);

 private:
  absl::Status Refresh(const std::set<std::string>& changed);
  // `suspect`: it was written to, so its stamp is not to be trusted.
  absl::Status Mirror(const std::string& path, bool suspect);
  absl::Status MirrorFolder(const std::string& path);
  absl::Status MirrorFile(const std::string& path, const struct stat& original, bool suspect);
  absl::Status Link(const std::string& path, const std::string& target);
  std::string RetargetLink(const std::string& path) const;

  void ListIgnoredFolders();
  // The ignored folder that `path` is or lies in, or "".
  std::string IgnoredFolderOf(const std::string& path) const;

  const std::string source_;
  const std::string dir_;
  FolderWatch source_watch_, copy_watch_;
  MentionIndex mentions_;
  std::set<std::string> ignored_folders_;
  // Those of them that are links in the copy.
  std::set<std::string> linked_folders_;
  bool in_step_ = false;
};

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_SHADOW_H_
