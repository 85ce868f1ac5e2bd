#include "coordinator/service/engine.h"

#include <algorithm>
#include <chrono>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "common/base/text.h"

namespace platy {
namespace {

// The steady clock stands still while the machine sleeps, so closing a laptop expires no lease.
Now ReadClocks() {
  const auto steady = std::chrono::steady_clock::now().time_since_epoch();
  return {absl::ToUnixMillis(absl::Now()),
          std::chrono::duration_cast<std::chrono::milliseconds>(steady).count()};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(Store& store) {
  ASSIGN_OR_RETURN(Loaded loaded, store.Load());
  ASSIGN_OR_RETURN(std::unique_ptr<State> state,
                   State::Restore(RandomId(), std::move(loaded), ReadClocks()));
  return std::unique_ptr<Engine>(new Engine(store, std::move(state)));
}

Engine::Engine(Store& store, std::unique_ptr<State> state)
    : store_(store),
      state_(std::move(state)),
      last_committed_event_(state_->ledger().last_event()) {}

void Engine::Start(std::function<void(Effect)> carry_out, Done on_failure,
                   std::function<void(const v1::Event&)> on_event) {
  on_event_ = std::move(on_event);
  carry_out_ = std::move(carry_out);
  on_failure_ = std::move(on_failure);
  writer_ = std::thread(&Engine::Write, this);
  Post([](State&) { return absl::OkStatus(); });
}

void Engine::Close() {
  {
    absl::MutexLock lock(&mutex_);
    refusal_.Update(absl::UnavailableError("the coordinator is stopping"));
    wake_writer_.Signal();
    committed_.SignalAll();
  }
  if (writer_.joinable()) writer_.join();
}

void Engine::Post(Command command, Done done) {
  absl::ReleasableMutexLock lock(&mutex_);
  absl::Status status = refusal_;
  if (status.ok()) {
    state_->Begin(ReadClocks());
    status = command(*state_);
    state_->Settle();
    const std::optional<int64_t> deadline = state_->NextDeadline();
    const bool changed = state_->ledger().has_changes();
    if (changed || (deadline && (!alarm_ms_ || *deadline < *alarm_ms_))) wake_writer_.Signal();
    if (done && (changed || committing_)) {
      waiting_.emplace_back(std::move(done), std::move(status));
      return;
    }
  }
  lock.Release();
  if (done) done(status);
}

absl::Status Engine::Execute(Command command) {
  absl::Notification finished;
  absl::Status result;
  Post(command, [&](const absl::Status& status) {
    result = status;
    finished.Notify();
  });
  finished.WaitForNotification();
  return result;
}

void Engine::AwaitEvents(int64_t sequence, absl::Duration timeout,
                         absl::FunctionRef<bool()> give_up) {
  const absl::Time deadline = absl::Now() + timeout;
  absl::MutexLock lock(&mutex_);
  while (last_committed_event_ <= sequence && refusal_.ok() && !give_up()) {
    if (committed_.WaitWithDeadline(&mutex_, deadline)) return;
  }
}

void Engine::Wake() {
  absl::MutexLock lock(&mutex_);
  committed_.SignalAll();
}

Engine::Totals Engine::totals() {
  absl::MutexLock lock(&mutex_);
  return totals_;
}

bool Engine::AwaitChanges() {
  while (!state_->ledger().has_changes() && waiting_.empty()) {
    if (!refusal_.ok()) return false;
    alarm_ms_ = state_->NextDeadline();
    wake_writer_.WaitWithTimeout(&mutex_,
                                 alarm_ms_ ? absl::Milliseconds(*alarm_ms_ - ReadClocks().steady_ms)
                                           : absl::InfiniteDuration());
    if (!refusal_.ok()) continue;
    state_->Begin(ReadClocks());
    state_->Settle();
  }
  return true;
}

void Engine::Write() {
  absl::Status failure;
  while (true) {
    Changes changes;
    std::vector<std::pair<Done, absl::Status>> waiting;
    {
      absl::MutexLock lock(&mutex_);
      committing_ = false;
      if (!AwaitChanges()) break;
      changes = state_->ledger().TakeChanges();
      waiting.swap(waiting_);
      committing_ = true;
    }
    const absl::Time start = absl::Now();
    if (failure.ok() && !changes.batch.empty()) {
      failure = InContext("the coordinator cannot save its state", store_.Commit(changes.batch));
    }
    if (!failure.ok()) changes = {};
    {
      absl::MutexLock lock(&mutex_);
      refusal_.Update(failure);
      totals_.commits += changes.batch.empty() ? 0 : 1;
      totals_.commit_time += absl::Now() - start;
      for (const v1::Event& event : changes.batch.events) {
        last_committed_event_ = event.sequence();
        ++totals_.events[event.type()];
      }
      committed_.SignalAll();
    }
    for (Effect& effect : changes.effects) carry_out_(std::move(effect));
    for (const auto& [done, status] : waiting) done(failure.ok() ? status : failure);
    if (on_event_)
      std::for_each(changes.batch.events.begin(), changes.batch.events.end(), on_event_);
  }
  if (!failure.ok()) on_failure_(failure);
}

}  // namespace platy
