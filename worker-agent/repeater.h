#ifndef PLATY_WORKER_AGENT_REPEATER_H_
#define PLATY_WORKER_AGENT_REPEATER_H_

#include <functional>
#include <thread>

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace platy {

struct Chore {
  // Zero: never.
  absl::Duration interval;
  std::function<void()> run;
};

// While it lives, does the chore after each interval, on a thread of its own. Its end waits for a
// round that is under way.
class Repeater {
 public:
  explicit Repeater(const Chore& chore) {
    if (chore.interval == absl::ZeroDuration()) return;
    thread_ = std::thread([this, chore] {
      while (!ending_.WaitForNotificationWithTimeout(chore.interval)) chore.run();
    });
  }

  ~Repeater() {
    ending_.Notify();
    if (thread_.joinable()) thread_.join();
  }

 private:
  absl::Notification ending_;
  std::thread thread_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_REPEATER_H_
