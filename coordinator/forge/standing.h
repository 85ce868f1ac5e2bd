// How an open pull request stands with its checks and its reviewers.
#ifndef PLATY_COORDINATOR_FORGE_STANDING_H_
#define PLATY_COORDINATOR_FORGE_STANDING_H_

#include <string>
#include <vector>

#include "coordinator/forge/forge.h"
#include "coordinator/rules/merge_queue/pull_orders.h"

namespace platy::forge {

// At the head that the order's task knows. A check that fails on one of the commits `under` it too
// is not held against it.
absl::StatusOr<PullStanding> StandingOf(Forge& forge, const BranchRules& rules,
                                        const PullOrder& order,
                                        const std::vector<std::string>& under);

}  // namespace platy::forge

#endif  // PLATY_COORDINATOR_FORGE_STANDING_H_
