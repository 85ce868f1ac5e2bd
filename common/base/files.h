// Files, descriptors and locks, with errors that name the path.
#ifndef PLATY_COMMON_BASE_FILES_H_
#define PLATY_COMMON_BASE_FILES_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace platy {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    other.Close();
    return *this;
  }
  ~Fd() { Close(); }

  int get() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }
  void Close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

// `errno` as a status: "cannot <action> <path>: <reason>".
absl::Status FileError(absl::string_view action, absl::string_view path);

absl::StatusOr<Pipe> MakePipe();
absl::StatusOr<Fd> OpenFile(const std::string& path, int flags, mode_t mode = 0666);
absl::Status WriteAll(int fd, absl::string_view bytes);

// When its content, or a folder's list of names, was last written. Nothing if it is missing.
std::optional<absl::Time> ChangeTime(const std::string& path);

// Appends what one read gives, at most 64 kB. Returns its size: 0 at the end, -1 on an error.
ssize_t ReadSome(int fd, std::string& into);

// Refuses anything but a regular file of at most `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes = size_t{1} << 30);

// Writes in place, creating the folders above.
absl::Status WriteFile(const std::string& path, absl::string_view bytes, mode_t mode = 0666);

enum class Sync { kNo, kYes };

// A reader sees the old content or the new, never a part.
absl::Status ReplaceFile(const std::string& path, absl::string_view bytes, Sync sync);

// For a file that a person may be editing too: keeps its mode, follows a link, and is ABORTED if
// the file no longer holds `expected`.
absl::Status ReplaceIfUnchanged(const std::string& path, absl::string_view expected,
                                absl::string_view bytes);

// Whole and synced, or not at all. ALREADY_EXISTS if there is such a file.
absl::Status CreateFile(const std::string& path, absl::string_view bytes);

absl::Status MakeDirs(const std::string& path);

// Removes a file or a whole folder, read-only parts included. A missing one is no error.
absl::Status RemoveTree(const std::string& path);

// Moves a folder into `parent`, under a new name that starts with `name`, and returns that path.
// Its age counts from now. A missing one is no error.
absl::StatusOr<std::string> MoveAside(const std::string& folder, const std::string& parent,
                                      const std::string& name);

// Puts a file's content, or a folder's names, on disk.
absl::Status SyncPath(const std::string& path);

// The names in a folder, sorted; none if it is missing.
std::vector<std::string> ListDir(const std::string& path);

// True for a dangling symbolic link too.
bool Exists(const std::string& path);
bool IsDir(const std::string& path);
// Whether one of the folders on the way from `dir` to the relative `path` is a symbolic link.
bool IsBehindLink(const std::string& dir, const std::string& path);
// Whether `path` is `folder` or lies below it, going by the names alone.
bool IsWithin(absl::string_view path, absl::string_view folder);
std::string DirName(absl::string_view path);
std::string BaseName(absl::string_view path);

// Absolute, with symbolic links resolved.
absl::StatusOr<std::string> RealPath(const std::string& path);

// Takes a lock between processes, which lasts until the descriptor closes or the process dies.
// UNAVAILABLE if another process still holds it after `patience`.
absl::StatusOr<Fd> LockFile(const std::string& path, absl::Duration patience);

// The process that holds the lock. Must not be called by that process: it would release it.
std::optional<pid_t> LockHolder(const std::string& path);

}  // namespace platy

#endif  // PLATY_COMMON_BASE_FILES_H_
