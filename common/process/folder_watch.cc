#include "common/process/folder_watch.h"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <cstring>

namespace platy {

std::optional<std::set<std::string>> FolderWatch::TakeChanges() {
  struct stat info {};
  const bool exists = stat(folder_.c_str(), &info) == 0;
  bool intact = exists && inotify_.is_open() && info.st_ino == inode_;

  std::set<std::string> names;
  for (std::string bytes; intact && ReadSome(inotify_.get(), bytes) > 0; bytes.clear()) {
    for (size_t at = 0; at < bytes.size();) {
      inotify_event event;
      std::memcpy(&event, bytes.data() + at, sizeof event);
      if ((event.mask & (IN_Q_OVERFLOW | IN_IGNORED)) != 0) intact = false;
      if (event.len > 0) names.emplace(bytes.data() + at + sizeof event);
      at += sizeof event + event.len;
    }
  }
  if (intact) return names;

  inode_ = info.st_ino;
  inotify_ = Fd(exists ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1);
  const uint32_t mask =
      IN_DELETE | IN_MOVED_FROM | IN_MOVE_SELF |
      (events_ == Events::kAll ? IN_CREATE | IN_MOVED_TO | IN_MODIFY | IN_ATTRIB : 0);
  if (inotify_.is_open() && inotify_add_watch(inotify_.get(), folder_.c_str(), mask) < 0) {
    inotify_.Close();
  }
  return std::nullopt;
}

}  // namespace platy
