#include "coordinator/engine/engine.h"

#include <algorithm>
#include <chrono>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "common/base/text.h"
#include "common/rpc/handlers.h"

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
      sequencer_(std::move(state)),
      last_committed_event_(sequencer_.state().ledger.last_event()) {}

void Engine::Start(std::function<void(Effect)> carry_out, Done on_failure,
                   std::function<void(const v1::Event&)> on_event) {
  on_event_ = std::move(on_event);
  carry_out_ = std::move(carry_out);
  on_failure_ = std::move(on_failure);
  writer_ = std::thread(&Engine::Write, this);
  Post([](Rules&) {});
}

void Engine::Close() {
  {
    absl::MutexLock lock(&mutex_);
    sequencer_.Refuse(absl::UnavailableError("the coordinator is stopping"));
    wake_writer_.Signal();
    committed_.SignalAll();
  }
  if (writer_.joinable()) writer_.join();
}

void Engine::Submit(Sequencer::Command command, Done done) {
  absl::ReleasableMutexLock lock(&mutex_);
  const std::optional<absl::Status> answer = sequencer_.Run(ReadClocks(), command, done);
  const std::optional<int64_t> deadline = sequencer_.state().NextDeadline();
  if (!answer || (deadline && (!alarm_ms_ || *deadline < *alarm_ms_))) wake_writer_.Signal();
  lock.Release();
  if (answer && done) done(*answer);
}

absl::Status Engine::Execute(Sequencer::Command command) {
  absl::Notification finished;
  absl::Status result;
  Submit(command, [&](const absl::Status& status) {
    result = status;
    finished.Notify();
  });
  finished.WaitForNotification();
  return result;
}

absl::StatusOr<bool> Engine::Recall(const std::string& request_id,
                                    google::protobuf::Message& response) {
  return Read([&](const State& state) { return state.receipts.Recall(request_id, response); });
}

absl::StatusOr<bool> Engine::Await(absl::FunctionRef<absl::StatusOr<bool>()> holds,
                                   const Patience& patience) {
  const absl::Time deadline = absl::Now() + patience.limit;
  if (patience.call != nullptr) {
    patience.call->OnClosed([this] {
      absl::MutexLock lock(&mutex_);
      committed_.SignalAll();
    });
  }
  const auto is_given_up = [&] { return patience.call != nullptr && patience.call->closed(); };
  absl::ReleasableMutexLock first(&mutex_);
  int64_t seen = last_committed_event_;
  first.Release();
  while (true) {
    if (absl::StatusOr<bool> answer = holds(); !answer.ok() || *answer) return answer;
    const absl::Time looked = absl::Now();
    if (looked >= deadline) return false;
    absl::MutexLock lock(&mutex_);
    for (bool is_due = false; !is_due;) {
      RETURN_IF_ERROR(sequencer_.refusal());
      if (is_given_up()) return false;
      const bool has_news = last_committed_event_ > seen;
      const absl::Time next = std::min(
          deadline, looked + (has_news ? patience.shortest_pause : patience.longest_pause));
      is_due = absl::Now() >= next;
      if (!is_due) committed_.WaitWithDeadline(&mutex_, next);
    }
    seen = last_committed_event_;
  }
}

Engine::Totals Engine::totals() {
  absl::MutexLock lock(&mutex_);
  return totals_;
}

std::optional<Batch> Engine::AwaitBatch() {
  absl::MutexLock lock(&mutex_);
  while (true) {
    std::optional<Batch> batch = sequencer_.NextBatch();
    if (batch || !sequencer_.refusal().ok()) return batch;
    alarm_ms_ = sequencer_.state().NextDeadline();
    wake_writer_.WaitWithTimeout(&mutex_,
                                 alarm_ms_ ? absl::Milliseconds(*alarm_ms_ - ReadClocks().steady_ms)
                                           : absl::InfiniteDuration());
    sequencer_.Tick(ReadClocks());
  }
}

void Engine::Write() {
  absl::Status failure;
  while (std::optional<Batch> batch = AwaitBatch()) {
    const absl::Time start = absl::Now();
    if (!batch->empty()) {
      failure = InContext("the coordinator cannot save its state", store_.Commit(*batch));
    }
    if (!failure.ok()) batch.emplace();
    Sequencer::Released released;
    {
      absl::MutexLock lock(&mutex_);
      released = sequencer_.Committed(failure);
      totals_.commits += batch->empty() ? 0 : 1;
      totals_.commit_time += absl::Now() - start;
      for (const v1::Event& event : batch->events) {
        last_committed_event_ = event.sequence();
        ++totals_.events[event.type()];
      }
      committed_.SignalAll();
    }
    for (Effect& effect : released.effects) carry_out_(std::move(effect));
    for (const auto& [done, status] : released.answers) done(status);
    if (on_event_) std::for_each(batch->events.begin(), batch->events.end(), on_event_);
  }
  if (!failure.ok()) on_failure_(failure);
}

}  // namespace platy
