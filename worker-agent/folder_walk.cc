#include "worker-agent/folder_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"

namespace platy {
namespace {

constexpr absl::Duration kTickPause = absl::Microseconds(250);

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

bool Matches(const std::string& pattern, const std::string& path) {
  const bool at_any_depth = absl::StartsWith(pattern, "**/");
  const char* glob = pattern.c_str() + (at_any_depth ? 3 : 0);
  for (size_t start = 0; fnmatch(glob, path.c_str() + start, FNM_PATHNAME) != 0; ++start) {
    start = path.find('/', start);
    if (!at_any_depth || start == std::string::npos) return path == pattern;
  }
  return true;
}

class Walker {
 public:
  Walker(const std::string& root, std::string path, const Visitor& visitor)
      : root_(root), path_(std::move(path)), visitor_(visitor) {}

  absl::Status Run() {
    if (path_.empty()) {
      VisitEntries(AT_FDCWD, root_.c_str());
    } else {
      Visit(AT_FDCWD, absl::StrCat(root_, "/", path_).c_str());
    }
    return status_;
  }

 private:
  void Visit(int parent, const char* name) {
    struct stat info {};
    if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) != 0) return NoteError();
    if (!visitor_.enter(path_, info) || !S_ISDIR(info.st_mode)) return;
    VisitEntries(parent, name);
    if (visitor_.leave) visitor_.leave(path_, info);
  }

  void VisitEntries(int parent, const char* name) {
    const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    const std::unique_ptr<DIR, CloseFolder> folder(fd < 0 ? nullptr : fdopendir(fd));
    if (folder == nullptr) return NoteError();
    const size_t length = path_.size();
    while (const dirent* entry = readdir(folder.get())) {
      const char* child = entry->d_name;
      if (std::strcmp(child, ".") == 0 || std::strcmp(child, "..") == 0) continue;
      if (length == 0 && std::strcmp(child, ".git") == 0) continue;
      path_.append(length == 0 ? "" : "/").append(child);
      Visit(fd, child);
      path_.resize(length);
    }
  }

  void NoteError() {
    if (errno != ENOENT) status_.Update(FileError("read", absl::StrCat(root_, "/", path_)));
  }

  const std::string& root_;
  std::string path_;
  const Visitor& visitor_;
  absl::Status status_;
};

}  // namespace

PathTest MatchingAny(std::vector<std::string> patterns) {
  for (std::string& pattern : patterns) pattern = std::string(absl::StripSuffix(pattern, "/"));
  return [patterns = std::move(patterns)](const std::string& path) {
    for (const std::string& pattern : patterns) {
      if (Matches(pattern, path)) return true;
    }
    return false;
  };
}

absl::Time ChangeTimeOf(const struct stat& info) { return absl::TimeFromTimespec(info.st_ctim); }

absl::StatusOr<absl::Time> MarkTime(const std::string& folder) {
  const std::string path = folder + "/clock";
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_WRONLY | O_CREAT));
  const auto now = [&]() -> absl::StatusOr<absl::Time> {
    struct stat info {};
    if (futimens(file.get(), nullptr) != 0 || fstat(file.get(), &info) != 0)
      return FileError("touch", path);
    return ChangeTimeOf(info);
  };
  ASSIGN_OR_RETURN(const absl::Time first, now());
  for (;; absl::SleepFor(kTickPause)) {
    ASSIGN_OR_RETURN(const absl::Time next, now());
    if (next != first) return next;
  }
}

absl::Status Walk(const std::string& root, const std::string& path, const Visitor& visitor) {
  return Walker(root, path, visitor).Run();
}

absl::StatusOr<bool> RemoveChanged(const std::string& root, absl::Time since,
                                   const PathTest& keep) {
  struct stat outer {};
  struct stat top {};
  if (stat(DirName(root).c_str(), &outer) != 0 || lstat(root.c_str(), &top) != 0)
    return FileError("read", root);
  if (!S_ISDIR(top.st_mode)) return absl::FailedPreconditionError(root + " is no folder");
  const auto restore_mode = [&](const std::string& folder, const struct stat& info) {
    if (info.st_mode != outer.st_mode) chmod(folder.c_str(), outer.st_mode & ALLPERMS);
  };
  restore_mode(root, top);
  bool changed = ChangeTimeOf(top) >= since;
  absl::Status status;
  const auto enter = [&](const std::string& path, const struct stat& info) {
    if (ChangeTimeOf(info) < since) return S_ISDIR(info.st_mode) && !keep(path);
    if (keep(path)) return false;
    changed = true;
    const std::string full = absl::StrCat(root, "/", path);
    if (S_ISDIR(info.st_mode) && BaseName(path) != ".git") {
      restore_mode(full, info);
      return true;
    }
    status.Update(RemoveTree(full));
    return false;
  };
  const auto leave = [&](const std::string& path, const struct stat& info) {
    if (ChangeTimeOf(info) >= since) rmdir(absl::StrCat(root, "/", path).c_str());
  };
  RETURN_IF_ERROR(Walk(root, "", {enter, leave}));
  RETURN_IF_ERROR(status);
  return changed;
}

absl::StatusOr<Survey> SurveyChanges(const std::string& root, absl::Time since) {
  Survey survey;
  const auto open_up = [&](const std::string& path, const struct stat& info) {
    const mode_t needed = S_ISDIR(info.st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
    if ((info.st_mode & needed) == needed) return;
    chmod(absl::StrCat(root, "/", path).c_str(), (info.st_mode & ALLPERMS) | needed);
    survey.opened_up = true;
  };
  if (struct stat top{}; lstat(root.c_str(), &top) == 0) open_up("", top);

  struct Folder {
    // Where its entries begin in `survey.changed`.
    size_t first = 0;
    bool has_old = false;
  };
  std::vector<Folder> open = {{}};
  const auto enter = [&](const std::string& path, const struct stat& info) {
    open_up(path, info);
    if (S_ISDIR(info.st_mode)) {
      open.push_back({survey.changed.size()});
    } else if (ChangeTimeOf(info) >= since) {
      survey.changed.push_back(path);
    } else {
      open.back().has_old = true;
    }
    return true;
  };
  const auto leave = [&](const std::string& path, const struct stat&) {
    const Folder folder = open.back();
    open.pop_back();
    open.back().has_old |= folder.has_old;
    if (folder.has_old || survey.changed.size() <= folder.first + 1) return;
    survey.changed.resize(folder.first);
    survey.changed.push_back(path);
  };
  RETURN_IF_ERROR(Walk(root, "", {enter, leave}));
  return survey;
}

}  // namespace platy
