// What becomes of work under way when its item changes.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_ITEM_CHANGES_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_ITEM_CHANGES_H_

#include <cstdint>
#include <vector>

#include "coordinator/rules/state.h"

namespace platy {

// Stops the work on items that were rewritten or removed, or whose dependencies have left the
// branch.
void FollowItems(State& state, const RunEntry* run, const std::vector<ItemWork>& items,
                 int64_t as_of);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_ITEM_CHANGES_H_
