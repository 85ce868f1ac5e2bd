#include "worker-agent/link.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace platy {
namespace {

constexpr absl::Duration kShortestInterval = absl::Milliseconds(100);
constexpr absl::Duration kLongestRetryPause = absl::Seconds(1);
constexpr absl::Duration kListeningInterval = absl::Milliseconds(400);
constexpr size_t kLogBytesPerBeat = 256 << 10;
// Work goes on for this long past the lease without a coordinator. A restarted one renews the
// lease, and refuses the work if it has given the task to another.
constexpr absl::Duration kExtraPatience = absl::Seconds(60);
// Undelivered work stays in the slot, for the next worker to hand in.
constexpr absl::Duration kPatienceWhenStopping = absl::Seconds(2);
constexpr absl::Duration kHeartbeatTimeout = absl::Seconds(10);

}  // namespace

Link::Link(rpc::Client client, v1::Lease lease, Latch& stop)
    : client_(std::move(client)), lease_(std::move(lease)), stop_(stop) {
  if (!lease_.token().empty()) thread_ = std::thread(&Link::Beat, this);
}

absl::Status Link::Persist(absl::FunctionRef<absl::Status()> call) {
  const absl::Time start = absl::Now();
  // A new coordinator gives the lease one fresh period, which must not be slept through.
  const absl::Duration longest = std::clamp(absl::Milliseconds(lease_.duration_ms()) / 8,
                                            kShortestInterval, kLongestRetryPause);
  for (absl::Duration pause = kShortestInterval; true; pause = std::min(pause * 1.5, longest)) {
    absl::Status status = call();
    if (!absl::IsUnavailable(status) || absl::Now() - start > Patience()) return status;
    absl::SleepFor(pause);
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

void Link::Listen(int known) {
  absl::MutexLock lock(&mutex_);
  standing_.set_guidance_received(known);
  messages_.Clear();
}

void Link::StopListening() {
  absl::MutexLock lock(&mutex_);
  standing_.clear_guidance_received();
  standing_.clear_requests();
}

v1::HeartbeatResponse Link::TakeMessages() {
  absl::MutexLock lock(&mutex_);
  return std::exchange(messages_, {});
}

void Link::Report(const v1::Usage& usage, std::vector<v1::ToolRequest> requests,
                  int guidance_passed) {
  absl::MutexLock lock(&mutex_);
  if (usage.ByteSizeLong() > 0) *standing_.mutable_usage() = usage;
  standing_.set_guidance_passed(guidance_passed);
  standing_.clear_requests();
  for (v1::ToolRequest& request : requests) {
    // The coordinator forgets an answered request, and would take it for a new one.
    if (answered_.count(request.id()) == 0) *standing_.add_requests() = std::move(request);
  }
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
  for (bool last = false; !last;) {
    last = Prepare(request);
    if (last && request.log().empty()) return;
    v1::HeartbeatResponse response;
    const absl::Status status =
        Persist([&] { return client_.Call(request, response, kHeartbeatTimeout); });
    if (absl::IsDeadlineExceeded(status)) continue;
    if (!status.ok() || response.stop()) stop_.Raise();
    if (!status.ok()) return;
    Receive(request, response);
  }
}

bool Link::Prepare(v1::HeartbeatRequest& request) {
  const absl::Duration longest = absl::Milliseconds(lease_.duration_ms()) / 4;
  const absl::Time due = absl::Now() + longest;
  absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&ending_), std::min(kShortestInterval, longest));
  const auto has_news = [this] { return ending_ || !log_.empty() || !activity_.empty(); };
  const auto is_wanted = [&] { return has_news() || standing_.has_guidance_received(); };
  mutex_.AwaitWithDeadline(absl::Condition(&is_wanted), due);
  mutex_.AwaitWithDeadline(absl::Condition(&has_news),
                           std::min(due, absl::Now() + kListeningInterval));
  const int64_t sequence = request.sequence() + 1;
  request = standing_;
  request.set_lease(lease_.token());
  const int64_t dropped = std::exchange(dropped_bytes_, 0);
  request.set_log(absl::StrCat(
      dropped == 0 ? "" : absl::StrCat("\n[platy: ", dropped, " bytes came too fast to keep]\n"),
      std::exchange(log_, "")));
  request.set_activity(std::exchange(activity_, ""));
  request.set_sequence(sequence);
  return ending_;
}

void Link::Receive(const v1::HeartbeatRequest& request, const v1::HeartbeatResponse& response) {
  absl::MutexLock lock(&mutex_);
  if (standing_.has_guidance_received() &&
      standing_.guidance_received() == request.guidance_received()) {
    messages_.mutable_guidance()->MergeFrom(response.guidance());
    standing_.set_guidance_received(request.guidance_received() + response.guidance_size());
  }
  for (const v1::ToolAnswer& answer : response.answers()) {
    if (answered_.insert(answer.id()).second) *messages_.add_answers() = answer;
  }
}

absl::Duration Link::Patience() const {
  return stop_.raised() || lease_.token().empty()
             ? kPatienceWhenStopping
             : absl::Milliseconds(lease_.duration_ms()) + kExtraPatience;
}

}  // namespace platy
