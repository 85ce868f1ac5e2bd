// What the tools on handed-out tasks and their assignments share.
#ifndef PLATY_COORDINATOR_HANDOFFS_HANDOFFS_H_
#define PLATY_COORDINATOR_HANDOFFS_HANDOFFS_H_

#include <string>

#include "coordinator/handlers/tool_call.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "platy/v1/handoff.pb.h"

namespace platy {

// As FindHandoff and FindTurn.
absl::StatusOr<v1::Handoff> ReadHandoff(ToolCall& call, const std::string& task_id);
absl::StatusOr<v1::Handoff> ReadTurn(ToolCall& call, const v1::Turn& turn);

// The tasks of the item as the backlog has them now, whether or not it is approved or leased.
absl::StatusOr<ItemWork> TasksOfItem(const ProjectView& view, const std::string& item_id);
// The same, where one of them must be `task_id`.
absl::StatusOr<ItemWork> TasksAround(const ProjectView& view, const std::string& task_id);
const v1::TaskSpec& SpecOf(const ItemWork& work, const std::string& task_id);

// What is known of the verification of the task's worktree when it holds `tree`: NOT_RUN if
// nothing is. A caller's word does not outweigh a failure that Platy saw.
v1::VerificationStatus VerificationOf(const Records& records, const v1::Handoff& handoff,
                                      const std::string& tree);

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDOFFS_HANDOFFS_H_
