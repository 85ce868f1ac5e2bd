// Reads what a model's provider has refused. Most CLIs pass that on only as prose.
#ifndef PLATY_WORKER_AGENT_AGENTS_PROVIDER_ERRORS_H_
#define PLATY_WORKER_AGENT_AGENTS_PROVIDER_ERRORS_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace platy {

enum class ProviderError {
  kBadKey,
  // The account has no credit, or its plan lacks the product. No wait repairs that.
  kUnpaid,
  // A rate limit, a usage limit or an overloaded provider.
  kLimit,
  kOther,
};

// A status of 0 is an unknown one.
ProviderError ReadProviderError(int64_t http_status, absl::string_view message);

// As in "Try again in ~42 min". Zero if the message names none.
absl::Duration WaitNamedIn(absl::string_view message);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_PROVIDER_ERRORS_H_
