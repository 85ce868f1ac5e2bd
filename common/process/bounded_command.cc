#include "common/process/bounded_command.h"

#include <algorithm>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/child.h"
#include "common/process/linux.h"

namespace platy {
namespace {

constexpr char kMark[] = "PLATY_COMMAND";
// How often an exit is looked for where the kernel cannot announce it.
constexpr absl::Duration kLongestPoll = absl::Milliseconds(200);

Child::Sink Cutting(const Bounds& bounds, bool& truncated) {
  return [&](std::string& text) {
    if (text.size() <= bounds.max_bytes) return;
    truncated = true;
    if (bounds.keep_end) {
      text.erase(0, text.size() - bounds.max_bytes / 2);
    } else {
      text.resize(bounds.max_bytes);
    }
  };
}

}  // namespace

absl::StatusOr<BoundedOutput> RunBounded(Command command, const Bounds& bounds) {
  command.new_session = true;
  const std::string& mark = command.env[kMark] = RandomId();
  ASSIGN_OR_RETURN(Child child, Child::Start(command, {.in = bounds.input_fd}));
  BoundedOutput output;
  child.out.sink = Cutting(bounds, output.out_truncated);
  child.err.sink = Cutting(bounds, output.err_truncated);
  const Fd exit = OpenExitFd(child.pid());
  const absl::Time deadline = absl::Now() + bounds.timeout;
  while (!HasExited(child.pid())) {
    output.cut_short = IsReadable(bounds.cancel_fd) || absl::Now() >= deadline;
    if (output.cut_short) break;
    child.Pump(std::min(deadline - absl::Now(), kLongestPoll), {bounds.cancel_fd, exit.get()});
  }
  kill(-child.pid(), SIGKILL);
  output.exit_status = WaitForExit(child.pid());
  // Those that left its session are found by the mark in their environment.
  KillMarked(absl::StrCat(kMark, "=", mark));
  child.Drain();
  output.out = std::move(child.out.pending);
  output.err = std::move(child.err.pending);
  return output;
}

}  // namespace platy
