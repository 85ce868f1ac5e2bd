#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/worker_home.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/trailers.h"
#include "coordinator/code_checks/handlers.h"
#include "coordinator/code_checks/validator.h"
#include "coordinator/handlers/call_latch.h"
#include "coordinator/handlers/services.h"

namespace platy {
namespace {

// `id` is in upper case, and may be an item's.
bool Names(const std::string& id, const std::string& task_id) {
  return task_id == id || ItemOfTask(task_id) == id;
}

// The worktrees on this machine: those of handoffs, and those of the attempts that are running.
absl::StatusOr<std::vector<std::string>> WorktreesOf(Services& services, const std::string& id) {
  const Layout& layout = services.project.layout();
  std::vector<std::string> worktrees;
  const std::string handoffs = layout.handoffs_dir() + "/";
  for (const std::string& name : ListDir(handoffs)) {
    if (Names(id, absl::AsciiStrToUpper(name))) worktrees.push_back(handoffs + name);
  }
  std::set<std::string> leases;
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    for (const auto& [token, entry] : state.pool.leases()) {
      if (entry.lease.kind() == v1::JOB_KIND_ATTEMPT && Names(id, entry.lease.task_id())) {
        leases.insert(token);
      }
    }
  }));
  for (const std::string& worker : WorkerFolders(layout)) {
    const std::string dir = worker + "/";
    for (const std::string& slot : ListDir(dir)) {
      v1::SlotJournal journal;
      if (journal.ParseFromString(ReadFile(dir + slot + "/journal").value_or("")) &&
          leases.count(journal.result().lease()) != 0) {
        worktrees.push_back(dir + slot + "/work");
      }
    }
  }
  return worktrees;
}

absl::StatusOr<std::string> SourceOf(Services& services, const v1::ValidateCodeRequest& request) {
  if (!request.worktree().empty()) {
    if (request.worktree()[0] == '/' && IsDir(request.worktree()))
      return RealPath(request.worktree());
    return absl::NotFoundError(absl::StrCat("the worktree ", OneLine(request.worktree()),
                                            " is not on the coordinator's machine"));
  }
  if (request.task_id().empty()) return services.project.layout().root;
  const std::string id = absl::AsciiStrToUpper(OneLine(request.task_id(), 100));
  ASSIGN_OR_RETURN(const std::vector<std::string> worktrees, WorktreesOf(services, id));
  if (worktrees.size() == 1) return RealPath(worktrees[0]);
  return absl::NotFoundError(
      worktrees.empty()
          ? id + " has no worktree on this machine; leave task_id out to check in the project"
          : id + " has several worktrees; name one of its tasks");
}

}  // namespace

void AddCheckService(Services& services, rpc::Handlers& handlers) {
  handlers.Add<v1::ValidateCodeRequest>(
      [&services, validator = std::make_shared<code_checks::Validator>(services.project)](
          const v1::ValidateCodeRequest& request,
          rpc::Call& call) -> absl::StatusOr<v1::ValidateCodeResponse> {
        ASSIGN_OR_RETURN(const std::string source, SourceOf(services, request));
        return validator->Validate(request, source, *LatchOf(call));
      });
}

}  // namespace platy
