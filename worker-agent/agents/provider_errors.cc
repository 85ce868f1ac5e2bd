#include "worker-agent/agents/provider_errors.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "re2/re2.h"

namespace platy {
namespace {

// The patterns are for text in lower case.
const LazyRE2 kStatus = {
    R"((?:^|error \(|error:? |status:? |status code:? |http |"code": ?)([45]\d\d)\b)"};
const LazyRE2 kBadKey = {
    "no api key|api key not valid|api_key_invalid|invalid (?:x-)?api.key|incorrect api key"};
const LazyRE2 kUnpaid = {
    "insufficient_quota|usage_not_included|to use codex with your chatgpt plan|out of credits|"
    "hit your spend cap|credit balance is too low|insufficient (?:balance|credits)"};
// OpenAI says this of an empty account, and Google of a limit that passes.
const LazyRE2 kQuota = {"exceeded your current quota"};
const LazyRE2 kGoogleLimit = {"resource_exhausted|retry in"};
const LazyRE2 kLimit = {
    "usage.?limit|rate.?limit|too many requests|resource_exhausted|overloaded|throttling"};
const LazyRE2 kWait = {R"((?:again|retry|resets?) (?:in|after) ~?)"};
const LazyRE2 kAmount = {R"((?:and )?(\d+(?:\.\d+)?) ?(ms|mil|[smhd])[a-z]*,? ?)"};

constexpr double kLargestAmount = 1e9;

absl::Duration UnitOf(const std::string& unit) {
  if (unit == "s") return absl::Seconds(1);
  if (unit == "m") return absl::Minutes(1);
  if (unit == "h") return absl::Hours(1);
  return unit == "d" ? absl::Hours(24) : absl::Milliseconds(1);
}

}  // namespace

ProviderError ReadProviderError(int64_t http_status, absl::string_view message) {
  const std::string text = absl::AsciiStrToLower(message);
  const auto says = [&](const LazyRE2& words) { return RE2::PartialMatch(text, *words); };
  if (http_status == 0) RE2::PartialMatch(text, *kStatus, &http_status);
  if (http_status == 402 || says(kUnpaid) || (says(kQuota) && !says(kGoogleLimit))) {
    return ProviderError::kUnpaid;
  }
  if (http_status == 401 || says(kBadKey)) return ProviderError::kBadKey;
  // 529 is an overloaded provider. Another 4xx blames the request, whatever its words are.
  if (http_status == 429 || http_status == 529) return ProviderError::kLimit;
  return http_status / 100 != 4 && says(kLimit) ? ProviderError::kLimit : ProviderError::kOther;
}

absl::Duration WaitNamedIn(absl::string_view message) {
  const std::string text = absl::AsciiStrToLower(message);
  re2::StringPiece rest = text;
  absl::Duration wait;
  if (!RE2::FindAndConsume(&rest, *kWait)) return wait;
  double amount = 0;
  std::string unit;
  while (RE2::Consume(&rest, *kAmount, &amount, &unit))
    wait += std::min(amount, kLargestAmount) * UnitOf(unit);
  return wait;
}

}  // namespace platy
