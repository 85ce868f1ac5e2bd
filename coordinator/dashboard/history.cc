#include "coordinator/dashboard/history.h"

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "coordinator/rules/scheduling/task_graph.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"

namespace platy::dashboard {
namespace {

constexpr int kMostAttemptsOfItem = 1000;

// What an event says of its task's verification. Unspecified if nothing.
v1::SpanEnd VerdictIn(const v1::Event& event) {
  static const auto* const kVerdicts = new std::map<std::string, v1::SpanEnd>{
      {"task_landed", v1::SPAN_END_PASSED},          {"review_started", v1::SPAN_END_PASSED},
      {"task_retrying", v1::SPAN_END_FAILED},        {"task_failed", v1::SPAN_END_FAILED},
      {"candidate_outdated", v1::SPAN_END_STOPPED},  {"task_outdated", v1::SPAN_END_STOPPED},
      {"task_cancelled", v1::SPAN_END_STOPPED},      {"task_requeued", v1::SPAN_END_STOPPED},
      {"task_parked", v1::SPAN_END_STOPPED},         {"pull_request_opened", v1::SPAN_END_PASSED},
      {"pull_request_updated", v1::SPAN_END_PASSED},
  };
  if (event.type() == "landing_blocked") {
    return absl::StartsWith(event.summary(), "waits for a review") ? v1::SPAN_END_PASSED
                                                                   : v1::SPAN_END_STOPPED;
  }
  const auto found = kVerdicts->find(event.type());
  return found == kVerdicts->end() ? v1::SPAN_END_UNSPECIFIED : found->second;
}

v1::SpanEnd EndOf(const v1::Attempt& attempt, bool sent_back) {
  if (!attempt.has_ended_at()) return v1::SPAN_END_UNSPECIFIED;
  if (attempt.has_failure()) {
    const v1::FailureKind kind = attempt.failure().kind();
    return kind == v1::FAILURE_KIND_INTERRUPTED || kind == v1::FAILURE_KIND_RATE_LIMIT ||
                   kind == v1::FAILURE_KIND_BUDGET
               ? v1::SPAN_END_STOPPED
               : v1::SPAN_END_FAILED;
  }
  const v1::Ending ending = attempt.ending();
  if (sent_back || ending == v1::ENDING_GAVE_UP || ending == v1::ENDING_REVISE)
    return v1::SPAN_END_FAILED;
  const bool is_open = attempt.reviewed_commit().empty() ? ending == v1::ENDING_QUESTION
                                                         : ending != v1::ENDING_APPROVE;
  return is_open ? v1::SPAN_END_STOPPED : v1::SPAN_END_PASSED;
}

// The leases of the item's attempts whose work the merge queue sent back.
absl::StatusOr<std::set<std::string>> SentBack(Store& store, const std::string& item_id) {
  ASSIGN_OR_RETURN(const std::vector<std::string> values,
                   store.History(RowKind::kLanding, item_id, kMostAttemptsOfItem));
  std::set<std::string> leases;
  for (const std::string& value : values) {
    v1::Landing landing;
    if (landing.ParseFromString(value) && landing.state() == v1::LANDING_STATE_SENT_BACK)
      leases.insert(landing.id());
  }
  return leases;
}

std::string WorkerIdIn(const v1::Event& event) {
  google::protobuf::Struct payload;
  if (!google::protobuf::util::JsonStringToMessage(event.payload(), &payload).ok()) return "";
  return (*payload.mutable_fields())["worker_id"].string_value();
}

}  // namespace

absl::Status History::SkipTo(int64_t time_ms, int64_t last_event) {
  beginning_ms_ = time_ms;
  for (int64_t high = last_event; cursor_ < high;) {
    const int64_t middle = cursor_ + (high - cursor_) / 2;
    ASSIGN_OR_RETURN(const std::vector<v1::Event> next, store_.Events(middle, "", 1));
    if (next.empty() || next[0].time() >= time_ms) {
      high = middle;
    } else {
      cursor_ = next[0].sequence();
    }
  }
  return absl::OkStatus();
}

absl::Status History::CatchUp(v1::ProjectUpdate& update) {
  const int64_t before = cursor_;
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(const std::vector<v1::Event> events,
                     store_.Events(cursor_, "", kEventsPerRead));
    for (const v1::Event& event : events) Read(event, update);
    more = events.size() == kEventsPerRead;
  }
  if (cursor_ == before) return absl::OkStatus();
  for (const auto& [task_id, verification] : verifications_) {
    *update.add_spans() = verification.span;
  }
  for (const std::string& item_id : std::exchange(at_work_, {})) {
    ASSIGN_OR_RETURN(const bool running, AddAttempts(item_id, update));
    if (running) at_work_.insert(item_id);
  }
  return absl::OkStatus();
}

void History::Read(const v1::Event& event, v1::ProjectUpdate& update) {
  cursor_ = event.sequence();
  const std::string& type = event.type();
  if (const v1::SpanEnd end = VerdictIn(event); end != v1::SPAN_END_UNSPECIFIED) {
    EndVerification(event.task_id(), end, event.time(), update);
  }
  if (type == "attempt_started" || type == "review_started" || type == "task_retrying" ||
      type == "task_failed") {
    at_work_.insert(event.item_id());
  } else if (type == "work_submitted") {
    tickets_[event.task_id()] = event.sequence();
  } else if (type == "task_landed" || type == "backlog_item_completed") {
    if (event.summary() != kClosedElsewhere) landed_at_[event.item_id()] = event.time();
    tickets_.erase(event.task_id());
  } else if (type == "worker_joined") {
    names_[WorkerIdIn(event)] = event.summary();
  } else if (type == "verification_started" && verifications_.count(event.task_id()) == 0) {
    // A change may be verified several times before it has a result. They are all one span.
    Verification& verification = verifications_[event.task_id()] = {{}, event.run_id()};
    verification.span.set_id(absl::StrCat(event.sequence()));
    verification.span.set_kind(v1::JOB_KIND_VERIFICATION);
    verification.span.set_item_id(std::string(absl::StripSuffix(event.item_id(), "-REVERT")));
    verification.span.set_started_at(event.time());
  } else if (type == "run_ended") {
    for (const auto& [task_id, verification] : std::map(verifications_)) {
      if (verification.run_id != event.run_id()) continue;
      EndVerification(task_id, v1::SPAN_END_STOPPED, event.time(), update);
    }
  }
}

void History::EndVerification(const std::string& task_id, v1::SpanEnd end, int64_t time_ms,
                              v1::ProjectUpdate& update) {
  const auto ended = verifications_.extract(task_id);
  if (ended.empty()) return;
  v1::Span& span = *update.add_spans() = ended.mapped().span;
  span.set_ended_at(time_ms);
  span.set_end(end);
}

absl::StatusOr<bool> History::AddAttempts(const std::string& item_id, v1::ProjectUpdate& update) {
  ASSIGN_OR_RETURN(const std::vector<std::string> values,
                   store_.History(RowKind::kAttempt, item_id, kMostAttemptsOfItem));
  ASSIGN_OR_RETURN(const std::set<std::string> sent_back, SentBack(store_, item_id));
  bool running = false;
  for (const std::string& value : values) {
    v1::Attempt attempt;
    if (!attempt.ParseFromString(value) || attempt.started_at() < beginning_ms_) continue;
    running |= !attempt.has_ended_at();
    // Not the lease's token, which is the right to write for the attempt.
    const bool is_review = !attempt.reviewed_commit().empty();
    const std::string id = absl::StrCat(attempt.task_id(), is_review ? "/review/" : "/",
                                        attempt.number(), "/", attempt.started_at());
    const v1::SpanEnd end = EndOf(attempt, sent_back.count(attempt.lease().token()) > 0);
    const auto [told, is_new] = told_.try_emplace(id, end);
    if (!is_new && std::exchange(told->second, end) == end) continue;

    v1::Span& span = *update.add_spans();
    span.set_id(id);
    span.set_kind(is_review ? v1::JOB_KIND_REVIEW : v1::JOB_KIND_ATTEMPT);
    span.set_item_id(item_id);
    span.set_started_at(attempt.started_at());
    if (attempt.has_ended_at()) span.set_ended_at(attempt.ended_at());
    span.set_end(end);
    span.set_attempt(attempt.number());
    const auto name = names_.find(attempt.lease().worker_id());
    span.set_worker(name != names_.end() ? name->second : attempt.lease().worker_id());
    if (attempt.has_usage()) *span.mutable_usage() = attempt.usage();
  }
  return running;
}

std::optional<int64_t> History::LandedAt(const std::string& item_id) const {
  const auto found = landed_at_.find(item_id);
  return found == landed_at_.end() ? std::nullopt : std::optional(found->second);
}

int64_t History::TicketOf(const std::string& task_id) const {
  const auto found = tickets_.find(task_id);
  return found == tickets_.end() ? 0 : found->second;
}

}  // namespace platy::dashboard
