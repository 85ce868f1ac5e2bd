#include "common/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/linux_files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {
namespace {

namespace fs = std::filesystem;

// Writes a hidden file beside `path` and returns its name.
absl::StatusOr<std::string> WriteBeside(const std::string& path, absl::string_view bytes, Sync sync,
                                        mode_t mode = 0666) {
  RETURN_IF_ERROR(MakeDirs(DirName(path)));
  const std::string temporary = absl::StrCat(DirName(path), "/.platy-", RandomId(), ".tmp");
  ASSIGN_OR_RETURN(const Fd file, OpenFile(temporary, O_WRONLY | O_CREAT | O_EXCL, mode));
  if (!WriteAll(file.get(), bytes).ok() || (sync == Sync::kYes && fdatasync(file.get()) != 0)) {
    absl::Status error = FileError("write", path);
    unlink(temporary.c_str());
    return error;
  }
  return temporary;
}

void MakeWritable(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(folder, ignored))) return;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const std::string& name : ListDir(folder)) MakeWritable(folder / name);
}

}  // namespace

void Fd::Close() {
  if (fd_ >= 0) close(std::exchange(fd_, -1));
}

absl::Status FileError(absl::string_view action, absl::string_view path) {
  const int error = errno;
  const absl::StatusCode code = error == ENOENT   ? absl::StatusCode::kNotFound
                                : error == EEXIST ? absl::StatusCode::kAlreadyExists
                                                  : absl::StatusCode::kInternal;
  return {code, absl::StrCat("cannot ", action, " ", CleanUtf8(path), ": ", std::strerror(error))};
}

absl::StatusOr<Pipe> MakePipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return FileError("make", "a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

absl::StatusOr<Fd> OpenFile(const std::string& path, int flags, mode_t mode) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file.is_open()) return FileError("open", path);
  return file;
}

absl::Status WriteAll(int fd, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return FileError("write", "the output");
    if (written > 0) bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

std::optional<absl::Time> ChangeTime(const std::string& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) return std::nullopt;
  return absl::TimeFromTimespec(info.st_mtim);
}

ssize_t ReadSome(int fd, std::string& into) {
  char buffer[1 << 16];
  ssize_t size = 0;
  do {
    size = read(fd, buffer, sizeof buffer);
  } while (size < 0 && errno == EINTR);
  if (size > 0) into.append(buffer, size);
  return size;
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  // O_NONBLOCK: opening a named pipe must not hang.
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY | O_NONBLOCK));
  struct stat info {};
  if (fstat(file.get(), &info) != 0) return FileError("read", path);
  if (!S_ISREG(info.st_mode)) {
    return absl::InvalidArgumentError(absl::StrCat(CleanUtf8(path), " is not a regular file"));
  }
  std::string bytes;
  while (std::max<size_t>(bytes.size(), info.st_size) <= max_bytes) {
    const ssize_t size = ReadSome(file.get(), bytes);
    if (size < 0) return FileError("read", path);
    if (size == 0) return bytes;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(CleanUtf8(path), " is larger than the limit of ", max_bytes >> 10, " kB"));
}

absl::Status WriteFile(const std::string& path, absl::string_view bytes, mode_t mode) {
  RETURN_IF_ERROR(MakeDirs(DirName(path)));
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  return WriteAll(file.get(), bytes).ok() ? absl::OkStatus() : FileError("write", path);
}

absl::Status ReplaceFile(const std::string& path, absl::string_view bytes, Sync sync) {
  ASSIGN_OR_RETURN(const std::string temporary, WriteBeside(path, bytes, sync));
  if (rename(temporary.c_str(), path.c_str()) != 0) {
    absl::Status error = FileError("replace", path);
    unlink(temporary.c_str());
    return error;
  }
  return sync == Sync::kYes ? SyncPath(DirName(path)) : absl::OkStatus();
}

absl::Status ReplaceIfUnchanged(const std::string& path, absl::string_view expected,
                                absl::string_view bytes) {
  ASSIGN_OR_RETURN(const std::string real, RealPath(path));
  ASSIGN_OR_RETURN(const std::string other, WriteBeside(real, bytes, Sync::kYes, 0600));
  const absl::Cleanup remove = [&] { unlink(other.c_str()); };
  if (struct stat info{}; stat(real.c_str(), &info) == 0) chmod(other.c_str(), info.st_mode);
  const auto holds = [](const std::string& file, absl::string_view content) {
    const absl::StatusOr<std::string> read = ReadFile(file);
    return read.ok() && *read == content;
  };
  absl::Status changed = absl::AbortedError(CleanUtf8(path) + " is being changed by someone else");

  const WriterGuard guard(real);
  if (!holds(real, expected)) return changed;
  // An editor may save at any moment, so the old file is looked at again once it is out of reach.
  if (!SwapFiles(other, real)) {
    if ((errno != EINVAL && errno != ENOSYS) || rename(other.c_str(), real.c_str()) != 0) {
      return FileError("replace", path);
    }
    return SyncPath(DirName(real));
  }
  absl::Status synced = SyncPath(DirName(real));
  if (!guard.SawWriter() && holds(other, expected)) return synced;
  if (SwapFiles(other, real) && holds(other, bytes)) return changed;
  const std::string kept = absl::StrCat(real, ".conflict-", RandomId());
  if (link(other.c_str(), kept.c_str()) != 0) return FileError("keep", kept);
  return absl::FailedPreconditionError(absl::StrCat(
      CleanUtf8(path), " was saved twice at once; the other version is ", CleanUtf8(kept)));
}

absl::Status CreateFile(const std::string& path, absl::string_view bytes) {
  ASSIGN_OR_RETURN(const std::string temporary, WriteBeside(path, bytes, Sync::kYes));
  const absl::Cleanup remove = [&] { unlink(temporary.c_str()); };
  if (link(temporary.c_str(), path.c_str()) != 0) return FileError("create", path);
  return SyncPath(DirName(path));
}

absl::Status MakeDirs(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  errno = error.value();
  return error ? FileError("create the folder", path) : absl::OkStatus();
}

absl::Status RemoveTree(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) {
    MakeWritable(path);
    fs::remove_all(path, error);
  }
  errno = error.value();
  return error ? FileError("remove", path) : absl::OkStatus();
}

absl::StatusOr<std::string> MoveAside(const std::string& folder, const std::string& parent,
                                      const std::string& name) {
  const std::string aside = absl::StrCat(parent, "/", name, "-", RandomId());
  RETURN_IF_ERROR(MakeDirs(parent));
  if (rename(folder.c_str(), aside.c_str()) != 0 && errno != ENOENT)
    return FileError("move", folder);
  utimensat(AT_FDCWD, aside.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  return aside;
}

absl::Status SyncPath(const std::string& path) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  return fsync(file.get()) == 0 ? absl::OkStatus() : FileError("sync", path);
}

std::vector<std::string> ListDir(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

bool Exists(const std::string& path) {
  struct stat info {};
  return lstat(path.c_str(), &info) == 0;
}

bool IsDir(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

bool IsBehindLink(const std::string& dir, const std::string& path) {
  for (std::string above = DirName(path); above != "."; above = DirName(above)) {
    if (std::error_code error; fs::is_symlink(dir + "/" + above, error)) return true;
  }
  return false;
}

bool IsWithin(absl::string_view path, absl::string_view folder) {
  return absl::ConsumePrefix(&path, absl::StripSuffix(folder, "/")) &&
         (path.empty() || path[0] == '/');
}

std::string DirName(absl::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == absl::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string BaseName(absl::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

absl::StatusOr<std::string> RealPath(const std::string& path) {
  std::error_code error;
  std::string real = fs::canonical(path, error);
  errno = error.value();
  if (error) return FileError("find", path);
  return real;
}

absl::StatusOr<Fd> LockFile(const std::string& path, absl::Duration patience) {
  ASSIGN_OR_RETURN(Fd file, OpenFile(path, O_RDWR | O_CREAT));
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  const int command = patience == absl::InfiniteDuration() ? F_SETLKW : F_SETLK;
  const absl::Time deadline = absl::Now() + patience;
  while (fcntl(file.get(), command, &lock) != 0) {
    if (errno != EACCES && errno != EAGAIN && errno != EINTR) return FileError("lock", path);
    if (absl::Now() >= deadline) {
      return absl::UnavailableError(absl::StrCat("another process holds ", CleanUtf8(path)));
    }
    absl::SleepFor(absl::Milliseconds(5));
  }
  return file;
}

std::optional<pid_t> LockHolder(const std::string& path) {
  const absl::StatusOr<Fd> file = OpenFile(path, O_RDONLY);
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (!file.ok() || fcntl(file->get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) {
    return std::nullopt;
  }
  return lock.l_pid;
}

}  // namespace platy
