#include "common/process/signals.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

namespace platy {
namespace {

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Under nohup, a closed terminal is no reason to stop.
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

void BlockStopSignals() {
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

SignalWatcher::SignalWatcher(std::function<void()> on_signal)
    : thread_([this, on_signal = std::move(on_signal)] {
        const sigset_t signals = StopSignals();
        for (int number = 0; sigwait(&signals, &number) == 0 && !closing_;) on_signal();
      }) {}

SignalWatcher::~SignalWatcher() {
  closing_ = true;
  pthread_kill(thread_.native_handle(), SIGINT);
  thread_.join();
}

Latch::Latch() : pipe_(MakePipe().value()) {}

void Latch::Raise() {
  if (!raised_.exchange(true)) WriteAll(pipe_.write.get(), "!").IgnoreError();
}

bool Latch::WaitFor(absl::Duration timeout) const {
  pollfd readable = {fd(), POLLIN, 0};
  poll(&readable, 1,
       static_cast<int>(std::clamp<int64_t>(absl::ToInt64Milliseconds(timeout), 0, INT_MAX)));
  return raised_;
}

InputWatcher::InputWatcher(std::function<void()> on_end)
    : thread_([this, on_end = std::move(on_end)] {
        while (!closing_.raised()) {
          pollfd fds[] = {{STDIN_FILENO, POLLIN, 0}, {closing_.fd(), POLLIN, 0}};
          std::string ignored;
          if (poll(fds, 2, -1) > 0 && fds[0].revents != 0 && ReadSome(STDIN_FILENO, ignored) <= 0) {
            return on_end();
          }
        }
      }) {}

InputWatcher::~InputWatcher() {
  closing_.Raise();
  thread_.join();
}

}  // namespace platy
