#include "common/base/worker_home.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {
namespace {

namespace fs = std::filesystem;

// For another process that is moving folders between two disks.
constexpr absl::Duration kMovePatience = absl::Minutes(10);

std::string ReadLine(const std::string& path) {
  return std::string(absl::StripSuffix(ReadFile(path).value_or(""), "\n"));
}

std::string PointerFile(const Layout& layout) { return CloneStateDir(layout) + "/home"; }

// For a user whose own state folder cannot be written, or lies in the checkout.
absl::StatusOr<std::string> MakeSpareStateDir() {
  const std::string dir = absl::StrCat("/var/tmp/platy-", geteuid());
  if (mkdir(dir.c_str(), 0700) != 0 && errno != EEXIST) return FileError("create", dir);
  struct stat info {};
  if (lstat(dir.c_str(), &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid())
    return dir;
  return absl::PermissionDeniedError(dir + " is somebody else's");
}

absl::StatusOr<std::string> MakeHomeIn(const std::string& state_dir) {
  const std::string home = absl::StrCat(state_dir, "/projects/", RandomId());
  RETURN_IF_ERROR(MakeDirs(DirName(home)));
  if (mkdir(home.c_str(), 0700) != 0) return FileError("create", home);
  return RealPath(home);
}

absl::StatusOr<std::string> MakeEmptyHome(const Layout& layout) {
  std::error_code error;
  const std::string state = UserStateDir();
  if (!state.empty() &&
      !absl::StartsWith(fs::weakly_canonical(state, error).string(), layout.root + "/")) {
    if (absl::StatusOr<std::string> home = MakeHomeIn(state); home.ok()) return home;
  }
  const absl::StatusOr<std::string> spare = MakeSpareStateDir();
  RETURN_IF_ERROR(InContext("workers need a folder outside the checkout; set XDG_STATE_HOME to one",
                            spare.status()));
  return MakeHomeIn(*spare);
}

// Has the repositories in a worker's folder borrow from its mirror at the folder's new path.
absl::Status Repoint(const std::string& folder, const std::string& from, const std::string& to) {
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const std::string path = entry->path();
    if (!absl::EndsWith(path, "/.git/objects/info/alternates")) continue;
    const std::string text = ReadFile(path).value_or("");
    RETURN_IF_ERROR(
        ReplaceFile(path, absl::StrReplaceAll(text, {{from + "/", to + "/"}}), Sync::kNo));
  }
  return absl::OkStatus();
}

// Leaves out sockets and pipes. What it writes is on disk when it returns.
absl::Status CopyTree(const std::string& from, const std::string& to) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(from, error);
  if (fs::is_directory(status)) {
    fs::permissions(from, fs::perms::owner_all, fs::perm_options::add, error);
    RETURN_IF_ERROR(MakeDirs(to));
    for (const std::string& name : ListDir(from))
      RETURN_IF_ERROR(CopyTree(absl::StrCat(from, "/", name), absl::StrCat(to, "/", name)));
  } else if (fs::is_regular_file(status) || fs::is_symlink(status)) {
    fs::copy(from, to, fs::copy_options::copy_symlinks, error);
  } else {
    return absl::OkStatus();
  }
  errno = error.value();
  if (error) return FileError("copy", from);
  return fs::is_symlink(status) ? absl::OkStatus() : SyncPath(to);
}

absl::Status MoveFolder(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) == 0) return absl::OkStatus();
  if (errno != EXDEV) return FileError("move", from);
  const std::string partial = DirName(to) + "/.moving";
  RETURN_IF_ERROR(RemoveTree(partial));
  RETURN_IF_ERROR(CopyTree(from, partial));
  if (rename(partial.c_str(), to.c_str()) != 0) return FileError("move", from);
  RETURN_IF_ERROR(SyncPath(DirName(to)));
  return RemoveTree(from);
}

// Does nothing while a worker or a worker-agent has the folder.
absl::Status MoveIntoHome(const std::string& folder, const std::string& home) {
  const absl::StatusOr<Fd> lock = LockFile(folder + "/lock", absl::ZeroDuration());
  const std::vector<std::string> parts = FoldersIn(folder);
  const auto is_held = [](const std::string& part) { return LockHolder(part + "/lock"); };
  if (!lock.ok() || std::any_of(parts.begin(), parts.end(), is_held)) return absl::OkStatus();
  // A slot without a journal holds only a checkout, and build output that names its old path.
  for (const std::string& part : parts) {
    if (Exists(part + "/lock") && !Exists(part + "/journal")) RETURN_IF_ERROR(RemoveTree(part));
  }
  int number = 1;
  while (Exists(absl::StrCat(home, "/", number))) ++number;
  const std::string moved = absl::StrCat(home, "/", number);
  RETURN_IF_ERROR(MoveFolder(folder, moved));
  return Repoint(moved, folder, moved);
}

}  // namespace

std::string UserStateDir() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && state[0] == '/') return absl::StrCat(state, "/platy");
  const char* home = std::getenv("HOME");
  return home != nullptr && home[0] == '/' ? absl::StrCat(home, "/.local/state/platy") : "";
}

std::string CloneStateDir(const Layout& layout) {
  const std::string git = layout.root + "/.git";
  if (IsDir(git)) return git + "/platy-workers";
  // In a linked worktree or a submodule, .git is a file that names the folder.
  const std::string line = ReadLine(git);
  absl::string_view named = line;
  if (!absl::ConsumePrefix(&named, "gitdir: ")) return layout.state_dir() + "/clone";
  return absl::StrCat(absl::StartsWith(named, "/") ? "" : layout.root + "/", named,
                      "/platy-workers");
}

std::string FindWorkerHome(const Layout& layout) {
  std::string home = ReadLine(PointerFile(layout));
  const std::string project = home.empty() ? "" : ProjectOfHome(home);
  // A copy of a clone names the home of the original.
  if (project.empty() || (project != layout.root && !IsAbandoned(home))) return "";
  return home;
}

absl::StatusOr<std::string> MakeWorkerHome(const Layout& layout) {
  RETURN_IF_ERROR(MakeDirs(CloneStateDir(layout)));
  ASSIGN_OR_RETURN(const Fd lock, LockFile(CloneStateDir(layout) + "/lock", kMovePatience));
  std::string home = FindWorkerHome(layout);
  if (home.empty()) {
    ASSIGN_OR_RETURN(home, MakeEmptyHome(layout));
    RETURN_IF_ERROR(ReplaceFile(PointerFile(layout), home + "\n", Sync::kYes));
  }
  if (ProjectOfHome(home) != layout.root)
    RETURN_IF_ERROR(ReplaceFile(home + "/project", layout.root + "\n", Sync::kYes));
  for (const std::string& folder : FoldersIn(layout.old_workers_dir()))
    RETURN_IF_ERROR(MoveIntoHome(folder, home));
  rmdir(layout.old_workers_dir().c_str());
  return home;
}

absl::Status SettleWorkerHome(const Layout& layout) {
  return WorkerFolders(layout).empty() ? absl::OkStatus() : MakeWorkerHome(layout).status();
}

std::vector<std::string> WorkerFolders(const Layout& layout) {
  std::vector<std::string> folders = FoldersIn(FindWorkerHome(layout));
  for (std::string& folder : FoldersIn(layout.old_workers_dir()))
    folders.push_back(std::move(folder));
  return folders;
}

std::vector<std::string> OtherWorkerHomes(const Layout& layout) {
  const std::string own = FindWorkerHome(layout);
  std::set<std::string> parents;
  if (!own.empty()) parents.insert(DirName(own));
  if (!UserStateDir().empty()) parents.insert(RealPath(UserStateDir() + "/projects").value_or(""));
  std::vector<std::string> homes;
  for (const std::string& parent : parents) {
    for (std::string& home : FoldersIn(parent)) {
      if (home != own && !ProjectOfHome(home).empty()) homes.push_back(std::move(home));
    }
  }
  return homes;
}

std::string ProjectOfHome(const std::string& home) { return ReadLine(home + "/project"); }

bool IsAbandoned(const std::string& home) {
  const std::string project = ProjectOfHome(home);
  // After a move, a link at the old path may lead to the new one.
  return RealPath(project).value_or("") != project || ReadLine(PointerFile({project})) != home;
}

std::vector<std::string> FoldersIn(const std::string& path) {
  std::vector<std::string> folders;
  for (const std::string& name : ListDir(path)) {
    std::string folder = absl::StrCat(path, "/", name);
    if (name[0] != '.' && IsDir(folder)) folders.push_back(std::move(folder));
  }
  return folders;
}

}  // namespace platy
