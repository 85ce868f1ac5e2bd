// Process control that needs Linux: /proc, subreapers, pidfd and abstract sockets.
#ifndef PLATY_COMMON_PROCESS_LINUX_H_
#define PLATY_COMMON_PROCESS_LINUX_H_

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"

namespace platy {

// The path of the running binary, or of the one that has replaced it.
std::string OwnProgram();

// When the running binary was written, in nanoseconds.
int64_t OwnBuildTime();

// Has all threads allocate from one heap, so that what one frees another can use. Call it before
// any starts.
void ShareOneHeap();

// From now on, descendants that lose their parent become children of this process. No double
// fork or new session then escapes EndDescendants.
void AdoptOrphans();

std::vector<pid_t> Children();

// Ends and reaps every descendant, apart from the children that `spare` accepts and their own
// descendants: first with SIGTERM, and after `grace` with SIGKILL.
void EndDescendants(absl::Duration grace, const std::function<bool(pid_t)>& spare = nullptr);

// Kills every process that was started with this `NAME=value` in its environment. For the
// descendants of a supervisor that was itself killed.
void KillMarked(const std::string& variable);

// Whether a process that can be seen from here has the file open.
bool IsOpenAnywhere(const std::string& path);

// Becomes readable when the process exits. Not open on kernels before 5.3.
Fd OpenExitFd(pid_t pid);

// A free TCP port that no other Platy process on this machine is given while `claim` is open.
struct ReservedPort {
  int number = 0;
  Fd claim;
};
absl::StatusOr<ReservedPort> ReservePort();

// A name for `path` that fits in a Unix socket address. It is valid while `folder` is open.
struct ShortPath {
  std::string path;
  Fd folder;
};
ShortPath ShortenSocketPath(const std::string& path);
// The same, but the name follows the folder when that is moved.
ShortPath PinSocketPath(const std::string& path);

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_LINUX_H_
