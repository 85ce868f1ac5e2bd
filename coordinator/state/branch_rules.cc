#include "coordinator/state/branch_rules.h"

#include "common/base/status.h"

namespace platy {

absl::StatusOr<CandidateRole> RoleOf(
    const BuildCandidate& order,
    absl::FunctionRef<absl::StatusOr<bool>(const std::string& id)> has_landed) {
  ASSIGN_OR_RETURN(const bool closed, has_landed(order.task.item_id()));
  if (closed) return CandidateRole::kNotNeeded;
  for (const std::string& sibling : order.open_siblings) {
    ASSIGN_OR_RETURN(const bool sibling_landed, has_landed(sibling));
    if (sibling_landed) continue;
    ASSIGN_OR_RETURN(const bool landed, has_landed(order.task.id()));
    return landed ? CandidateRole::kNotNeeded : CandidateRole::kLandsTask;
  }
  return CandidateRole::kClosesItem;
}

MoveStanding StandingOf(const MoveBranch& order, const std::string& tip,
                        absl::FunctionRef<bool(const std::string& commit)> contains) {
  if (tip == order.landings.front().parent()) return MoveStanding::kDue;
  return contains(order.landings.back().candidate()) ? MoveStanding::kDone
                                                     : MoveStanding::kOvertaken;
}

}  // namespace platy
