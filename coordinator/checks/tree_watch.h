// Learns from the kernel which paths of a tree change. Needs Linux's inotify.
#ifndef PLATY_COORDINATOR_CHECKS_TREE_WATCH_H_
#define PLATY_COORDINATOR_CHECKS_TREE_WATCH_H_

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "common/base/files.h"

namespace platy::checks {

// Paths are relative to the root, which is "". Not thread-safe.
class TreeWatch {
 public:
  explicit TreeWatch(std::string root) : root_(std::move(root)) {}

  // Forgets every folder.
  void Restart();
  // Watches the entries of one folder.
  void Add(const std::string& folder);

  // The entries that changed since the last call. Nothing if anything may have: before Restart,
  // when the root was replaced, and when the kernel's limits were reached.
  std::optional<std::set<std::string>> TakeChanges();
  // For changes that the caller has made itself.
  void DropChanges();

 private:
  std::string root_;
  // Closed once something has been missed.
  Fd inotify_;
  ino_t inode_ = 0;
  absl::flat_hash_map<int, std::string> folders_;
};

// `folder` may be "".
std::string Join(const std::string& folder, const std::string& name);

}  // namespace platy::checks

#endif  // PLATY_COORDINATOR_CHECKS_TREE_WATCH_H_
