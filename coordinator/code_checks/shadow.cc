#include "coordinator/code_checks/shadow.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/git/command.h"
#include "coordinator/code_checks/source_text.h"

namespace platy::code_checks {
namespace {

namespace fs = std::filesystem;

constexpr off_t kMostCopiedBytes = 32 << 20;
constexpr int kMostCopiedIgnoredEntries = 500;
// A file's times advance in steps, so a second write within one step would leave the same stamp.
constexpr absl::Duration kTimestampStep = absl::Milliseconds(20);

// All zero if there is nothing at the path.
struct stat Inspect(const std::string& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) info = {};
  return info;
}

// Some tools tag a Python environment too, but nothing would make that anew.
bool IsCache(const std::string& folder) {
  return S_ISDIR(Inspect(folder).st_mode) && Exists(folder + "/CACHEDIR.TAG") &&
         !Exists(folder + "/pyvenv.cfg");
}

bool IsLarge(const std::string& folder) {
  int entries = 0;
  off_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    bytes += Inspect(entry->path()).st_size;
    if (++entries > kMostCopiedIgnoredEntries || bytes > kMostCopiedBytes) return true;
  }
  return false;
}

std::string ReadLink(const std::string& path) {
  std::error_code error;
  return fs::read_symlink(path, error);
}

// A new file, so that nothing is written through a link.
absl::Status Overwrite(const std::string& path, absl::string_view bytes, mode_t mode) {
  RETURN_IF_ERROR(RemoveTree(path));
  return WriteFile(path, bytes, (mode & 0777) | S_IRUSR | S_IWUSR);
}

}  // namespace

Shadow::Shadow(std::string source, std::string dir)
    : source_(std::move(source)),
      dir_(std::move(dir)),
      source_watch_(source_),
      copy_watch_(dir_),
      mentions_(source_) {}

absl::Status Shadow::Sync() {
  std::optional<std::set<std::string>> changed = source_watch_.TakeChanges();
  std::optional<std::set<std::string>> disturbed = copy_watch_.TakeChanges();
  if (std::exchange(in_step_, false) && changed && disturbed) {
    changed->merge(*disturbed);
    RETURN_IF_ERROR(Refresh(*changed));
  } else {
    source_watch_.Restart();
    linked_folders_.clear();
    ListIgnoredFolders();
    RETURN_IF_ERROR(MakeDirs(dir_));
    copy_watch_.Restart();
    RETURN_IF_ERROR(MirrorFolder(""));
  }
  copy_watch_.DropChanges();
  in_step_ = true;
  return absl::OkStatus();
}

bool Shadow::IsBehindLink(const std::string& path) const { return platy::IsBehindLink(dir_, path); }

absl::Status Shadow::Put(const std::string& path, const std::optional<std::string>& content) {
  if (IsBehindLink(path)) return absl::FailedPreconditionError("a folder above the file is a link");
  const std::string copy = JoinPath(dir_, path);
  const struct stat info = Inspect(copy);
  if (!content) return info.st_mode == 0 ? absl::OkStatus() : RemoveTree(copy);
  return Overwrite(copy, *content, S_ISREG(info.st_mode) ? info.st_mode : 0644);
}

absl::Status Shadow::Refresh(const std::set<std::string>& changed) {
  std::set<std::string> paths = changed;
  const auto may_change_ignored = [&](const std::string& path) {
    if (path == ".git" || path == ".platy" || !IgnoredFolderOf(path).empty()) return false;
    return BaseName(path) == ".gitignore" || S_ISDIR(Inspect(JoinPath(source_, path)).st_mode);
  };
  if (absl::c_any_of(changed, may_change_ignored)) {
    const std::set<std::string> before = ignored_folders_;
    ListIgnoredFolders();
    absl::c_set_symmetric_difference(before, ignored_folders_, std::inserter(paths, paths.end()));
  }
  for (const std::string& path : changed) {
    // The folder may have outgrown its copy. It comes before its entries in the set.
    const std::string folder = IgnoredFolderOf(path);
    if (!folder.empty() && (path == folder || linked_folders_.count(folder) == 0))
      paths.insert(folder);
  }
  for (const std::string& path : paths) {
    const bool has_folder = S_ISDIR(Inspect(DirName(JoinPath(dir_, path))).st_mode);
    if (has_folder && !IsBehindLink(path)) RETURN_IF_ERROR(Mirror(path, /*suspect=*/true));
  }
  return absl::OkStatus();
}

absl::Status Shadow::Mirror(const std::string& path, bool suspect) {
  const std::string original = JoinPath(source_, path);
  const std::string copy = JoinPath(dir_, path);
  const std::string name = BaseName(path);
  const struct stat info = Inspect(original);
  const std::string ignored_folder = IgnoredFolderOf(path);
  if (name == ".git" || name == ".platy") return RemoveTree(copy);
  if (!S_ISDIR(info.st_mode) && ignored_folder.empty()) mentions_.Touch(path);
  if (S_ISREG(info.st_mode)) {
    return info.st_size > kMostCopiedBytes ? Link(path, original) : MirrorFile(path, info, suspect);
  }
  if (S_ISLNK(info.st_mode)) return Link(path, RetargetLink(path));
  if (!S_ISDIR(info.st_mode) || IsCache(original)) {
    return IsCache(copy) ? absl::OkStatus() : RemoveTree(copy);
  }
  linked_folders_.erase(path);
  if (ignored_folder == path && IsLarge(original)) {
    linked_folders_.insert(path);
    return Link(path, original);
  }
  if (!S_ISDIR(Inspect(copy).st_mode)) {
    RETURN_IF_ERROR(RemoveTree(copy));
    RETURN_IF_ERROR(MakeDirs(copy));
  }
  return MirrorFolder(path);
}

absl::Status Shadow::MirrorFolder(const std::string& path) {
  source_watch_.Add(path);
  std::vector<std::string> names;
  absl::c_set_union(ListDir(JoinPath(source_, path)), ListDir(JoinPath(dir_, path)),
                    std::back_inserter(names));
  for (const std::string& name : names)
    RETURN_IF_ERROR(Mirror(JoinPath(path, name), /*suspect=*/false));
  copy_watch_.Add(path);
  return absl::OkStatus();
}

// A first copy is stamped with its original's change time, which spares reading both after a
// restart. A later one is not: checkers that cache by time must see it as new.
absl::Status Shadow::MirrorFile(const std::string& path, const struct stat& original,
                                bool suspect) {
  const std::string copy = JoinPath(dir_, path);
  const struct stat info = Inspect(copy);
  const absl::Time stamp = absl::TimeFromTimespec(original.st_ctim);
  const bool alike = S_ISREG(info.st_mode) && info.st_size == original.st_size &&
                     (info.st_mode & S_IXUSR) == (original.st_mode & S_IXUSR);
  if (alike && !suspect && absl::TimeFromTimespec(info.st_mtim) == stamp) return absl::OkStatus();
  const absl::StatusOr<std::string> bytes = ReadFile(JoinPath(source_, path), kMostCopiedBytes);
  // It has just gone, or no checker could read it either.
  if (!bytes.ok()) return RemoveTree(copy);
  if (alike && ReadFile(copy) == bytes) return absl::OkStatus();
  RETURN_IF_ERROR(Overwrite(copy, *bytes, original.st_mode));
  if (info.st_mode == 0 && !suspect && absl::Now() - stamp > kTimestampStep) {
    const timespec times[] = {original.st_ctim, original.st_ctim};
    utimensat(AT_FDCWD, copy.c_str(), times, 0);
  }
  return absl::OkStatus();
}

absl::Status Shadow::Link(const std::string& path, const std::string& target) {
  const std::string copy = JoinPath(dir_, path);
  if (ReadLink(copy) == target) return absl::OkStatus();
  RETURN_IF_ERROR(RemoveTree(copy));
  return symlink(target.c_str(), copy.c_str()) == 0 ? absl::OkStatus() : FileError("link", copy);
}

// A link within the source leads into the copy, and any other to where it led.
std::string Shadow::RetargetLink(const std::string& path) const {
  const std::string link = JoinPath(source_, path);
  std::string target = AbsolutePath(DirName(link), ReadLink(link));
  // The source may go by another name too.
  if (!Inside(source_, target)) target = RealPath(link).value_or(target);
  if (target == source_) return dir_;
  const std::optional<std::string> inside = Inside(source_, target);
  return inside ? JoinPath(dir_, *inside) : target;
}

void Shadow::ListIgnoredFolders() {
  ignored_folders_.clear();
  // Outside a repository nothing is ignored but this.
  const std::vector<std::string> entries =
      git::Git(source_)
          .List({"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory",
                 "--exclude=node_modules/"})
          .value_or(std::vector<std::string>{"node_modules/"});
  for (absl::string_view entry : entries) {
    if (absl::ConsumeSuffix(&entry, "/")) ignored_folders_.emplace(entry);
  }
}

std::string Shadow::IgnoredFolderOf(const std::string& path) const {
  for (size_t slash = 0; slash != std::string::npos;) {
    slash = path.find('/', slash + 1);
    if (std::string above = path.substr(0, slash); ignored_folders_.count(above) != 0) return above;
  }
  return "";
}

}  // namespace platy::code_checks
