#include "coordinator/platypus/dispatch.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_format.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/commit_hook.h"
#include "coordinator/platypus/bundle.h"
#include "coordinator/platypus/handoffs.h"
#include "coordinator/platypus/task_worktree.h"
#include "coordinator/platypus/workspace.h"

namespace platy::platypus {
namespace {

constexpr const char* kProjectFiles[] = {
    "platy.yaml",           "AGENTS.md",         "CLAUDE.md",           "WORKFLOW.md",
    ".gitignore",           "backlog/README.md", "backlog/templates",   "docs/product.md",
    "docs/architecture.md", "docs/testing.md",   "docs/engineering.md", kHookCopy};

// The task under way whose surfaces overlap the spec's, or "".
std::string RivalOf(State& state, const v1::TaskSpec& spec, const v1::RunSettings& settings) {
  if (!settings.serialize_overlap() || spec.surfaces().empty()) return "";
  std::vector<std::string> under_way;
  for (const v1::Handoff& handoff : state.records().handoffs().all()) {
    if (IsHandedOut(state, handoff.id())) under_way.push_back(handoff.id());
  }
  for (const auto& [token, entry] : state.pool().leases()) {
    if (!entry.lease.task_id().empty()) under_way.push_back(entry.lease.task_id());
  }
  for (const std::string& id : under_way) {
    const Strings& surfaces = state.graph().Find(id)->spec().surfaces();
    if (!surfaces.empty() && Overlap(spec.surfaces(), surfaces, settings.shared_surfaces()))
      return id;
  }
  return "";
}

absl::StatusOr<const v1::TaskSpec*> NextTask(State& state, const ItemWork& work,
                                             const v1::RunSettings& settings) {
  std::string rival;
  for (const v1::TaskSpec& spec : work.tasks) {
    if (!spec.depends_on().empty()) continue;
    rival = RivalOf(state, spec, settings);
    if (rival.empty()) return &spec;
  }
  return Skipped(
      NotNow(work.item_id, " waits for ",
             rival.empty() ? "its dependencies." : rival + ", whose surfaces overlap its own."));
}

// Runs `change` on the handoff as it is stored, unless its task was taken back meanwhile.
absl::Status ChangeLive(ToolCall& call, v1::Handoff& handoff,
                        absl::FunctionRef<void(State&)> change) {
  return call.WithState([&](State& state) {
    handoff = *state.records().handoffs().Find(handoff.id());
    if (!IsHandedOut(state, handoff.id()))
      return Skipped(NotNow(handoff.id(), " is ", Spell(handoff.task().status()), "."),
                     "Call prepare_work.");
    change(state);
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status RefuseIfLeased(State& state) {
  const v1::AdvisoryLease* lease = state.records().LiveLease(v1::LEASE_SCOPE_PROJECT, "root");
  if (lease == nullptr) return absl::OkStatus();
  return Skipped(
      NotNow("The project is leased to ", OneLine(lease->owner(), 80), " as ", lease->id(), "."),
      "Wait until that lease is released or expires.");
}

absl::StatusOr<v1::Handoff> QueueTask(ToolCall& call, const BacklogItem& item,
                                      const std::string& worker) {
  ASSIGN_OR_RETURN(const ItemWork work, TasksOfItem(call.view(), item.id()));
  v1::Handoff handoff;
  RETURN_IF_ERROR(call.WithState([&](State& state) {
    RETURN_IF_ERROR(RefuseIfLeased(state));
    ASSIGN_OR_RETURN(const v1::TaskSpec* spec, NextTask(state, work, call.view().config.run));
    RETURN_IF_ERROR(Skipped(state.HandOut(work, spec->id(), Or(OneLine(worker, 80), "a host"))));
    if (const v1::Handoff* earlier = state.records().handoffs().Find(spec->id()))
      handoff = *earlier;
    handoff.set_id(spec->id());
    v1::HandoffTask& task = *handoff.mutable_task();
    task.set_id(spec->id());
    task.set_source_item_id(item.id());
    task.set_title(spec->title());
    task.set_status(v1::HANDOFF_STATUS_QUEUED);
    task.set_worker(OneLine(worker));
    task.clear_claimed_by();
    task.clear_claimed_at();
    task.clear_started_at();
    task.clear_finished_at();
    task.clear_integrated_commit();
    task.set_created_at(state.ledger().now().wall_ms);
    Update(state, handoff, "task_queued", "queued for a host: " + task.title());
    return absl::OkStatus();
  }));
  return handoff;
}

absl::StatusOr<v1::Handoff> OldestQueued(State& state, const std::string& worker) {
  const v1::Handoff* oldest = nullptr;
  for (const v1::Handoff& handoff : state.records().handoffs().all()) {
    const v1::HandoffTask& task = handoff.task();
    if (task.status() != v1::HANDOFF_STATUS_QUEUED ||
        !(worker.empty() || task.worker().empty() || task.worker() == worker))
      continue;
    if (oldest == nullptr || task.created_at() < oldest->task().created_at()) oldest = &handoff;
  }
  if (oldest != nullptr) return *oldest;
  return Skipped(absl::NotFoundError("No task is queued."),
                 "Call dispatch_next_work, or prepare_work.");
}

void Claim(State& state, v1::Handoff& handoff, const std::string& worker,
           const std::string& claimant) {
  v1::HandoffTask& task = *handoff.mutable_task();
  task.set_status(v1::HANDOFF_STATUS_CLAIMED);
  if (!worker.empty()) task.set_worker(OneLine(worker));
  task.set_claimed_by(OneLine(claimant));
  task.set_claimed_at(state.ledger().now().wall_ms);
  Update(state, handoff, "task_claimed", "claimed by " + task.claimed_by());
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
  return ChangeLive(call, handoff, [&](State& state) {
    v1::HandoffTask& task = *handoff.mutable_task();
    task.set_workspace_path(CleanUtf8(worktree.path()));
    task.set_workspace_branch(worktree.branch());
    task.set_workspace_base_ref(base);
    Update(state, handoff, "worktree_created", "made the worktree " + task.workspace_path());
  });
}

absl::Status Assign(ToolCall& call, v1::Handoff& handoff, const v1::Terms& terms,
                    const std::string& base_ref) {
  RETURN_IF_ERROR(GiveWorktree(call, handoff, base_ref));
  ASSIGN_OR_RETURN(
      const v1::Bundle bundle,
      MakeBundle(call, handoff.task(), terms.verification_command(), terms.execution_mode()));
  return ChangeLive(call, handoff, [&](State& state) {
    if (handoff.task().status() == v1::HANDOFF_STATUS_QUEUED) {
      Claim(state, handoff, terms.worker(),
            Or(terms.claimant(), Or(terms.worker(), "external-worker")));
    }
    const v1::HandoffTask& task = handoff.task();
    v1::Assignment& assignment = *handoff.add_assignments();
    assignment.set_id(absl::StrFormat("%s-A%03d", task.id(), handoff.assignments_size()));
    assignment.set_task_id(task.id());
    assignment.set_worker(task.worker());
    assignment.set_status(v1::HANDOFF_STATUS_PREPARED);
    assignment.set_assigned_by(task.claimed_by());
    assignment.set_worktree_path(task.workspace_path());
    (*assignment.mutable_bundle() = bundle).set_worker(task.worker());
    assignment.set_execution_mode(bundle.execution_mode());
    assignment.set_created_at(state.ledger().now().wall_ms);
    assignment.set_updated_at(assignment.created_at());
    Update(state, handoff, "worker_assignment_prepared", assignment.id() + " is prepared");
  });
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

}  // namespace platy::platypus
