// Agents' conversations between one attempt and the next: a private file for each task. They are
// not masked, because a provider refuses a conversation that was altered.
#ifndef PLATY_COORDINATOR_JOBS_CONVERSATIONS_H_
#define PLATY_COORDINATOR_JOBS_CONVERSATIONS_H_

#include <string>

#include "coordinator/handlers/services.h"

namespace platy {

absl::StatusOr<v1::KeepConversationResponse> KeepConversation(
    Services& services, const v1::KeepConversationRequest& request, rpc::Call& call);

// Empty if it is gone or damaged.
v1::Conversation LoadConversation(Services& services, const std::string& task_id);

// Removes those that no attempt will go on with.
void DropSpentConversations(Services& services);

}  // namespace platy

#endif  // PLATY_COORDINATOR_JOBS_CONVERSATIONS_H_
