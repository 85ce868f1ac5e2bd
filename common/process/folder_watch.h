// Learns from the kernel which entries of a folder, and of chosen folders under it, change. Needs
// Linux's inotify.
#ifndef PLATY_COMMON_PROCESS_FOLDER_WATCH_H_
#define PLATY_COMMON_PROCESS_FOLDER_WATCH_H_

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "common/base/files.h"

namespace platy {

// Paths are relative to the root. Not thread-safe.
class FolderWatch {
 public:
  enum class Events { kAll, kRemovals };

  explicit FolderWatch(std::string root, Events events = Events::kAll)
      : root_(std::move(root)), events_(events) {}

  // Watches the root, and nothing under it.
  void Restart();
  // Also watches the entries of this folder, unless it is a link.
  void Add(const std::string& folder);

  // The entries that changed since the last call, including by a write that has only just returned.
  // Nothing if anything may have, and then until Restart: at first, when the root was replaced, and
  // when the kernel's limits were reached.
  std::optional<std::set<std::string>> TakeChanges();
  // For changes that the caller has made itself.
  void DropChanges();

  // Readable when there are changes to take. -1 while nothing is watched.
  int fd() const { return inotify_.get(); }

 private:
  std::string root_;
  Events events_;
  // Closed once something has been missed.
  Fd inotify_;
  ino_t inode_ = 0;
  absl::flat_hash_map<int, std::string> folders_;
};

// Either may be "".
std::string JoinPath(const std::string& folder, const std::string& name);

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_FOLDER_WATCH_H_
