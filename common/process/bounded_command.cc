#include "common/process/bounded_command.h"

#include <poll.h>

#include <algorithm>
#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/linux.h"

namespace platy {
namespace {

constexpr char kMark[] = "PLATY_COMMAND";
// How often an exit is looked for where the kernel cannot announce it.
constexpr absl::Duration kLongestPoll = absl::Milliseconds(200);
// What a pipe can hold at most, in reads.
constexpr int kMostLastReads = 16;
constexpr absl::Duration kTooShortForIdsToWrap = absl::Milliseconds(500);
constexpr int kMostNewerIds = 50;

struct Stream {
  Pipe pipe;
  std::string& text;
  bool& truncated;

  void Read(const Bounds& bounds) {
    if (ReadSome(pipe.read.get(), text) <= 0) pipe.read.Close();
    if (text.size() <= bounds.max_bytes) return;
    truncated = true;
    if (bounds.keep_end) {
      text.erase(0, text.size() - bounds.max_bytes / 2);
    } else {
      text.resize(bounds.max_bytes);
    }
  }

  void Drain(const Bounds& bounds) {
    for (int i = 0; i < kMostLastReads && pipe.read.is_open(); ++i) {
      pollfd fd = {pipe.read.get(), POLLIN, 0};
      if (poll(&fd, 1, 0) <= 0) return;
      Read(bounds);
    }
  }
};

// The id that the kernel gave out last; 0 if it does not say.
pid_t NewestProcess() {
  const std::string load = ReadFile("/proc/loadavg").value_or("");
  pid_t pid = 0;
  return absl::SimpleAtoi(load.substr(load.rfind(' ') + 1), &pid) ? pid : 0;
}

// What a short-lived program started has the few ids after its own. Looking at those costs far less
// than looking at every process.
bool MayHaveLeftAny(pid_t pid, absl::Duration lifetime, const std::string& variable) {
  pid_t newest = NewestProcess();
  if (lifetime > kTooShortForIdsToWrap) return true;
  for (pid_t seen = pid; seen != newest;) {
    if (newest < seen || newest - pid > kMostNewerIds) return true;
    const std::string env = ReadFile(absl::StrCat("/proc/", ++seen, "/environ")).value_or("");
    if (absl::StrContains(env, variable)) return true;
    if (seen == newest) newest = NewestProcess();
  }
  return false;
}

}  // namespace

absl::StatusOr<BoundedOutput> RunBounded(Command command, const Bounds& bounds) {
  BoundedOutput output;
  Stream out = {{}, output.out, output.out_truncated};
  Stream err = {{}, output.err, output.err_truncated};
  ASSIGN_OR_RETURN(out.pipe, MakePipe());
  ASSIGN_OR_RETURN(err.pipe, MakePipe());
  command.new_session = true;
  const std::string& mark = command.env[kMark] = RandomId();
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn(command, {bounds.input_fd, out.pipe.write.get(), err.pipe.write.get()}));
  out.pipe.write.Close();
  err.pipe.write.Close();

  const Fd exit = OpenExitFd(pid);
  const absl::Time start = absl::Now();
  const absl::Time deadline = start + bounds.timeout;
  while (!HasExited(pid) && !output.cut_short) {
    pollfd fds[] = {{out.pipe.read.get(), POLLIN, 0},
                    {err.pipe.read.get(), POLLIN, 0},
                    {bounds.cancel_fd, POLLIN, 0},
                    {exit.get(), POLLIN, 0}};
    const absl::Duration wait =
        std::clamp(deadline - absl::Now(), absl::ZeroDuration(), kLongestPoll);
    poll(fds, std::size(fds), static_cast<int>(absl::ToInt64Milliseconds(wait)) + 1);
    if (fds[0].revents != 0) out.Read(bounds);
    if (fds[1].revents != 0) err.Read(bounds);
    output.cut_short = fds[3].revents == 0 && (fds[2].revents != 0 || absl::Now() >= deadline);
  }
  kill(-pid, SIGKILL);
  output.exit_status = WaitForExit(pid);
  // Those that left its session are found by the mark in their environment.
  const std::string variable = absl::StrCat(kMark, "=", mark);
  if (MayHaveLeftAny(pid, absl::Now() - start, variable)) KillMarked(variable);
  out.Drain(bounds);
  err.Drain(bounds);
  return output;
}

}  // namespace platy
