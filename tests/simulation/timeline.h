// Simulated time and chance. Nothing else orders what happens, so a seed replays a history.
#ifndef PLATY_TESTS_SIMULATION_TIMELINE_H_
#define PLATY_TESTS_SIMULATION_TIMELINE_H_

#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace platy::simulation {

// Ends the seed with this message unless the condition holds.
template <typename... Words>
void Require(bool condition, const Words&... words) {
  if (!condition) throw std::runtime_error(absl::StrCat(words...));
}

// The standard's distributions differ between libraries, so none is used.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int Below(size_t limit) { return static_cast<int>(engine_() % limit); }
  int Between(int least, int most) { return least + Below(most - least + 1); }
  bool OneIn(int odds) { return Below(odds) == 0; }

  template <typename Container>
  auto& Among(Container& container) {
    return *std::next(container.begin(), Below(container.size()));
  }

 private:
  std::mt19937_64 engine_;
};

using Action = std::function<void()>;

class Timeline {
 public:
  int64_t now_ms() const { return now_ms_; }

  // Actions that are due at the same time keep their order.
  void After(int64_t delay_ms, Action action) {
    due_.emplace(now_ms_ + delay_ms, std::move(action));
  }

  // Requires that something is due.
  void Step() {
    auto next = due_.extract(due_.begin());
    now_ms_ = next.key();
    next.mapped()();
  }

 private:
  int64_t now_ms_ = 0;
  std::multimap<int64_t, Action> due_;
};

// A process. It does nothing while it is paused, and what it was about to do dies with it.
class Process {
 public:
  explicit Process(Timeline& timeline) : timeline_(timeline) {}
  Process(const Process&) = delete;

  bool alive() const { return alive_; }
  void Kill() { alive_ = false; }
  void Pause(int64_t millis) { paused_until_ms_ = timeline_.now_ms() + millis; }

  void After(int64_t delay_ms, Action action) {
    if (!alive_) return;
    timeline_.After(delay_ms, [this, action = std::move(action)]() mutable {
      if (const int64_t rest_ms = paused_until_ms_ - timeline_.now_ms(); rest_ms > 0) {
        After(rest_ms, std::move(action));
      } else if (alive_) {
        action();
      }
    });
  }

 private:
  Timeline& timeline_;
  bool alive_ = true;
  int64_t paused_until_ms_ = 0;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_TIMELINE_H_
