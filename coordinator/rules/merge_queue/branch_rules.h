// What the branch itself says about the merge queue's orders. It can know more than the queue:
// people commit to it, and a move can arrive after it was given up for lost.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_BRANCH_RULES_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_BRANCH_RULES_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "coordinator/rules/ledger.h"

namespace platy {

enum class CandidateRole { kNotNeeded, kLandsTask, kClosesItem };

// `has_landed` is asked about items and tasks. It must not be behind the candidate's base.
absl::StatusOr<CandidateRole> RoleOf(
    const BuildCandidate& order,
    absl::FunctionRef<absl::StatusOr<bool>(const std::string& id)> has_landed);

enum class MoveStanding { kDue, kDone, kOvertaken };

// The comparing half of the compare-and-swap. `contains` says whether `tip` contains a commit.
MoveStanding StandingOf(const MoveBranch& order, const std::string& tip,
                        absl::FunctionRef<bool(const std::string& commit)> contains);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_BRANCH_RULES_H_
