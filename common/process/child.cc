#include "common/process/child.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "common/base/status.h"

namespace platy {
namespace {

// Enough to empty a pipe of the largest size.
constexpr int kMostLastReads = 17;

Fd NonBlocking(Fd fd) {
  if (fd.is_open()) fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  return fd;
}

bool Read(Child::Outlet& outlet) {
  const ssize_t size = ReadSome(outlet.pipe.get(), outlet.pending);
  if (size == 0) outlet.pipe.Close();
  if (size > 0 && outlet.sink) outlet.sink(outlet.pending);
  return size > 0;
}

}  // namespace

bool IsReadable(int fd) {
  pollfd readable = {fd, POLLIN, 0};
  return fd >= 0 && poll(&readable, 1, 0) == 1;
}

absl::StatusOr<Child> Child::Start(const Command& command, const Wiring& wiring) {
  Pipe in, out, err;
  if (!wiring.in) {
    ASSIGN_OR_RETURN(in, MakePipe());
  }
  if (!wiring.out && !wiring.merged) {
    ASSIGN_OR_RETURN(out, MakePipe());
  }
  if (!wiring.err) {
    ASSIGN_OR_RETURN(err, MakePipe());
  }
  Child child;
  ASSIGN_OR_RETURN(child.pid_,
                   Spawn(command, {wiring.in.value_or(in.read.get()),
                                   wiring.out.value_or((wiring.merged ? err : out).write.get()),
                                   wiring.err.value_or(err.write.get())}));
  child.in_ = NonBlocking(std::move(in.write));
  child.out.pipe = NonBlocking(std::move(out.read));
  child.err.pipe = NonBlocking(std::move(err.read));
  return child;
}

bool Child::Pump(absl::Duration longest, const std::vector<int>& wake_fds) {
  if (!takes_input()) input.clear();
  std::vector<pollfd> fds = {{input.empty() ? -1 : in_.get(), POLLOUT, 0},
                             {out.pipe.get(), POLLIN, 0},
                             {err.pipe.get(), POLLIN, 0}};
  for (const int fd : wake_fds) fds.push_back({fd, POLLIN, 0});
  const int64_t millis = absl::ToInt64Milliseconds(absl::Ceil(longest, absl::Milliseconds(1)));
  poll(fds.data(), fds.size(), static_cast<int>(std::clamp<int64_t>(millis, 0, INT_MAX)));
  if (fds[0].revents != 0) Feed();
  const bool has_out = fds[1].revents != 0 && Read(out);
  const bool has_err = fds[2].revents != 0 && Read(err);
  return has_out || has_err;
}

void Child::Drain() {
  for (Outlet* outlet : {&out, &err}) {
    for (int i = 0; i < kMostLastReads && outlet->pipe.is_open() && Read(*outlet); ++i) continue;
  }
}

void Child::Feed() {
  const ssize_t size = write(in_.get(), input.data() + fed_, input.size() - fed_);
  if (size < 0 && errno != EAGAIN && errno != EINTR) in_.Close();
  fed_ += std::max<ssize_t>(size, 0);
  if (takes_input() && fed_ < input.size()) return;
  input.clear();
  fed_ = 0;
}

}  // namespace platy
