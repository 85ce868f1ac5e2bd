// Ctrl-C and other requests to stop, delivered to ordinary code.
#ifndef PLATY_COMMON_PROCESS_SIGNALS_H_
#define PLATY_COMMON_PROCESS_SIGNALS_H_

#include <atomic>
#include <functional>
#include <thread>

#include "absl/time/time.h"
#include "common/base/files.h"

namespace platy {

// Holds SIGINT, SIGTERM and SIGHUP back for a SignalWatcher. Call it before any thread starts.
void BlockStopSignals();

// While it lives, calls `on_signal` on a thread of its own for each of those signals.
class SignalWatcher {
 public:
  explicit SignalWatcher(std::function<void()> on_signal);
  ~SignalWatcher();

 private:
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

// A flag that is raised once and can be waited for with poll(). Thread-safe.
class Latch {
 public:
  Latch();

  void Raise();
  bool raised() const { return raised_; }
  // Returns whether it is raised.
  bool WaitFor(absl::Duration timeout) const;
  // Readable once raised.
  int fd() const { return pipe_.read.get(); }

 private:
  Pipe pipe_;
  std::atomic<bool> raised_ = false;
};

// While it lives, calls `on_end` on a thread of its own when stdin ends. That is how a child
// learns that its parent wants it to stop, or has died.
class InputWatcher {
 public:
  explicit InputWatcher(std::function<void()> on_end);
  ~InputWatcher();

 private:
  Latch closing_;
  std::thread thread_;
};

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_SIGNALS_H_
