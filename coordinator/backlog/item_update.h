#ifndef PLATY_COORDINATOR_BACKLOG_ITEM_UPDATE_H_
#define PLATY_COORDINATOR_BACKLOG_ITEM_UPDATE_H_

#include <string>

#include "absl/status/statusor.h"
#include "coordinator/backlog/backlog.h"
#include "coordinator/rules/scheduling/surfaces.h"
#include "platy/v1/authoring.pb.h"

namespace platy {

// Applies the patch to the item's file as it is at that moment, so that a hand edit is never lost.
// Writes nothing if the result would be invalid. Returns the fields that changed.
absl::StatusOr<Strings> UpdateItem(const std::string& root, const Backlog& backlog,
                                   const BacklogItem& item,
                                   const v1::UpdateBacklogItemRequest& patch);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_ITEM_UPDATE_H_
