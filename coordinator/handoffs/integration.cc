#include "coordinator/handoffs/integration.h"

#include "absl/time/clock.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/backlog/gates.h"
#include "coordinator/handoffs/handlers.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/landing/checkout.h"
#include "coordinator/landing/work_archive.h"
#include "coordinator/readiness/preflight.h"
#include "coordinator/records/events.h"
#include "coordinator/rules/explain.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "coordinator/worktrees/workspace.h"

namespace platy {
namespace {

using Gates = v1::InspectIntegrationGatesResponse;

// Hosts give up on a tool after a minute.
constexpr absl::Duration kLandingPatience = absl::Seconds(45);
constexpr char kVerificationGate[] = "verification";
constexpr size_t kMostDetailBytes = 4000;

// It is met if there is no problem.
Gates::Gate& AddGate(Gates& gates, const char* name, const char* met, const std::string& problem,
                     const char* tool, const char* next_action) {
  Gates::Gate& gate = *gates.add_gates();
  gate.set_name(name);
  gate.set_blocking(!problem.empty());
  gate.set_status(gate.blocking() ? "blocked" : "ready");
  gate.set_summary(gate.blocking() ? problem : met);
  if (!gate.blocking()) return gate;
  gate.set_recommended_tool(tool);
  gate.set_next_action(next_action);
  return gate;
}

void Soften(Gates::Gate& gate, const char* status) {
  if (!gate.blocking()) return;
  gate.set_blocking(false);
  gate.set_status(status);
}

std::string LifecycleProblem(const State& state, const v1::HandoffTask& task) {
  if (!task.integrated_commit().empty())
    return "it has landed already, as " + git::Abbreviate(task.integrated_commit());
  if (task.status() != v1::HANDOFF_STATUS_COMPLETED)
    return absl::StrCat("it is ", Spell(task.status()), ", not completed");
  if (!IsHandedOut(state, task.id())) return "it is no longer handed out";
  return state.tasks.Find(task.id())->state() == v1::TASK_STATE_RUNNING
             ? "its worker-agent is still running"
             : "";
}

std::string GitOperation(ToolCall& call) {
  return call.services()
      .project
      .WithRepository([&](const git::Repository& repository) -> absl::StatusOr<std::string> {
        const auto checkout =
            Checkout::Of(call.view().branch, repository.common_dir(), call.root());
        const std::string operation = checkout ? checkout->Operation() : "";
        return operation.empty() ? "" : operation + " is in progress in the checkout";
      })
      .value_or("");
}

absl::StatusOr<Gates> CheckGates(ToolCall& call, const v1::Handoff& handoff) {
  RETURN_IF_ERROR(call.CheckConfig());
  const v1::HandoffTask& task = handoff.task();
  const auto& rules = call.view().config.workflow.integration();
  const absl::StatusOr<TaskWorktree::Survey> examined = TaskWorktree(call, task).Examine();
  const TaskWorktree::Survey survey = examined.value_or(TaskWorktree::Survey());
  ASSIGN_OR_RETURN(const std::vector<std::string> dirty, ChangesBesidesPlanning(call));
  std::string lifecycle, planning;
  std::vector<std::string> findings;
  v1::VerificationStatus verified = v1::VERIFICATION_STATUS_NOT_RUN;
  const BacklogItem* item = call.view().backlog->Find(task.source_item_id());
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    lifecycle = LifecycleProblem(state, task);
    findings = state.records.BlockingFindings(task.source_item_id(), task.id());
    verified = VerificationOf(state.records, handoff, survey.tree);
    if (item == nullptr || item->closed()) return;
    const Gate gate = GateOf(*item, call.view().config.workflow, state.records.decisions());
    if (gate.verdict != Gate::kOpen) planning = HoldReason(*item, gate);
  }));

  Gates gates;
  AddGate(gates, "task_lifecycle", "it is completed", lifecycle, "inspect_task",
          "Only a completed task can land; finish_work completes one.");
  AddGate(
      gates, "worktree", "the worktree is there",
      survey.has_conflicts ? "the worktree has unresolved conflicts" : MessageOf(examined.status()),
      "worktree_status", "Repair the worktree, or call worktree_create.");
  AddGate(gates, "git_operation", "git is not in the middle of anything", GitOperation(call),
          "doctor_snapshot", "Finish or abort it.");
  auto& workspace = AddGate(gates, "manager_workspace", "the checkout is clean",
                            dirty.empty() ? "" : DescribeDirty(dirty), "doctor_snapshot",
                            "Commit or stash them.");
  if (!rules.require_clean_manager_workspace()) Soften(workspace, "warning");
  const bool failed = verified == v1::VERIFICATION_STATUS_FAILED;
  auto& verification =
      AddGate(gates, kVerificationGate, "the work has passed its verification",
              failed ? "its verification failed"
              : verified == v1::VERIFICATION_STATUS_PASSED
                  ? ""
                  : "no verification has passed on the files as they are now",
              "run_task_verification", "Call run_task_verification, or pass allow_unverified.");
  if (!failed && !rules.require_verification_evidence()) Soften(verification, "warning");
  AddGate(gates, "findings", "no required finding is open",
          findings.empty() ? "" : "required findings are open: " + ListSome(findings),
          "update_finding_disposition", "Call update_finding_disposition for each.");
  auto& changes = AddGate(gates, "branch_changes", "there are changes to land",
                          survey.files.empty() ? "the worktree has no changes" : "",
                          "complete_worker_task", "Do the work, or cancel the assignment.");
  if (!examined.ok()) Soften(changes, "unknown");
  AddGate(gates, "planning", "its planning gate is met", planning, "inspect_item",
          "Meet the item's planning gate again.");
  return gates;
}

// Null if there is none. `overridden` is then the gate that allow_unverified passed, if any.
const Gates::Gate* FirstObstacle(const Gates& gates, bool allow_unverified,
                                 const Gates::Gate*& overridden) {
  for (const Gates::Gate& gate : gates.gates()) {
    if (!gate.blocking()) continue;
    if (!allow_unverified || gate.name() != kVerificationGate) return &gate;
    overridden = &gate;
  }
  return nullptr;
}

// Puts the work in the merge queue, unless it is there as it is.
absl::Status Submit(ToolCall& call, const v1::Handoff& handoff,
                    const v1::IntegrateWorkerResultRequest& request, v1::MergeStyle style) {
  ASSIGN_OR_RETURN(const Gates gates, CheckGates(call, handoff));
  const Gates::Gate* overridden = nullptr;
  if (const Gates::Gate* gate = FirstObstacle(gates, request.allow_unverified(), overridden)) {
    return Skipped(NotNow(handoff.id(), " cannot land: ", gate->summary(), "."),
                   gate->next_action());
  }
  ASSIGN_OR_RETURN(const ItemWork item, TasksAround(call.view(), handoff.id()));
  v1::StartRunRequest wish;
  wish.set_workers(call.view().config.run.verify().empty() ? 0 : 1);
  *wish.mutable_environment() = request.environment();
  ASSIGN_OR_RETURN(v1::Run run,
                   Preflight(call.services().project, call.view(), wish, NeedsAgent::kNo));
  run.mutable_settings()->set_merge_style(style);
  ASSIGN_OR_RETURN(const v1::Work work,
                   TaskWorktree(call, handoff.task())
                       .CommitAndSave(absl::StrCat("Worker result for ", item.item_id, ": ",
                                                   OneLine(handoff.task().title()), "\n\n",
                                                   kTaskTrailer, ": ", handoff.id(), "\n")));
  RETURN_IF_ERROR(call.services().archive.Keep(handoff.id(), work.commit()));
  std::string run_id;
  RETURN_IF_ERROR(call.engine().Apply([&](Rules& rules) {
    const absl::StatusOr<std::string> started =
        rules.handoffs.Integrate(run, item, handoff.id(), work);
    if (!started.ok()) return Skipped(started.status(), "Call integrate_worker_result again.");
    run_id = *started;
    if (overridden != nullptr && !run_id.empty())
      rules.records.Log(
          OverrideOf(item.item_id, handoff.id(), overridden->name(), overridden->summary()));
    return absl::OkStatus();
  }));
  return StartLocalWorker(call.services(), run_id, call.env());
}

// The commit, or why there is none; nothing while the queue has yet to say.
std::optional<absl::StatusOr<std::string>> VerdictOn(const State& state,
                                                     const std::string& task_id) {
  const std::string& commit = state.records.handoffs().Find(task_id)->task().integrated_commit();
  if (!commit.empty()) return commit;
  if (!IsHandedOut(state, task_id))
    return Skipped(NotNow(task_id, " was cancelled, or its item was closed meanwhile."),
                   "Call inspect_item.");
  const TaskEntry& task = *state.tasks.Find(task_id);
  if (task.state() == v1::TASK_STATE_MERGING && task.owner() != nullptr) return std::nullopt;
  if (task.state() != v1::TASK_STATE_HELD) {
    return Skipped(NotNow(task_id, " has not landed: ", ReasonFor(state, task), "."),
                   "Then call integrate_worker_result again.");
  }
  const v1::Failure& failure = task.record.failure();
  if (failure.kind() == v1::FAILURE_KIND_UNSPECIFIED) {
    return Skipped(NotNow(task_id, " has left the merge queue, since its item has changed."),
                   "Call inspect_item, then integrate_worker_result again.");
  }
  const bool conflict = failure.kind() == v1::FAILURE_KIND_CONFLICT;
  return absl::AbortedError(absl::StrCat(task_id, " did not land: ", failure.summary(), "\n",
                                         Tail(failure.detail(), kMostDetailBytes), "\n",
                                         conflict
                                             ? "Merge the branch into the worktree and resolve that"
                                             : "Repair that in the worktree",
                                         ", then call finish_work again."));
}

absl::StatusOr<std::string> AwaitLanding(ToolCall& call, const std::string& task_id) {
  std::optional<absl::StatusOr<std::string>> verdict;
  const auto has_verdict = [&](const State& state) {
    verdict = VerdictOn(state, task_id);
    return verdict.has_value();
  };
  Engine& engine = call.engine();
  RETURN_IF_ERROR(
      engine.Await([&] { return engine.Read(has_verdict); }, {kLandingPatience, &call.rpc()})
          .status());
  if (verdict) return *verdict;
  return Skipped(absl::DeadlineExceededError(
                     task_id + " is still in the merge queue, and will land if it passes."),
                 "Call integrate_worker_result again to wait for it.");
}

absl::Status CleanUp(ToolCall& call, const std::string& task_id, bool force,
                     v1::WorktreeCleanupResponse& response) {
  ASSIGN_OR_RETURN(const v1::Handoff handoff, ReadHandoff(call, task_id));
  const TaskWorktree worktree(call, handoff.task());
  if (!worktree.exists()) return Skipped(absl::NotFoundError(handoff.id() + " has no worktree."));
  ASSIGN_OR_RETURN(const TaskWorktree::Survey survey, worktree.Examine());
  const bool live = HasLiveAssignment(handoff);
  if (!force && (survey.dirty || live)) {
    return Skipped(NotNow("The worktree of ", handoff.id(),
                          survey.dirty ? " has uncommitted changes." : " is in use."),
                   "Call finish_work, or pass force; the work is saved either way.");
  }
  ASSIGN_OR_RETURN(const v1::Work work, worktree.Save(survey));
  response.set_saved_ref(git::WorkRef(handoff.id(), work.commit()));
  if (!worktree.RefuseInnerWork(survey).ok()) {
    ASSIGN_OR_RETURN(const std::string aside, worktree.SetAside());
    response.set_kept_path(CleanUtf8(aside));
  }
  RETURN_IF_ERROR(worktree.Remove(/*with_branch=*/!handoff.task().integrated_commit().empty()));
  response.set_task_id(handoff.id());
  response.set_path(CleanUtf8(worktree.path()));
  response.set_removed(true);
  response.set_forced(force);
  return call.engine().Apply([&](Rules& rules) {
    if (live) {
      rules.handoffs.Abandon(handoff.id(), v1::HANDOFF_STATUS_CANCELLED, "its worktree was removed",
                             survey.files.empty() ? v1::Work() : work);
    }
    rules.handoffs.NoteWorktreeRemoved(
        handoff.id(), "the worktree was removed; its work is " + response.saved_ref());
  });
}

absl::Status WorktreeCleanup(ToolCall& call, const v1::WorktreeCleanupRequest& request,
                             v1::WorktreeCleanupResponse& response) {
  RETURN_IF_ERROR(CleanUp(call, request.task_id(), request.force(), response));
  const std::string& aside = response.kept_path();
  return call.Done(absl::StrCat("Removed the worktree; its work is kept as ", response.saved_ref(),
                                aside.empty() ? "" : ", and that of the repositories inside it in ",
                                aside, "."));
}

absl::Status InspectIntegrationGates(ToolCall& call,
                                     const v1::InspectIntegrationGatesRequest& request,
                                     Gates& response) {
  ASSIGN_OR_RETURN(const v1::Handoff handoff, ReadHandoff(call, request.task_id()));
  ASSIGN_OR_RETURN(response, CheckGates(call, handoff));
  const Gates::Gate* overridden = nullptr;
  const Gates::Gate* obstacle = FirstObstacle(response, /*allow_unverified=*/false, overridden);
  response.set_task_id(handoff.id());
  response.set_source_item_id(handoff.task().source_item_id());
  response.set_ok(obstacle == nullptr);
  response.set_next_action(response.ok() ? "Call integrate_worker_result."
                                         : obstacle->next_action());
  return call.Done(
      handoff.id() + (response.ok() ? " can land." : " cannot land: " + obstacle->summary() + "."),
      response.next_action());
}

absl::Status IntegrateWorkerResult(ToolCall& call, const v1::IntegrateWorkerResultRequest& request,
                                   v1::IntegrateWorkerResultResponse& response) {
  ASSIGN_OR_RETURN(*response.mutable_integration(), Integrate(call, request));
  const v1::Integration& done = response.integration();
  return call.Done(
      absl::StrCat(done.task_id(), " has landed as ", git::Abbreviate(done.commit()), "."),
      done.cleaned_up() ? "Call inspect_work_queue." : "Call worktree_cleanup.");
}

}  // namespace

std::vector<std::string> OutOfScope(ToolCall& call, const Strings& surfaces,
                                    const std::vector<std::string>& paths) {
  std::vector<std::string> outside;
  for (const std::string& path : paths) {
    if (call.view().config.run.enforce_scope() &&
        !InScope(surfaces, call.view().config.run.guarded_paths(), path))
      outside.push_back(OneLine(path));
  }
  return outside;
}

absl::StatusOr<v1::Integration> Integrate(ToolCall& call,
                                          const v1::IntegrateWorkerResultRequest& request) {
  ASSIGN_OR_RETURN(const v1::Handoff handoff, ReadHandoff(call, request.task_id()));
  v1::Integration result;
  result.set_root(CleanUtf8(call.root()));
  result.set_task_id(handoff.id());
  result.set_source_item_id(handoff.task().source_item_id());
  result.set_merge_style(request.strategy() != 0 ? request.strategy()
                                                 : call.view().config.run.merge_style());
  result.set_branch(handoff.task().workspace_branch());
  // One that has landed since an earlier call gave up waiting is reported as landed.
  if (handoff.task().integrated_commit().empty())
    RETURN_IF_ERROR(Submit(call, handoff, request, result.merge_style()));
  absl::StatusOr<std::string> commit;
  call.Yielding([&] { commit = AwaitLanding(call, handoff.id()); });
  ASSIGN_OR_RETURN(*result.mutable_commit(), commit);
  call.Refresh();
  if (request.cleanup_after()) {
    v1::WorktreeCleanupResponse cleanup;
    result.set_cleanup_error(MessageOf(CleanUp(call, handoff.id(), /*force=*/false, cleanup)));
    result.set_cleaned_up(cleanup.removed());
  }
  return result;
}

void AddIntegrationTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, InspectIntegrationGates);
  Serve(services, handlers, IntegrateWorkerResult);
  Serve(services, handlers, WorktreeCleanup);
}

}  // namespace platy
