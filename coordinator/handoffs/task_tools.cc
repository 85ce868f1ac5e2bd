// Handed-out tasks and their worktrees, one step at a time.
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/handoffs/bundle.h"
#include "coordinator/handoffs/dispatch.h"
#include "coordinator/handoffs/handlers.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "coordinator/worktrees/task_worktree.h"

namespace platy {
namespace {

constexpr int kMostTasksOfItem = 1000;

absl::Status ClaimNextTask(ToolCall& call, const v1::ClaimNextTaskRequest& request,
                           v1::TaskResponse& response) {
  return call.Conclude([&](Rules& rules) {
    ASSIGN_OR_RETURN(
        const v1::Handoff handoff,
        rules.handoffs.ClaimOldest(request.worker(), Or(request.claimant(), "runner")));
    *response.mutable_task() = handoff.task();
    return call.Done("Claimed " + handoff.id() + ".", "Call prepare_worker_handoff.");
  });
}

void DescribeWorktree(const TaskWorktree& worktree, const v1::HandoffTask& task,
                      v1::WorktreeResponse& response) {
  response.set_task_id(task.id());
  response.set_path(CleanUtf8(worktree.path()));
  response.set_branch(worktree.branch());
  response.set_base_ref(task.workspace_base_ref());
  response.set_exists(worktree.exists());
  response.set_ready(response.exists());
}

absl::Status WorktreeCreate(ToolCall& call, const v1::WorktreeCreateRequest& request,
                            v1::WorktreeResponse& response) {
  ASSIGN_OR_RETURN(v1::Handoff handoff, ReadHandoff(call, request.task_id()));
  const TaskWorktree worktree(call, handoff.task());
  response.set_created(!worktree.exists());
  if (response.created()) {
    RETURN_IF_ERROR(RequireCleanCheckout(call));
    RETURN_IF_ERROR(GiveWorktree(call, handoff, request.base_ref()));
  }
  DescribeWorktree(worktree, handoff.task(), response);
  return response.created()
             ? call.Done("Made the worktree " + response.path() + ".")
             : call.Skip(absl::AlreadyExistsError(handoff.id() + " has a worktree already."));
}

absl::Status WorktreeStatus(ToolCall& call, const v1::WorktreeStatusRequest& request,
                            v1::WorktreeResponse& response) {
  ASSIGN_OR_RETURN(const v1::Handoff handoff, ReadHandoff(call, request.task_id()));
  const TaskWorktree worktree(call, handoff.task());
  RETURN_IF_ERROR(worktree.Require());
  DescribeWorktree(worktree, handoff.task(), response);
  return call.Done("The worktree is " + response.path() + ".");
}

absl::Status PrepareWorkerHandoff(ToolCall& call, const v1::PrepareWorkerHandoffRequest& request,
                                  v1::AssignmentResponse& response) {
  v1::Handoff handoff;
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    if (request.task_id().empty()) {
      ASSIGN_OR_RETURN(handoff, OldestQueued(state, request.terms().worker()));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const v1::Handoff* found, FindHandoff(state, request.task_id()));
    handoff = *found;
    return absl::OkStatus();
  }));
  if (HasEnded(handoff.task().status()))
    return Skipped(NotNow(handoff.id(), " is ", Spell(handoff.task().status()), "."),
                   "Call inspect_work_queue.");
  const bool assigned = HasLiveAssignment(handoff);
  if (!assigned) {
    if (!TaskWorktree(call, handoff.task()).exists()) RETURN_IF_ERROR(RequireCleanCheckout(call));
    RETURN_IF_ERROR(Assign(call, handoff, request.terms(), request.base_ref()));
  }
  *response.mutable_assignment() = Current(handoff);
  const std::string& id = response.assignment().id();
  if (assigned)
    return call.Skip(
        absl::AlreadyExistsError(absl::StrCat(handoff.id(), " is assigned already, as ", id, ".")));
  return call.Done("Prepared " + id + ".", "Have it done in its worktree, then call finish_work.");
}

absl::Status GenerateTaskBundle(ToolCall& call, const v1::GenerateTaskBundleRequest& request,
                                v1::GenerateTaskBundleResponse& response) {
  ASSIGN_OR_RETURN(const v1::Handoff handoff, ReadHandoff(call, request.task_id()));
  RETURN_IF_ERROR(TaskWorktree(call, handoff.task()).Require());
  ASSIGN_OR_RETURN(*response.mutable_bundle(),
                   MakeBundle(call, handoff.task(), request.verification_command(),
                              v1::EXECUTION_MODE_UNSPECIFIED));
  return call.Done("The bundle of " + handoff.id() + ".");
}

v1::HandoffStatus StatusOf(v1::TaskState state) {
  switch (state) {
    case v1::TASK_STATE_RUNNING:
      return v1::HANDOFF_STATUS_RUNNING;
    case v1::TASK_STATE_MERGING:
    case v1::TASK_STATE_BLOCKED:
    case v1::TASK_STATE_LANDED:
      return v1::HANDOFF_STATUS_COMPLETED;
    case v1::TASK_STATE_FAILED:
      return v1::HANDOFF_STATUS_FAILED;
    case v1::TASK_STATE_CANCELLED:
      return v1::HANDOFF_STATUS_CANCELLED;
    default:
      return v1::HANDOFF_STATUS_QUEUED;
  }
}

// Sets `shown` if a run has, or had, the task.
absl::Status DescribeTaskOfRun(Store& store, const std::string& task_id, v1::HandoffTask& shown) {
  ASSIGN_OR_RETURN(const std::vector<std::string> records,
                   store.History(RowKind::kTask, ItemOfTask(task_id), kMostTasksOfItem));
  for (const std::string& bytes : records) {
    v1::Task task;
    if (!task.ParseFromString(bytes) || task.spec().id() != task_id) continue;
    // A task that a host gave back, and that no agent has had since, is as the host left it.
    if (!shown.id().empty() && (!task.holder().empty() || task.attempts() == 0 ||
                                StatusOf(task.state()) == v1::HANDOFF_STATUS_QUEUED))
      continue;
    shown.set_id(task_id);
    shown.set_source_item_id(task.spec().item_id());
    shown.set_title(task.spec().title());
    shown.set_status(StatusOf(task.state()));
    shown.set_integrated_commit(task.landed_commit());
  }
  return absl::OkStatus();
}

absl::Status InspectTask(ToolCall& call, const v1::InspectTaskRequest& request,
                         v1::TaskResponse& response) {
  v1::HandoffTask& task = *response.mutable_task() =
      ReadHandoff(call, request.task_id()).value_or(v1::Handoff()).task();
  RETURN_IF_ERROR(DescribeTaskOfRun(call.services().store, CleanId(request.task_id()), task));
  if (task.id().empty())
    return Skipped(absl::NotFoundError("There is no task " + CleanId(request.task_id()) + "."),
                   "Call list_tasks.");
  return call.Done(absl::StrCat(task.id(), " is ", Spell(task.status()), "."));
}

absl::Status ListTasks(ToolCall& call, const v1::ListTasksRequest& request,
                       v1::ListTasksResponse& response) {
  const std::string item_id = CleanId(request.item_id());
  Pager pager(request, response.mutable_page());
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const v1::Handoff& handoff : state.records.handoffs().all()) {
      const v1::HandoffTask& task = handoff.task();
      if ((item_id.empty() || item_id == task.source_item_id()) &&
          (request.status() == 0 || request.status() == task.status()) && pager.Takes()) {
        *response.add_tasks() = task;
      }
    }
  }));
  return Listed(call, response.page(), "task");
}

absl::Status InspectWorkerAssignment(ToolCall& call,
                                     const v1::InspectWorkerAssignmentRequest& request,
                                     v1::AssignmentResponse& response) {
  const std::string id = CleanId(request.assignment_id());
  const v1::Handoff handoff =
      ReadHandoff(call, id.substr(0, id.rfind("-A"))).value_or(v1::Handoff());
  for (const v1::Assignment& assignment : handoff.assignments()) {
    if (assignment.id() != id) continue;
    *response.mutable_assignment() = assignment;
    return call.Done(absl::StrCat(id, " is ", Spell(assignment.status()), "."));
  }
  return Skipped(absl::NotFoundError("There is no assignment " + id + "."), "Call list_tasks.");
}

absl::Status InspectWorktreeChanges(ToolCall& call,
                                    const v1::InspectWorktreeChangesRequest& request,
                                    v1::InspectWorktreeChangesResponse& response) {
  ASSIGN_OR_RETURN(const v1::Handoff handoff, ReadHandoff(call, request.task_id()));
  const TaskWorktree worktree(call, handoff.task());
  ASSIGN_OR_RETURN(const TaskWorktree::Survey survey, worktree.Examine());
  ASSIGN_OR_RETURN(*response.mutable_changes(),
                   worktree.Describe(survey, request.max_diff_bytes()));
  return call.Done(response.changes().state_reason() + ".");
}

}  // namespace

void AddTaskTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, ClaimNextTask);
  Serve(services, handlers, WorktreeCreate);
  Serve(services, handlers, WorktreeStatus);
  Serve(services, handlers, PrepareWorkerHandoff);
  Serve(services, handlers, GenerateTaskBundle);
  Serve(services, handlers, InspectTask);
  Serve(services, handlers, ListTasks);
  Serve(services, handlers, InspectWorkerAssignment);
  Serve(services, handlers, InspectWorktreeChanges);
}

}  // namespace platy
