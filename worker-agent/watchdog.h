#ifndef PLATY_WORKER_AGENT_WATCHDOG_H_
#define PLATY_WORKER_AGENT_WATCHDOG_H_

#include <thread>

#include "absl/time/time.h"
#include "common/process/signals.h"

namespace platy {

// For commands that may hang, as a submodule's clone can. While it lives, it ends every descendant
// of this process from a few seconds after a stop or the limit. Those seconds let an ordinary
// checkout finish, which keeps the worktree warm.
class Watchdog {
 public:
  Watchdog(const Latch& stop, absl::Duration limit);
  ~Watchdog() { done_.Raise(); }

  bool has_struck() const { return has_struck_; }

 private:
  void Watch(const Latch& stop, absl::Duration limit);

  Latch done_;
  std::atomic<bool> has_struck_ = false;
  std::jthread thread_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_WATCHDOG_H_
