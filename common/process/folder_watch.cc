#include "common/process/folder_watch.h"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <cstring>

namespace platy {
namespace {

ino_t InodeOf(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 ? info.st_ino : 0;
}

}  // namespace

void FolderWatch::Restart() {
  folders_.clear();
  inode_ = InodeOf(root_);
  inotify_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  Add("");
  if (folders_.empty()) inotify_.Close();
}

void FolderWatch::Add(const std::string& folder) {
  constexpr uint32_t kWrites = IN_CREATE | IN_MOVED_TO | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB;
  const uint32_t mask = IN_DELETE | IN_MOVED_FROM | IN_ONLYDIR | IN_EXCL_UNLINK |
                        (events_ == Events::kAll ? kWrites : 0) |
                        (folder.empty() ? IN_MOVE_SELF : IN_DONT_FOLLOW);
  if (!inotify_.is_open()) return;
  const int watch = inotify_add_watch(inotify_.get(), JoinPath(root_, folder).c_str(), mask);
  if (watch >= 0) {
    folders_[watch] = folder;
  } else if (errno != ENOENT && errno != EACCES) {
    inotify_.Close();
  }
}

std::optional<std::set<std::string>> FolderWatch::TakeChanges() {
  bool intact = inotify_.is_open() && InodeOf(root_) == inode_;
  std::set<std::string> paths;
  for (std::string bytes; intact && ReadSome(inotify_.get(), bytes) > 0; bytes.clear()) {
    inotify_event event;
    for (size_t at = 0; at < bytes.size(); at += sizeof event + event.len) {
      std::memcpy(&event, bytes.data() + at, sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) intact = false;
      const auto folder = folders_.find(event.wd);
      if (folder == folders_.end()) continue;
      if (event.len > 0) paths.insert(JoinPath(folder->second, bytes.data() + at + sizeof event));
      if ((event.mask & IN_IGNORED) == 0) continue;
      if (folder->second.empty()) intact = false;
      folders_.erase(folder);
    }
  }
  if (intact) return paths;
  inotify_.Close();
  return std::nullopt;
}

void FolderWatch::DropChanges() {
  for (std::string bytes; ReadSome(inotify_.get(), bytes) > 0;) bytes.clear();
}

std::string JoinPath(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : name.empty() ? folder : folder + "/" + name;
}

}  // namespace platy
