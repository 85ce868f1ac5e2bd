#ifndef PLATY_COORDINATOR_PLANNER_BUDGET_H_
#define PLATY_COORDINATOR_PLANNER_BUDGET_H_

#include <chrono>
#include <cstdint>

namespace platy::planner {

// The time and memory that one call may use. Safe to read from any thread.
class Budget {
 public:
  Budget(double seconds, int64_t bytes)
      : deadline_(Clock::now() + std::chrono::microseconds(static_cast<int64_t>(seconds * 1e6))),
        bytes_(bytes) {}

  bool OutOfTime() const { return Clock::now() >= deadline_; }
  double seconds_left() const {
    return std::chrono::duration<double>(deadline_ - Clock::now()).count();
  }
  int64_t bytes() const { return bytes_; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point deadline_;
  int64_t bytes_;
};

// Lets one thread's inner loops watch a budget cheaply. Once it is spent it stays so, and whatever
// was being computed is incomplete.
class Meter {
 public:
  explicit Meter(const Budget& budget) : budget_(budget) {}

  void Allocate(int64_t bytes) { bytes_ += bytes; }
  // Counts one small step. False when the work should stop.
  bool Tick() {
    if (++ticks_ % 1024 == 0 && !spent_) spent_ = bytes_ > budget_.bytes() || budget_.OutOfTime();
    return !spent_;
  }
  bool spent() const { return spent_; }

 private:
  const Budget& budget_;
  int64_t bytes_ = 0;
  uint32_t ticks_ = 0;
  bool spent_ = false;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_BUDGET_H_
