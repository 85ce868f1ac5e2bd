// The errors with which commands and tools refuse.
#ifndef PLATY_COORDINATOR_RULES_REFUSAL_H_
#define PLATY_COORDINATOR_RULES_REFUSAL_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace platy {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status NotNow(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

// A status payload, which holds the next action.
inline constexpr char kSkipMark[] = "platy/skipped";

// Marks an error as "nothing was done, and nothing is wrong": a wrong state, a gate, an unknown id.
// A tool's outcome is then `skipped`. Any other error makes it `failed`.
inline absl::Status Skipped(absl::Status cause, const std::string& next_action = "") {
  cause.SetPayload(kSkipMark, absl::Cord(next_action));
  return cause;
}

inline bool IsSkipped(const absl::Status& status) {
  return status.GetPayload(kSkipMark).has_value();
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_REFUSAL_H_
