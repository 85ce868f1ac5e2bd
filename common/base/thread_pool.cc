#include "common/base/thread_pool.h"

#include <utility>

namespace platy {

void ThreadPool::Run(std::function<void()> job) {
  absl::MutexLock lock(&mutex_);
  if (draining_) return;
  jobs_.push_back(std::move(job));
  if (jobs_.size() > idle_ && threads_.size() < max_threads_) {
    threads_.emplace_back(&ThreadPool::Work, this);
  }
  wake_.Signal();
}

void ThreadPool::Drain() {
  std::vector<std::thread> threads;
  {
    absl::MutexLock lock(&mutex_);
    draining_ = true;
    threads.swap(threads_);
    wake_.SignalAll();
  }
  for (std::thread& thread : threads) thread.join();
}

void ThreadPool::Work() {
  while (true) {
    std::function<void()> job;
    {
      absl::MutexLock lock(&mutex_);
      ++idle_;
      while (jobs_.empty() && !draining_) wake_.Wait(&mutex_);
      --idle_;
      if (jobs_.empty()) return;
      job = std::move(jobs_.front());
      jobs_.pop_front();
    }
    job();
  }
}

}  // namespace platy
