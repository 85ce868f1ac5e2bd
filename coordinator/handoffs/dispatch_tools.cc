// Choosing ready items, and giving them to a host.
#include "absl/strings/str_join.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/handoffs/dispatch.h"
#include "coordinator/handoffs/handlers.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "coordinator/work_queue/queue.h"

namespace platy {
namespace {

struct Choice {
  // The item that was named, or else those that are ready, in the queue's order.
  std::vector<v1::QueueItem> ready;
  // If none is ready: the item that was named, or else the first runnable one, if any.
  v1::QueueItem obstacle;
  v1::WorkQueue queue;
  absl::Status leased;
};

absl::StatusOr<Choice> Choose(ToolCall& call, const std::string& item_id, bool only_handoffs) {
  // More than any call takes, so that those with overlapping surfaces can be passed over.
  constexpr size_t kMostChoices = 200;
  RETURN_IF_ERROR(call.CheckConfig());
  std::vector<const BacklogItem*> items = call.view().backlog->runnable();
  if (!item_id.empty()) {
    ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(item_id));
    items = {item};
  }
  const Queue queue(call);
  Choice choice;
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    choice.leased = RefuseIfLeased(state);
    choice.queue = queue.Survey(state, 0, 10);
    for (const BacklogItem* item : items) {
      const Place place = queue.PlaceOf(*item, state);
      if (place.state == v1::QUEUE_STATE_READY || (!only_handoffs && IsReady(place.state))) {
        choice.ready.push_back(queue.Describe(place, state));
        if (choice.ready.size() == kMostChoices) return;
      } else if (!choice.obstacle.has_candidate()) {
        choice.obstacle = queue.Describe(place, state);
      }
    }
  }));
  return choice;
}

absl::Status WhyNone(const Choice& choice) {
  const v1::QueueItem& obstacle = choice.obstacle;
  if (!obstacle.has_candidate())
    return absl::NotFoundError(absl::StrCat("Nothing is ready: ", choice.queue.reason(), "."));
  const bool is_direct = obstacle.queue_state() == v1::QUEUE_STATE_DIRECT_READY;
  return NotNow(obstacle.candidate().item_id(), " is ", Spell(obstacle.queue_state()), ": ",
                is_direct ? "its execution_path is direct_edit" : obstacle.reason(), ".");
}

std::string ToolAfter(const Choice& choice) {
  return Or(choice.obstacle.recommended_tool(), choice.queue.recommended_tool());
}

// Takes one item as far as the request says.
absl::Status DispatchItem(ToolCall& call, const v1::DispatchReadyWorkRequest& request,
                          v1::Dispatched::Item& entry) {
  ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(entry.item_id()));
  ASSIGN_OR_RETURN(v1::Handoff handoff, QueueTask(call, *item, request.terms().worker()));
  entry.set_status("queued");
  if (!request.has_prepare_handoffs() || request.prepare_handoffs()) {
    const absl::Status assigned = Assign(call, handoff, request.terms(), "");
    RETURN_IF_ERROR(call.engine().Apply([&](Rules& rules) {
      if (!assigned.ok()) {
        rules.handoffs.Abandon(handoff.id(), v1::HANDOFF_STATUS_FAILED, MessageOf(assigned));
      } else if (request.auto_start()) {
        v1::Turn turn;
        turn.set_assignment_id(Current(handoff).id());
        handoff = rules.handoffs.Start(turn, "").value_or(handoff);
      }
    }));
    RETURN_IF_ERROR(assigned);
    entry.set_status(request.auto_start() ? "started" : "prepared");
    *entry.mutable_assignment() = Current(handoff);
  }
  *entry.mutable_task() = handoff.task();
  return absl::OkStatus();
}

absl::Status CommitArtifactsOf(ToolCall& call, const v1::DispatchReadyWorkRequest& request,
                               const std::vector<v1::QueueItem>& items, v1::Dispatched& result) {
  const bool by_default = call.view().config.workflow.dispatch().auto_commit_artifacts_default();
  if (request.dry_run() ||
      !(request.has_auto_commit_artifacts() ? request.auto_commit_artifacts() : by_default))
    return absl::OkStatus();
  v1::CommitPlanningArtifactsRequest commit;
  for (const v1::QueueItem& item : items) {
    if (commit.item_ids_size() < request.max_tasks())
      commit.add_item_ids(item.candidate().item_id());
  }
  v1::CommitPlanningArtifactsResponse committed;
  RETURN_IF_ERROR(CommitPlanningFiles(call, commit, committed));
  if (!committed.rejected_paths().empty()) {
    result.add_preflight_warnings(
        "no planning file was committed, since others have changed too, such as " +
        committed.rejected_paths(0));
  }
  return absl::OkStatus();
}

// Hands out up to max_tasks of the items, which are ready for it.
absl::StatusOr<v1::Dispatched> Dispatch(ToolCall& call, const v1::DispatchReadyWorkRequest& request,
                                        const std::vector<v1::QueueItem>& items) {
  v1::Dispatched result;
  result.set_root(CleanUtf8(call.root()));
  result.set_requested(request.max_tasks());
  result.set_available_before_dispatch(static_cast<int>(items.size()));
  result.set_execution_mode(request.terms().execution_mode() != 0
                                ? request.terms().execution_mode()
                                : v1::EXECUTION_MODE_MANUAL_HANDOFF);
  WarnOfDeprecated(request.deprecated(), *result.mutable_preflight_warnings());
  if (!items.empty()) RETURN_IF_ERROR(CommitArtifactsOf(call, request, items, result));
  for (const v1::QueueItem& item : items) {
    if (result.selected() == request.max_tasks() || result.failed() > 0) break;
    v1::Dispatched::Item& entry = *result.add_items();
    entry.set_item_id(item.candidate().item_id());
    entry.set_title(item.candidate().title());
    entry.set_status("preview");
    const absl::Status status =
        request.dry_run() ? absl::OkStatus() : DispatchItem(call, request, entry);
    entry.set_reason(status.ok() ? item.reason() : MessageOf(status));
    if (!status.ok()) entry.set_status(IsSkipped(status) ? "skipped" : "failed");
    result.set_selected(result.selected() + (IsSkipped(status) ? 0 : 1));
    result.set_failed(entry.status() == "failed" ? 1 : 0);
    result.set_dispatched(result.dispatched() + (entry.has_task() ? 1 : 0));
    result.set_prepared(result.prepared() + (entry.has_assignment() ? 1 : 0));
    result.set_started(result.started() + (entry.status() == "started" ? 1 : 0));
  }
  result.set_stopped_reason(items.empty()                              ? "no_runnable_items"
                            : request.dry_run()                        ? "dry_run"
                            : result.failed() > 0                      ? "dispatch_failed"
                            : result.selected() == request.max_tasks() ? "max_tasks_reached"
                                                                       : "selection_exhausted");
  return result;
}

absl::Status DispatchReadyWork(ToolCall& call, const v1::DispatchReadyWorkRequest& request,
                               v1::DispatchReadyWorkResponse& response) {
  ASSIGN_OR_RETURN(Choice choice, Choose(call, request.item_id(), /*only_handoffs=*/true));
  if (!choice.leased.ok()) choice.ready.clear();
  v1::Dispatched& result = *response.mutable_dispatch();
  ASSIGN_OR_RETURN(result, Dispatch(call, request, choice.ready));
  result.mutable_preflight_warnings()->MergeFrom(choice.queue.preflight_warnings());
  if (!choice.leased.ok()) {
    result.set_stopped_reason("project_leased");
    return call.Skip(choice.leased, "Call list_leases.");
  }
  if (choice.ready.empty()) {
    const v1::QueueState state = choice.obstacle.queue_state();
    const bool by_policy =
        state == v1::QUEUE_STATE_PLANNING_BLOCKED || state == v1::QUEUE_STATE_APPROVAL_BLOCKED ||
        state == v1::QUEUE_STATE_CONFIG_BLOCKED || state == v1::QUEUE_STATE_WORKSPACE_BLOCKED ||
        state == v1::QUEUE_STATE_DIRECT_READY;
    if (!by_policy) return call.Skip(WhyNone(choice), "Call " + ToolAfter(choice) + ".");
    result.set_stopped_reason("policy_blocked");
    return call.Fail(WhyNone(choice), "Call " + ToolAfter(choice) + ".");
  }
  const std::string& last_reason = result.items().rbegin()->reason();
  if (result.failed() > 0)
    return call.Fail(absl::InternalError(last_reason),
                     "Repair that, then call dispatch_ready_work again.");
  if (request.dry_run())
    return call.Done(absl::StrCat("Would hand out ", Count(result.selected(), "task"), "."),
                     "Call again without dry_run.");
  if (result.dispatched() == 0) return call.Skip(NotNow(last_reason));
  return call.Done(absl::StrCat("Handed out ", Count(result.dispatched(), "task"), "."),
                   result.prepared() > 0 ? "Have each done in its worktree, then call finish_work."
                                         : "Call prepare_worker_handoff for each.");
}

v1::HostAction DirectAction(ToolCall& call, const v1::QueueItem& item) {
  v1::HostAction action;
  action.set_kind("direct_edit");
  action.set_item_id(item.candidate().item_id());
  action.set_summary(
      absl::StrCat("Do ", action.item_id(), " in the checkout: ", item.candidate().title()));
  for (const auto& step : item.minimal_direct_loop().steps())
    action.add_instructions(step.summary());
  action.set_worktree_path(CleanUtf8(call.root()));
  action.add_next_tools("get_backlog_item");
  action.add_next_tools("complete_backlog_item");
  return action;
}

v1::HostAction WorktreeAction(const v1::Dispatched::Item& item) {
  const v1::Assignment& assignment = item.assignment();
  v1::HostAction action;
  action.set_kind("run_in_worktree");
  action.set_summary(
      absl::StrCat("Do ", assignment.task_id(), " in its worktree: ", item.task().title()));
  action.add_instructions(
      "Follow the bundle's brief in worktree_path, and nowhere else; or run `platy worker-agent` "
      "there.");
  action.add_instructions("Call run_task_verification, then finish_work, with the assignment_id.");
  action.set_item_id(item.item_id());
  action.set_task_id(assignment.task_id());
  action.set_assignment_id(assignment.id());
  action.set_worker(assignment.worker());
  action.set_worktree_path(assignment.worktree_path());
  *action.mutable_bundle() = assignment.bundle();
  for (const char* tool : {"start_worker_task", "run_task_verification", "finish_work"})
    action.add_next_tools(tool);
  return action;
}

void DescribePersistence(bool any_direct, bool any_worktree, v1::PrepareWorkResponse& response) {
  constexpr const char* kKinds[][4] = {
      {"not_prepared", "none", "", "Nothing was prepared."},
      {"direct_guidance", "response_only", "complete_backlog_item",
       "This is only guidance; nothing is stored until the item is completed."},
      {"worktree_prepared", "durable_task_lifecycle", "finish_work",
       "The tasks and their assignments are stored."},
      {"mixed_prepared", "mixed_response_and_durable", "",
       "The handed-out tasks are stored; the direct items are only guidance."}};
  const auto& [state, persistence, next_tool, summary] =
      kKinds[(any_direct ? 1 : 0) + (any_worktree ? 2 : 0)];
  response.set_prepared_state(state);
  response.set_persistence(persistence);
  response.set_durable_next_tool(next_tool);
  response.set_persistence_summary(summary);
  response.set_state_persisted(any_worktree);
}

absl::Status PrepareWork(ToolCall& call, const v1::PrepareWorkRequest& request,
                         v1::PrepareWorkResponse& response) {
  ASSIGN_OR_RETURN(const Choice choice, Choose(call, request.item_id(), /*only_handoffs=*/false));
  response.set_queue_summary(choice.queue.summary());
  response.set_ready_count(choice.queue.ready_count());
  response.set_blocked_count(choice.queue.blocked_count());
  if (request.include_queue_snapshot()) *response.mutable_queue() = choice.queue;
  WarnOfDeprecated(request.deprecated(), *response.mutable_policy_warnings());

  // Direct items keep their turn; the handoffs among the first max_tasks get theirs together.
  absl::Status why_none = choice.leased.ok() ? WhyNone(choice) : choice.leased;
  std::vector<v1::QueueItem> handoffs;
  for (size_t i = 0; choice.leased.ok() && i < choice.ready.size(); ++i) {
    if (choice.ready[i].queue_state() == v1::QUEUE_STATE_READY) {
      handoffs.push_back(choice.ready[i]);
    } else if (static_cast<int>(i) < request.max_tasks()) {
      *response.add_host_actions() = DirectAction(call, choice.ready[i]);
    }
  }
  const int direct = response.host_actions_size();
  if (!handoffs.empty() && direct < request.max_tasks()) {
    v1::DispatchReadyWorkRequest dispatch;
    dispatch.set_max_tasks(request.max_tasks() - direct);
    *dispatch.mutable_terms() = request.terms();
    if (request.has_auto_commit_artifacts())
      dispatch.set_auto_commit_artifacts(request.auto_commit_artifacts());
    ASSIGN_OR_RETURN(*response.mutable_dispatch(), Dispatch(call, dispatch, handoffs));
    for (v1::Dispatched::Item& item : *response.mutable_dispatch()->mutable_items()) {
      if (!item.has_assignment()) {
        why_none = NotNow(item.reason());
        continue;
      }
      *response.add_host_actions() = WorktreeAction(item);
    }
  }
  for (const v1::HostAction& action : response.host_actions())
    response.add_selected_item_ids(action.item_id());
  DescribePersistence(direct > 0, response.host_actions_size() > direct, response);
  if (!response.host_actions().empty()) {
    return call.Done("Prepared " + absl::StrJoin(response.selected_item_ids(), ", ") + ".",
                     "Follow each of host_actions.");
  }
  v1::HostAction& action = *response.add_host_actions();
  action.set_kind("inspect_or_recover");
  action.set_summary(MessageOf(why_none));
  action.add_next_tools(choice.leased.ok() ? ToolAfter(choice) : "list_leases");
  action.add_instructions("Call " + action.next_tools(0) + ".");
  return response.dispatch().failed() > 0 ? call.Fail(why_none, action.instructions(0))
                                          : call.Skip(why_none, action.instructions(0));
}

absl::Status DispatchNextWork(ToolCall& call, const v1::DispatchNextWorkRequest&,
                              v1::DispatchNextWorkResponse& response) {
  ASSIGN_OR_RETURN(const Choice choice, Choose(call, "", /*only_handoffs=*/true));
  RETURN_IF_ERROR(choice.leased);
  absl::Status why_none = Skipped(WhyNone(choice), "Call " + ToolAfter(choice) + ".");
  for (const v1::QueueItem& entry : choice.ready) {
    const absl::StatusOr<v1::Handoff> handoff =
        QueueTask(call, *call.view().backlog->Find(entry.candidate().item_id()), "");
    why_none = handoff.status();
    if (IsSkipped(why_none)) continue;
    RETURN_IF_ERROR(why_none);
    *response.mutable_candidate() = entry.candidate();
    *response.mutable_task() = handoff->task();
    return call.Done("Queued " + handoff->id() + ".", "Call prepare_worker_handoff.");
  }
  return why_none;
}

absl::Status CommitPlanningArtifacts(ToolCall& call,
                                     const v1::CommitPlanningArtifactsRequest& request,
                                     v1::CommitPlanningArtifactsResponse& response) {
  RETURN_IF_ERROR(CommitPlanningFiles(call, request, response));
  const std::vector<std::string> rejected(response.rejected_paths().begin(),
                                          response.rejected_paths().end());
  if (!rejected.empty()) {
    return call.Fail(NotNow("other files have changed too: ", ListSome(rejected)),
                     "Commit or stash those, or widen item_ids or include_project_config.");
  }
  if (response.accepted_paths().empty())
    return call.Skip(absl::NotFoundError("No planning file has changed."));
  return call.Done(absl::StrCat(request.dry_run() ? "Would commit " : "Committed ",
                                Count(response.accepted_paths_size(), "file"), "."));
}

}  // namespace

void AddDispatchTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, PrepareWork);
  Serve(services, handlers, DispatchReadyWork);
  Serve(services, handlers, DispatchNextWork);
  Serve(services, handlers, CommitPlanningArtifacts);
}

}  // namespace platy
