#include "coordinator/jobs/conversations.h"

#include "absl/strings/escaping.h"
#include "common/base/files.h"

namespace platy {
namespace {

std::string Folder(Services& services) {
  return services.project.layout().state_dir() + "/conversations/";
}

// An id is not trusted as a file's name.
std::string PathOf(Services& services, const std::string& task_id) {
  return Folder(services) + absl::WebSafeBase64Escape(task_id);
}

}  // namespace

absl::StatusOr<v1::KeepConversationResponse> KeepConversation(
    Services& services, const v1::KeepConversationRequest& request, rpc::Call&) {
  std::string task_id;
  RETURN_IF_ERROR(services.engine.Apply([&](Rules& rules) {
    ASSIGN_OR_RETURN(const LeaseEntry* entry, rules.jobs.Renew(request.lease()));
    if (entry->lease.kind() != v1::JOB_KIND_ATTEMPT) {
      return absl::PermissionDeniedError("only an attempt has a conversation");
    }
    task_id = entry->lease.task_id();
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(MakeDirs(Folder(services)));
  RETURN_IF_ERROR(ReplaceFile(PathOf(services, task_id), request.conversation().SerializeAsString(),
                              Sync::kYes));
  DropSpentConversations(services);
  return v1::KeepConversationResponse();
}

v1::Conversation LoadConversation(Services& services, const std::string& task_id) {
  v1::Conversation conversation;
  if (!conversation.ParseFromString(ReadFile(PathOf(services, task_id)).value_or("")))
    conversation.Clear();
  return conversation;
}

void DropSpentConversations(Services& services) {
  std::vector<std::string> task_ids;
  for (const std::string& name : ListDir(Folder(services))) {
    // The others are being written.
    if (std::string id;
        absl::WebSafeBase64Unescape(name, &id) && PathOf(services, id) == Folder(services) + name) {
      task_ids.push_back(std::move(id));
    }
  }
  if (task_ids.empty()) return;
  const absl::Status read = services.engine.Read([&](const State& state) {
    std::erase_if(task_ids, [&](const std::string& id) {
      const TaskEntry* task = state.tasks.Find(id);
      return task != nullptr && task->state() != v1::TASK_STATE_LANDED;
    });
    return absl::OkStatus();
  });
  if (!read.ok()) return;
  for (const std::string& id : task_ids) RemoveTree(PathOf(services, id)).IgnoreError();
}

}  // namespace platy
