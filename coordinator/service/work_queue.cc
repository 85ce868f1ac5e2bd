#include "coordinator/service/work_queue.h"

#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/service/standing.h"

namespace platy {
namespace {

// What follows from a queue state.
struct Advice {
  v1::QueueState state;
  const char* tool;
  const char* execution_path;
  const char* lifecycle_mode;
};

constexpr Advice kAdvice[] = {
    {v1::QUEUE_STATE_COMPLETED_PENDING_INTEGRATION, "explain_item", "pending_integration",
     "integration"},
    {v1::QUEUE_STATE_ACTIVE, "wait_run", "active", "active"},
    {v1::QUEUE_STATE_PLANNING_BLOCKED, "explain_item", "blocked", "blocked"},
    {v1::QUEUE_STATE_APPROVAL_BLOCKED, "explain_item", "blocked", "blocked"},
    {v1::QUEUE_STATE_CONFIG_BLOCKED, "inspect_session", "blocked", "blocked"},
    {v1::QUEUE_STATE_DIRECT_READY, "start_run", "direct_edit", "simple_direct"},
    {v1::QUEUE_STATE_READY, "start_run", "worker_handoff", "worker_handoff"},
    {v1::QUEUE_STATE_DEPENDENCY_BLOCKED, "explain_item", "blocked", "blocked"},
    {v1::QUEUE_STATE_CLOSED, "create_backlog_items", "closed", "closed"},
    {v1::QUEUE_STATE_EMPTY_BACKLOG, "create_backlog_items", "empty", "empty"},
};

const Advice& AdviceFor(v1::QueueState state) {
  return *std::find_if(std::begin(kAdvice), std::end(kAdvice),
                       [&](const Advice& advice) { return advice.state == state; });
}

bool IsReady(v1::QueueState state) {
  return state == v1::QUEUE_STATE_DIRECT_READY || state == v1::QUEUE_STATE_READY;
}

v1::QueueState QueueStateOf(const Standing& standing, const ProjectView& view) {
  const v1::TaskState task =
      standing.task() ? standing.task()->state() : v1::TASK_STATE_UNSPECIFIED;
  if (task == v1::TASK_STATE_MERGING || task == v1::TASK_STATE_BLOCKED) {
    return v1::QUEUE_STATE_COMPLETED_PENDING_INTEGRATION;
  }
  if (standing.state() == v1::ITEM_STATE_RUNNING || standing.state() == v1::ITEM_STATE_QUEUED) {
    return v1::QUEUE_STATE_ACTIVE;
  }
  if (standing.gate().verdict == Gate::kPlanUnapproved) return v1::QUEUE_STATE_APPROVAL_BLOCKED;
  if (standing.gate().verdict != Gate::kOpen || standing.state() == v1::ITEM_STATE_BLOCKED) {
    return v1::QUEUE_STATE_PLANNING_BLOCKED;
  }
  if (standing.gate().path == v1::EXECUTION_PATH_DIRECT_EDIT) return v1::QUEUE_STATE_DIRECT_READY;
  return view.tip.ok() ? v1::QUEUE_STATE_READY : v1::QUEUE_STATE_CONFIG_BLOCKED;
}

// Candidate and InventoryItem start alike.
template <typename Summary>
void Summarize(const v1::Item& file, Summary& summary) {
  summary.set_item_id(file.id());
  summary.set_title(file.title());
  summary.set_priority(file.priority());
  summary.set_type(file.type());
  summary.set_area(file.area());
  *summary.mutable_owned_surfaces() = file.owned_surfaces();
}

void DescribePlanning(const BacklogItem& item, const Gate& gate, const std::string& root,
                      v1::QueueItem& entry) {
  const bool required = gate.required != v1::PLANNING_GATE_NONE;
  const bool own = item.file->execution_path() != 0 || item.file->planning_gate() != 0;
  auto& policy = *entry.mutable_effective_policy();
  policy.set_execution_path(gate.path);
  policy.set_planning_gate(gate.required);
  policy.set_source(own ? "backlog_item" : "workflow_config");
  policy.set_reason(own ? "set in the item's file" : "the defaults under workflow.execution");

  auto& planning = *entry.mutable_planning();
  planning.set_item_id(item.id());
  planning.set_required_mode(gate.required);
  if (required) planning.set_required_artifact("backlog/plans/" + item.id() + ".yaml");
  if (gate.verdict != Gate::kOpen) planning.add_reasons(HoldReason(item, gate));

  auto& plan = *entry.mutable_plan();
  plan.set_status(required ? "missing" : "not_required");
  if (item.plan != nullptr) {
    plan.set_status(item.plan->problems().empty() ? "valid" : "invalid");
    plan.set_path(root + "/" + item.plan->path());
    plan.set_mode(item.plan->mode());
    plan.set_task_count(item.plan->tasks_size());
    plan.set_requirement_count(item.plan->requirement_count());
    *plan.mutable_errors() = item.plan->problems();
  }
  if (gate.required != v1::PLANNING_GATE_APPROVED_TASK_PLAN) return;
  auto& approval = *entry.mutable_planning_approval();
  approval.set_item_id(item.id());
  approval.set_required(true);
  approval.set_approved(gate.verdict == Gate::kOpen);
  approval.set_reason(approval.approved() ? "the plan is approved as it is"
                                          : HoldReason(item, gate));
}

v1::QueueItem DescribeItem(const Standing& standing, const ProjectView& view, State& state,
                           const std::string& root) {
  const v1::QueueState queue_state = QueueStateOf(standing, view);
  const Advice& advice = AdviceFor(queue_state);
  v1::QueueItem entry;
  Summarize(*standing.item().file, *entry.mutable_candidate());
  entry.mutable_candidate()->set_source("backlog");
  *entry.mutable_candidate()->mutable_external_refs() = standing.item().file->external_refs();
  DescribePlanning(standing.item(), standing.gate(), root, entry);
  entry.set_queue_state(queue_state);
  entry.set_execution_path(advice.execution_path);
  const bool blocked_handoff = entry.execution_path() == "blocked" &&
                               standing.gate().path == v1::EXECUTION_PATH_WORKER_HANDOFF;
  entry.set_lifecycle_mode(blocked_handoff ? "worker_handoff" : advice.lifecycle_mode);
  if (standing.task() != nullptr) entry.set_task_id(standing.task()->id());
  entry.set_ready_to_dispatch(IsReady(queue_state));
  entry.set_recommended_tool(advice.tool);
  entry.set_reason(queue_state == v1::QUEUE_STATE_CONFIG_BLOCKED ? MessageOf(view.tip.status())
                                                                 : standing.Reason(state));
  return entry;
}

void TakeInventory(const Backlog& backlog, int limit, v1::Inventory& inventory) {
  const auto list = [&](const std::vector<const BacklogItem*>& items, auto* entries) {
    for (const BacklogItem* item : items) {
      if (entries->size() == limit) {
        inventory.set_truncated(true);
        break;
      }
      v1::InventoryItem& entry = *entries->Add();
      Summarize(*item->file, entry);
      *entry.mutable_depends_on() = item->file->depends_on();
      for (const BacklogItem* open : item->open_dependencies)
        entry.add_open_dependencies(open->id());
      entry.set_closed(item->closed());
      entry.set_reason(item->closed() ? "closed by commit " + git::Abbreviate(item->closed_by)
                       : !item->problems.empty() ? item->problems.front()
                                                 : DependencyReason(*item));
    }
    return static_cast<int>(items.size());
  };
  inventory.set_total_count(static_cast<int>(backlog.items().size()));
  inventory.set_runnable_count(static_cast<int>(backlog.runnable().size()));
  inventory.set_dependency_blocked_count(
      list(backlog.dependency_blocked(), inventory.mutable_dependency_blocked_items()));
  inventory.set_closed_count(list(backlog.closed(), inventory.mutable_closed_items()));
  inventory.set_invalid_count(list(backlog.invalid(), inventory.mutable_invalid_items()));
}

void Tally(const Standing& standing, v1::QueueState state, int limit, v1::WorkQueue& queue) {
  v1::Inventory& inventory = *queue.mutable_inventory();
  if (IsReady(state)) {
    queue.set_ready_count(queue.ready_count() + 1);
  } else if (state == v1::QUEUE_STATE_ACTIVE) {
    queue.set_active_count(queue.active_count() + 1);
    inventory.set_active_lifecycle_count(queue.active_count());
    if (queue.active_count() > limit) return;
    queue.add_active_item_ids(standing.item().id());
    queue.add_active_task_ids(standing.task()->id());
    inventory.add_active_lifecycle_item_ids(standing.item().id());
  } else if (state == v1::QUEUE_STATE_COMPLETED_PENDING_INTEGRATION) {
    inventory.set_pending_integration_count(inventory.pending_integration_count() + 1);
    if (inventory.pending_integration_count() > limit) return;
    inventory.add_pending_integration_task_ids(standing.task()->id());
  } else {
    queue.set_blocked_count(queue.blocked_count() + 1);
  }
}

// Sets the overall state where no item is runnable.
void ConcludeWithoutItems(const Backlog& backlog, v1::WorkQueue& queue) {
  if (!backlog.invalid().empty()) {
    queue.set_queue_state(v1::QUEUE_STATE_DEPENDENCY_BLOCKED);
    queue.set_reason(backlog.invalid().front()->problems.front());
    queue.mutable_params()->set_item_id(backlog.invalid().front()->id());
  } else {
    const bool empty = backlog.items().empty();
    queue.set_queue_state(empty ? v1::QUEUE_STATE_EMPTY_BACKLOG : v1::QUEUE_STATE_CLOSED);
    queue.set_reason(empty ? "the backlog has no items" : "every item is closed");
  }
  queue.set_lifecycle_mode(AdviceFor(queue.queue_state()).lifecycle_mode);
}

}  // namespace

v1::WorkQueue DescribeQueue(const ProjectView& view, State& state, const std::string& root,
                            int offset, int limit) {
  const Backlog& backlog = *view.backlog;
  v1::WorkQueue queue;
  queue.set_root(root);
  queue.mutable_params()->set_root(root);
  TakeInventory(backlog, limit, *queue.mutable_inventory());

  std::optional<Standing> leader;
  bool any_handoff_ready = false;
  int position = 0;
  for (const BacklogItem* item : backlog.runnable()) {
    const Standing standing(*item, view, state);
    const v1::QueueState item_state = QueueStateOf(standing, view);
    if (!leader || (IsReady(item_state) && queue.ready_count() == 0)) leader = standing;
    any_handoff_ready |= item_state == v1::QUEUE_STATE_READY;
    Tally(standing, item_state, limit, queue);
    if (++position <= offset) continue;
    if (queue.items_size() == limit) {
      queue.mutable_inventory()->set_truncated(true);
    } else {
      (*queue.add_items() = DescribeItem(standing, view, state, root)).set_position(position);
    }
  }

  if (leader) {
    const v1::QueueItem first = DescribeItem(*leader, view, state, root);
    const std::string& id = leader->item().id();
    queue.set_queue_state(any_handoff_ready ? v1::QUEUE_STATE_READY : first.queue_state());
    queue.set_lifecycle_mode(first.lifecycle_mode());
    queue.set_reason(absl::StrCat(id, ": ", first.reason()));
    queue.mutable_params()->set_item_id(id);
    if (first.ready_to_dispatch()) queue.set_next_ready_item_id(id);
  } else {
    ConcludeWithoutItems(backlog, queue);
  }
  queue.set_recommended_tool(AdviceFor(queue.queue_state()).tool);
  const v1::Inventory& inventory = queue.inventory();
  queue.set_summary(
      absl::StrCat(Count(inventory.total_count(), "item"), ": ", queue.ready_count(), " ready, ",
                   queue.active_count() + inventory.pending_integration_count(), " active, ",
                   queue.blocked_count() + inventory.dependency_blocked_count(), " blocked, ",
                   inventory.invalid_count(), " invalid, ", inventory.closed_count(), " closed."));
  if (!view.tip.ok()) queue.add_preflight_warnings(MessageOf(view.tip.status()));
  for (const std::string& warning : backlog.warnings()) {
    if (queue.policy_warnings_size() < limit) queue.add_policy_warnings(warning);
  }
  return queue;
}

}  // namespace platy
