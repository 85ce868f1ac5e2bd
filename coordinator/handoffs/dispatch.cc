#include "coordinator/handoffs/dispatch.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_format.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/commit_hook.h"
#include "coordinator/handoffs/bundle.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/worktrees/task_worktree.h"
#include "coordinator/worktrees/workspace.h"

namespace platy {
namespace {

constexpr const char* kProjectFiles[] = {
    "platy.yaml",           "AGENTS.md",         "CLAUDE.md",           "WORKFLOW.md",
    ".gitignore",           "backlog/README.md", "backlog/templates",   "docs/product.md",
    "docs/architecture.md", "docs/testing.md",   "docs/engineering.md", kHookCopy};

}  // namespace

absl::StatusOr<v1::Handoff> QueueTask(ToolCall& call, const BacklogItem& item,
                                      const std::string& worker) {
  ASSIGN_OR_RETURN(const ItemWork work, TasksOfItem(call.view(), item.id()));
  const v1::RunSettings& settings = call.view().config.run;
  return call.engine().Apply(
      [&](Rules& rules) { return rules.handoffs.Queue(work, worker, settings); });
}

absl::Status RequireCleanCheckout(ToolCall& call) {
  RETURN_IF_ERROR(call.view().tip.status());
  ASSIGN_OR_RETURN(const std::vector<std::string> dirty, ChangesBesidesPlanning(call));
  if (dirty.empty()) return absl::OkStatus();
  return Skipped(NotNow("No worktree is made while ", DescribeDirty(dirty), "."),
                 "Commit or stash them.");
}

absl::Status GiveWorktree(ToolCall& call, v1::Handoff& handoff, const std::string& base_ref) {
  const TaskWorktree worktree(call, handoff.task());
  if (worktree.exists() && !handoff.task().workspace_path().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string base, worktree.Create(base_ref));
  ASSIGN_OR_RETURN(handoff, call.engine().Apply([&](Rules& rules) {
    return rules.handoffs.NoteWorktree(handoff.id(), CleanUtf8(worktree.path()), worktree.branch(),
                                       base);
  }));
  return absl::OkStatus();
}

absl::Status Assign(ToolCall& call, v1::Handoff& handoff, const v1::Terms& terms,
                    const std::string& base_ref) {
  RETURN_IF_ERROR(GiveWorktree(call, handoff, base_ref));
  ASSIGN_OR_RETURN(
      const v1::Bundle bundle,
      MakeBundle(call, handoff.task(), terms.verification_command(), terms.execution_mode()));
  ASSIGN_OR_RETURN(handoff, call.engine().Apply([&](Rules& rules) {
    return rules.handoffs.Assign(handoff.id(), terms, bundle);
  }));
  return absl::OkStatus();
}

absl::Status CommitPlanningFiles(ToolCall& call, const v1::CommitPlanningArtifactsRequest& request,
                                 v1::CommitPlanningArtifactsResponse& response) {
  const Config& config = call.view().config;
  std::set<std::string> items;
  for (const std::string& id : request.item_ids()) items.insert(CleanId(id));
  const auto is_allowed = [&](const std::string& path) {
    if (const std::string id = ItemOfPlanningFile(config, path); !id.empty())
      return items.empty() || items.count(id) != 0;
    return DirName(path) == config.epics_dir ||
           (request.include_project_config() &&
            (BaseName(path) == ".gitkeep" ||
             absl::c_any_of(kProjectFiles, [&](const char* file) { return Covers(file, path); })));
  };
  ASSIGN_OR_RETURN(const std::vector<std::string> paths, ChangedPaths(call.Git(call.root())));
  for (const std::string& path : paths) {
    *(is_allowed(path) ? response.add_accepted_paths() : response.add_rejected_paths()) =
        CleanUtf8(path);
  }
  response.set_dry_run(request.dry_run());
  if (paths.empty() || request.dry_run() || !response.rejected_paths().empty())
    return absl::OkStatus();
  ASSIGN_OR_RETURN(
      *response.mutable_commit(),
      CommitPaths(call, paths,
                  AsCommitText(Or(request.message(), "Commit Platypus planning artifacts"))));
  response.set_committed(true);
  call.Refresh();
  return absl::OkStatus();
}

}  // namespace platy
