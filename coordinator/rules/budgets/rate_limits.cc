#include "coordinator/rules/budgets/rate_limits.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "common/base/agent_kinds.h"
#include "platy/v1/rate_limit.pb.h"

namespace platy {
namespace {

constexpr int64_t kSecondMs = 1000;
constexpr int64_t kFirstGuessMs = 10 * kSecondMs;
constexpr int64_t kLongestGuessMs = kSecondMs * 60 * 15;
constexpr int64_t kLongestLimitMs = kSecondMs * 3600 * 24 * 7;

}  // namespace

absl::Status RateLimits::Restore(const std::vector<Row>& rows) {
  const Now& now = ledger_.now();
  for (const Row& row : rows) {
    if (row.kind != RowKind::kRateLimit) continue;
    v1::RateLimit limit;
    if (!limit.ParseFromString(row.value)) return DamagedRow(row);
    // The wall clock may have been set back meanwhile.
    const int64_t rest_ms = std::min(limit.until() - now.wall_ms, kLongestLimitMs);
    pauses_[limit.kind()] = {now.steady_ms + rest_ms, limit.guess_ms()};
  }
  return absl::OkStatus();
}

void RateLimits::Hit(v1::AgentKind kind, int64_t retry_after_ms) {
  const bool was_paused = IsPaused(kind);
  Pause& pause = pauses_[kind];
  if (retry_after_ms <= 0) {
    // Attempts that ran side by side have met the same limit.
    if (was_paused) return;
    retry_after_ms = pause.guess_ms =
        std::clamp(2 * pause.guess_ms, kFirstGuessMs, kLongestGuessMs);
  }
  pause.until_ms =
      std::max(pause.until_ms,
               ledger_.now().steady_ms + std::clamp(retry_after_ms, kSecondMs, kLongestLimitMs));
  v1::RateLimit limit;
  limit.set_kind(kind);
  limit.set_until(ledger_.now().wall_ms + pause.until_ms - ledger_.now().steady_ms);
  limit.set_guess_ms(pause.guess_ms);
  ledger_.Put({RowKind::kRateLimit, absl::StrCat(kind), "", true, limit.SerializeAsString()});
}

void RateLimits::Passed(v1::AgentKind kind) {
  if (IsPaused(kind) || pauses_.erase(kind) == 0) return;
  ledger_.Put({RowKind::kRateLimit, absl::StrCat(kind)});
}

bool RateLimits::IsPaused(v1::AgentKind kind) const {
  const auto pause = pauses_.find(kind);
  return pause != pauses_.end() && pause->second.until_ms > ledger_.now().steady_ms;
}

std::string RateLimits::Describe(v1::AgentKind kind) const {
  const Now& now = ledger_.now();
  const absl::Time end =
      absl::FromUnixMillis(now.wall_ms + pauses_.at(kind).until_ms - now.steady_ms);
  return absl::StrCat("the rate limit of ", FactsOf(kind).title, " to pass, at ",
                      absl::FormatTime("%a %H:%M UTC", end, absl::UTCTimeZone()));
}

std::optional<int64_t> RateLimits::NextDeadline() const {
  std::optional<int64_t> next;
  for (const auto& [kind, pause] : pauses_) {
    if (IsPaused(kind)) next = std::min(next.value_or(pause.until_ms), pause.until_ms);
  }
  return next;
}

}  // namespace platy
