#include "worker-agent/watchdog.h"

#include <poll.h>

#include <algorithm>
#include <climits>

#include "common/process/linux.h"

namespace platy {
namespace {

constexpr absl::Duration kGrace = absl::Seconds(5);
constexpr absl::Duration kStrikeInterval = absl::Milliseconds(100);

}  // namespace

Watchdog::Watchdog(const Latch& stop, absl::Duration limit)
    : thread_([this, &stop, limit] { Watch(stop, limit); }) {}

void Watchdog::Watch(const Latch& stop, absl::Duration limit) {
  pollfd fds[] = {{stop.fd(), POLLIN, 0}, {done_.fd(), POLLIN, 0}};
  const auto millis =
      static_cast<int>(std::min<int64_t>(absl::ToInt64Milliseconds(limit), INT_MAX));
  while (poll(fds, std::size(fds), millis) < 0) continue;
  for (absl::Duration pause = kGrace; !done_.WaitFor(pause); pause = kStrikeInterval) {
    has_struck_ = true;
    EndDescendants(kStrikeInterval);
  }
}

}  // namespace platy
