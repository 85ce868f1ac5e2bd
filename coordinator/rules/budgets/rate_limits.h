// The kinds of agent that wait for a rate limit to pass.
#ifndef PLATY_COORDINATOR_RULES_BUDGETS_RATE_LIMITS_H_
#define PLATY_COORDINATOR_RULES_BUDGETS_RATE_LIMITS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/rules/ledger.h"

namespace platy {

class RateLimits {
 public:
  explicit RateLimits(Ledger& ledger) : ledger_(ledger) {}

  // Takes back the rows that are its own.
  absl::Status Restore(const std::vector<Row>& rows);

  // Without a time from the provider, each pause in a row is twice as long as the last.
  void Hit(v1::AgentKind kind, int64_t retry_after_ms);
  // An agent of the kind has got through.
  void Passed(v1::AgentKind kind);

  bool IsPaused(v1::AgentKind kind) const;
  // "the rate limit of Codex to pass, at Fri 14:05 UTC". Requires IsPaused.
  std::string Describe(v1::AgentKind kind) const;
  std::optional<int64_t> NextDeadline() const;

 private:
  struct Pause {
    int64_t until_ms = 0;
    int64_t guess_ms = 0;
  };

  Ledger& ledger_;
  std::map<v1::AgentKind, Pause> pauses_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_BUDGETS_RATE_LIMITS_H_
