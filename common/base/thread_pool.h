#ifndef PLATY_COMMON_BASE_THREAD_POOL_H_
#define PLATY_COMMON_BASE_THREAD_POOL_H_

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"

namespace platy {

// Runs jobs that may block for long. A thread is added whenever none is free, up to a limit;
// beyond it jobs wait their turn, in order. Thread-safe.
class ThreadPool {
 public:
  explicit ThreadPool(size_t max_threads) : max_threads_(max_threads) {}
  ~ThreadPool() { Drain(); }

  void Run(std::function<void()> job);

  // Waits for every job. Later ones are dropped.
  void Drain();

 private:
  void Work();

  const size_t max_threads_;
  absl::Mutex mutex_;
  absl::CondVar wake_;
  std::deque<std::function<void()>> jobs_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);
  size_t idle_ ABSL_GUARDED_BY(mutex_) = 0;
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace platy

#endif  // PLATY_COMMON_BASE_THREAD_POOL_H_
