#include "worker-agent/orphan_guard.h"

#include <unistd.h>

#include "common/base/status.h"
#include "common/process/linux.h"
#include "common/process/subprocess.h"

namespace platy {
namespace {

void Guard(Pipe& pipe) {
  setsid();
  pipe.write.Close();
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(fd);
  std::string mark;
  while (ReadSome(pipe.read.get(), mark) > 0) continue;
  if (!mark.empty()) KillMarked(mark);
}

}  // namespace

absl::StatusOr<Fd> StartOrphanGuard() {
  ASSIGN_OR_RETURN(Pipe pipe, MakePipe());
  const pid_t parent = fork();
  if (parent == 0) {
    const pid_t guard = fork();
    if (guard == 0) Guard(pipe);
    _exit(guard < 0 ? 1 : 0);
  }
  if (parent < 0 || WaitForExit(parent) != 0) {
    return absl::ResourceExhaustedError("the system refuses to start another process");
  }
  return std::move(pipe.write);
}

}  // namespace platy
