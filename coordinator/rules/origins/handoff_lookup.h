// Finding handoffs, and telling whose turn it is.
#ifndef PLATY_COORDINATOR_RULES_ORIGINS_HANDOFF_LOOKUP_H_
#define PLATY_COORDINATOR_RULES_ORIGINS_HANDOFF_LOOKUP_H_

#include <string>

#include "absl/status/statusor.h"
#include "coordinator/rules/state.h"

namespace platy {

namespace v1 {
class Turn;
}

bool IsHandedOut(const State& state, const std::string& task_id);

// Skipped if there is none.
absl::StatusOr<const v1::Handoff*> FindHandoff(const State& state, const std::string& task_id);

// The handoff whose last assignment the turn names. This is the fence: an earlier assignment is
// refused, and so is a task's id once it could mean several.
absl::StatusOr<const v1::Handoff*> FindTurn(const State& state, const v1::Turn& turn);

// The oldest queued task; with a `worker`, one that names it or none. Skipped if there is none.
absl::StatusOr<v1::Handoff> OldestQueued(const State& state, const std::string& worker);

// Skipped while the project is leased.
absl::Status RefuseIfLeased(const State& state);

// Skipped unless the assignment can be handed in. A completed one can be, again, until it has
// landed: repaired, or given up.
absl::Status CheckOpen(const State& state, const v1::Handoff& handoff, bool must_have_started);

inline const v1::Assignment& Current(const v1::Handoff& handoff) {
  return *handoff.assignments().rbegin();
}

inline bool HasLiveAssignment(const v1::Handoff& handoff) {
  return !handoff.assignments().empty() && !HasEnded(Current(handoff).status());
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_ORIGINS_HANDOFF_LOOKUP_H_
