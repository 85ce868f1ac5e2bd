// What a change to an item's text means for the work that was done on it.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_TASK_TEXT_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_TASK_TEXT_H_

#include "platy/v1/model.pb.h"

namespace platy {

// Whether work on the one is work on the other. White space, ticked boxes and keys such as the
// priority make no difference, and nor does the stand-in of an item that cannot be read.
bool AsksTheSame(const v1::TaskSpec& before, const v1::TaskSpec& now);

// For two that do not ask the same: whether the id has gone to another item. Without uids, that is
// taken to be so if both the title and the text differ.
bool IsAnotherItem(const v1::TaskSpec& before, const v1::TaskSpec& now);

// Drops what held only for the earlier text, and for another item all the rest too. Saved work
// stays under its ref.
void ForgetOldText(bool is_another_item, v1::Task& task);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_TASK_TEXT_H_
