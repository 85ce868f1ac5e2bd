// Learns from the kernel which entries of a folder change. Needs Linux's inotify.
#ifndef PLATY_COMMON_PROCESS_FOLDER_WATCH_H_
#define PLATY_COMMON_PROCESS_FOLDER_WATCH_H_

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

#include "common/base/files.h"

namespace platy {

// Not thread-safe.
class FolderWatch {
 public:
  enum class Events { kAll, kRemovals };

  explicit FolderWatch(std::string folder, Events events = Events::kAll)
      : folder_(std::move(folder)), events_(events) {}

  // The names that changed since the last call, including by a write that has only just returned.
  // Nothing if anything may have: on the first call, when the folder was replaced, and always
  // where it cannot be watched.
  std::optional<std::set<std::string>> TakeChanges();

  // Readable when there are changes to take. -1 while nothing is watched.
  int fd() const { return inotify_.get(); }

 private:
  const std::string folder_;
  const Events events_;
  Fd inotify_;
  ino_t inode_ = 0;
};

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_FOLDER_WATCH_H_
