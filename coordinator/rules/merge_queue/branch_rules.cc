#include "coordinator/rules/merge_queue/branch_rules.h"

#include "common/base/status.h"

namespace platy {

absl::StatusOr<CandidateRole> RoleOf(
    const BuildCandidate& order,
    absl::FunctionRef<absl::StatusOr<bool>(const std::string& id)> has_landed) {
  ASSIGN_OR_RETURN(const bool closed, has_landed(order.task.item_id()));
  if (closed) return CandidateRole::kNotNeeded;
  // An item whose plan was removed is one task again, perhaps with the id of a part that landed.
  if (order.siblings.empty()) return CandidateRole::kClosesItem;
  ASSIGN_OR_RETURN(const bool landed, has_landed(order.task.id()));
  if (landed) return CandidateRole::kNotNeeded;
  for (const auto& [sibling, is_ahead] : order.siblings) {
    ASSIGN_OR_RETURN(const bool is_done, is_ahead ? true : has_landed(sibling));
    if (!is_done) return CandidateRole::kLandsTask;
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
