#include "worker-agent/link.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace platy {
namespace {

constexpr absl::Duration kShortestInterval = absl::Milliseconds(100);
constexpr size_t kLogBytesPerBeat = 256 << 10;
// Work goes on for this long past the lease without a coordinator. A restarted one renews the
// lease, and refuses the work if it has given the task to another.
constexpr absl::Duration kExtraPatience = absl::Seconds(60);
// Undelivered work stays in the slot, for the next worker to hand in.
constexpr absl::Duration kPatienceWhenStopping = absl::Seconds(2);
constexpr absl::Duration kHeartbeatTimeout = absl::Seconds(10);

}  // namespace

Link::Link(const std::string& socket, v1::Lease lease, Latch& stop)
    : client_(socket), lease_(std::move(lease)), stop_(stop) {
  if (!lease_.token().empty()) thread_ = std::thread(&Link::Beat, this);
}

absl::Status Link::Persist(absl::FunctionRef<absl::Status()> call) {
  const absl::Time start = absl::Now();
  while (true) {
    absl::Status status = call();
    if (!absl::IsUnavailable(status) || absl::Now() - start > Patience()) return status;
    absl::SleepFor(kShortestInterval);
  }
}

void Link::Log(absl::string_view text) {
  absl::MutexLock lock(&mutex_);
  log_.append(text.data(), text.size());
  if (log_.size() > 2 * kLogBytesPerBeat) {
    dropped_bytes_ += static_cast<int64_t>(log_.size() - kLogBytesPerBeat);
    log_.erase(0, log_.size() - kLogBytesPerBeat);
  }
}

void Link::SetActivity(std::string activity) {
  absl::MutexLock lock(&mutex_);
  activity_ = std::move(activity);
}

void Link::EndHeartbeats() {
  {
    absl::MutexLock lock(&mutex_);
    ending_ = true;
  }
  if (thread_.joinable()) thread_.join();
}

void Link::Beat() {
  v1::HeartbeatRequest request;
  request.set_lease(lease_.token());
  for (bool last = false; !last;) {
    last = Prepare(request);
    if (last && request.log().empty()) return;
    v1::HeartbeatResponse response;
    const absl::Status status =
        Persist([&] { return client_.Call(request, response, kHeartbeatTimeout); });
    if (absl::IsDeadlineExceeded(status)) continue;
    if (!status.ok() || response.stop()) stop_.Raise();
    if (!status.ok()) return;
  }
}

bool Link::Prepare(v1::HeartbeatRequest& request) {
  const absl::Duration longest = absl::Milliseconds(lease_.duration_ms()) / 4;
  const absl::Time due = absl::Now() + longest;
  absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&ending_), std::min(kShortestInterval, longest));
  const auto has_news = [this] { return ending_ || !log_.empty() || !activity_.empty(); };
  mutex_.AwaitWithDeadline(absl::Condition(&has_news), due);
  const int64_t dropped = std::exchange(dropped_bytes_, 0);
  request.set_log(absl::StrCat(
      dropped == 0 ? "" : absl::StrCat("\n[platy: ", dropped, " bytes came too fast to keep]\n"),
      std::exchange(log_, "")));
  request.set_activity(std::exchange(activity_, ""));
  request.set_sequence(request.sequence() + 1);
  return ending_;
}

absl::Duration Link::Patience() const {
  return stop_.raised() || lease_.token().empty()
             ? kPatienceWhenStopping
             : absl::Milliseconds(lease_.duration_ms()) + kExtraPatience;
}

}  // namespace platy
