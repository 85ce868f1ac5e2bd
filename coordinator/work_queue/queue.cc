#include "coordinator/work_queue/queue.h"

#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/backlog/plan_file.h"
#include "coordinator/backlog/sections.h"
#include "coordinator/work_queue/advice.h"
#include "coordinator/worktrees/workspace.h"

namespace platy {
namespace {

bool IsUnderWay(v1::QueueState state) {
  return state == v1::QUEUE_STATE_ACTIVE || state == v1::QUEUE_STATE_COMPLETED_PENDING_INTEGRATION;
}

bool IsBlocked(v1::QueueState state) { return !IsReady(state) && !IsUnderWay(state); }

// Null if the task has not been given to anybody since it was last queued.
const v1::Assignment* AssignmentOf(const v1::Handoff& handoff) {
  if (handoff.assignments().empty()) return nullptr;
  const v1::Assignment& last = *handoff.assignments().rbegin();
  return HasEnded(last.status()) == HasEnded(handoff.task().status()) ? &last : nullptr;
}

// Sets the state if a task decides it.
void PlaceByTask(const TaskEntry& task, const Records& records, Place& place) {
  const bool landing =
      task.state() == v1::TASK_STATE_MERGING || task.state() == v1::TASK_STATE_BLOCKED;
  if (task.handed_out()) {
    place.handoff = records.handoffs().Find(task.id());
    const v1::Assignment* assignment = AssignmentOf(*place.handoff);
    if (HasEnded(place.handoff->task().status())) {
      place.state = v1::QUEUE_STATE_COMPLETED_PENDING_INTEGRATION;
      return;
    }
    place.state = v1::QUEUE_STATE_ACTIVE;
    place.tool = assignment == nullptr                                 ? "prepare_worker_handoff"
                 : assignment->status() == v1::HANDOFF_STATUS_PREPARED ? "start_worker_task"
                                                                       : "record_worker_progress";
  } else if (landing) {
    place.state = v1::QUEUE_STATE_COMPLETED_PENDING_INTEGRATION;
    place.tool = "explain_item";
  } else if (task.awaits_start() && (task.record.parked() || !task.record.question().empty())) {
    place.state = v1::QUEUE_STATE_APPROVAL_BLOCKED;
    place.tool = task.record.parked() ? "resume_item" : "say_to_agent";
  } else if (task.state() == v1::TASK_STATE_RUNNING ||
             (task.owner() != nullptr && task.state() != v1::TASK_STATE_FAILED &&
              task.state() != v1::TASK_STATE_CANCELLED)) {
    place.state = v1::QUEUE_STATE_ACTIVE;
  }
}

// Candidate and InventoryItem start alike.
template <typename Summary>
Summary SummaryOf(const v1::Item& file) {
  Summary summary;
  summary.set_item_id(file.id());
  summary.set_title(file.title());
  summary.set_priority(file.priority());
  summary.set_type(file.type());
  summary.set_area(file.area());
  *summary.mutable_owned_surfaces() = file.owned_surfaces();
  return summary;
}

void DescribePlanning(ToolCall& call, const BacklogItem& item, const Gate& gate,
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
  if (required) planning.set_required_artifact(PlanPath(item.id()));
  if (gate.verdict != Gate::kOpen) planning.add_reasons(HoldReason(item, gate));
  entry.set_task_plan_required_for_worktree(required);

  auto& plan = *entry.mutable_plan();
  plan.set_status(required ? "missing" : "not_required");
  if (item.plan == nullptr) return;
  plan.set_status(item.plan->problems().empty() ? "valid" : "invalid");
  plan.set_path(call.Shown(item.plan->path()));
  plan.set_mode(item.plan->mode());
  plan.set_task_count(item.plan->tasks_size());
  plan.set_requirement_count(item.plan->requirement_count());
  *plan.mutable_errors() = item.plan->problems();
}

void TakeInventory(const Backlog& backlog, const Records& records, int limit,
                   v1::Inventory& inventory) {
  const auto list = [&](const std::vector<const BacklogItem*>& items, auto* entries) {
    const int count = static_cast<int>(items.size());
    for (int i = 0; i < std::min(count, limit); ++i)
      *entries->Add() = InventoryOf(*items[i], records);
    if (count > limit) inventory.set_truncated(true);
    return count;
  };
  inventory.set_total_count(static_cast<int>(backlog.items().size()));
  inventory.set_runnable_count(static_cast<int>(backlog.runnable().size()));
  inventory.set_dependency_blocked_count(
      list(backlog.dependency_blocked(), inventory.mutable_dependency_blocked_items()));
  inventory.set_closed_count(list(backlog.closed(), inventory.mutable_closed_items()));
  inventory.set_invalid_count(list(backlog.invalid(), inventory.mutable_invalid_items()));
  int with_evidence = 0;
  for (const auto& [id, evidence] : records.evidence_by_item()) {
    const BacklogItem* item = backlog.Find(id);
    if (item != nullptr && item->closed()) ++with_evidence;
  }
  inventory.set_closed_with_evidence_count(with_evidence);
  inventory.set_closed_without_evidence_count(inventory.closed_count() - with_evidence);
}

void Tally(const Place& place, int limit, v1::WorkQueue& queue) {
  v1::Inventory& inventory = *queue.mutable_inventory();
  const std::string& item_id = place.standing.item().id();
  if (IsReady(place.state)) {
    if (queue.ready_count() == 0) queue.set_next_ready_item_id(item_id);
    queue.set_ready_count(queue.ready_count() + 1);
  } else if (place.state == v1::QUEUE_STATE_ACTIVE) {
    queue.set_active_count(queue.active_count() + 1);
    inventory.set_active_lifecycle_count(queue.active_count());
    if (queue.active_count() > limit) return;
    queue.add_active_item_ids(item_id);
    place.lease != nullptr ? queue.add_active_lease_ids(place.lease->id())
                           : queue.add_active_task_ids(place.standing.task()->id());
    inventory.add_active_lifecycle_item_ids(item_id);
  } else if (place.state == v1::QUEUE_STATE_COMPLETED_PENDING_INTEGRATION) {
    inventory.set_pending_integration_count(inventory.pending_integration_count() + 1);
    if (inventory.pending_integration_count() > limit) return;
    inventory.add_pending_integration_task_ids(place.standing.task()->id());
  } else {
    queue.set_blocked_count(queue.blocked_count() + 1);
  }
}

void AddTopItem(const v1::QueueItem& entry, v1::QueueStatus& status) {
  const v1::Candidate& candidate = entry.candidate();
  const auto start = [&](auto* row) {
    row->set_item_id(candidate.item_id());
    row->set_queue_state(entry.queue_state());
    row->set_recommended_tool(entry.recommended_tool());
    return row;
  };
  if (!entry.active_lease_id().empty()) {
    auto* lease = start(status.add_active_leases());
    lease->set_lease_id(entry.active_lease_id());
    lease->set_owner(entry.active_lease_owner());
  } else if (IsUnderWay(entry.queue_state())) {
    start(status.add_active_tasks())->set_task_id(entry.task_id());
  } else {
    auto* top = start(IsReady(entry.queue_state()) ? status.add_top_ready_items()
                                                   : status.add_top_blocked_items());
    top->set_title(candidate.title());
    top->set_priority(candidate.priority());
    top->set_area(candidate.area());
    top->set_lifecycle_mode(entry.lifecycle_mode());
    top->set_state_description(entry.execution_guidance());
    top->set_reason(entry.reason());
  }
}

v1::QueueStatus::Counts CountsOf(const v1::WorkQueue& queue) {
  const v1::Inventory& inventory = queue.inventory();
  v1::QueueStatus::Counts counts;
  counts.set_total_count(inventory.total_count());
  counts.set_runnable_count(inventory.runnable_count());
  counts.set_ready_count(queue.ready_count());
  counts.set_blocked_count(queue.blocked_count());
  counts.set_dependency_blocked_count(inventory.dependency_blocked_count());
  counts.set_active_count(queue.active_count());
  counts.set_pending_integration_count(inventory.pending_integration_count());
  counts.set_closed_count(inventory.closed_count());
  counts.set_closed_with_evidence_count(inventory.closed_with_evidence_count());
  counts.set_closed_without_evidence_count(inventory.closed_without_evidence_count());
  return counts;
}

}  // namespace

Queue::Queue(ToolCall& call) : call_(call), view_(call.view()) {
  const Decisions none;
  const auto needs_worktree = [&](const BacklogItem* item) {
    const Gate gate = GateOf(*item, view_.config.workflow, none);
    return gate.path == v1::EXECUTION_PATH_WORKER_HANDOFF &&
           (gate.verdict == Gate::kOpen || gate.verdict == Gate::kPlanUnapproved);
  };
  const auto& runnable = view_.backlog->runnable();
  if (view_.tip.ok() && std::any_of(runnable.begin(), runnable.end(), needs_worktree)) {
    dirty_ = ChangesBesidesPlanning(call).value_or(std::vector<std::string>());
  }
}

Place Queue::PlaceOf(const BacklogItem& item, const State& state) const {
  Place place = {Standing(item, view_, state)};
  Gate gate = place.standing.gate();
  gate.reserved_by.clear();
  const auto put = [&](v1::QueueState queue_state, const char* tool = "") {
    place.state = queue_state;
    if (*tool != '\0') place.tool = tool;
    if (*place.tool == '\0') place.tool = AdviceFor(queue_state).tool;
    return place;
  };
  if (item.closed()) return put(v1::QUEUE_STATE_CLOSED, "inspect_work_queue");
  if (!item.problems.empty()) return put(v1::QUEUE_STATE_DEPENDENCY_BLOCKED, "validate_backlog");
  if (!item.open_dependencies.empty()) return put(v1::QUEUE_STATE_DEPENDENCY_BLOCKED);
  if (place.standing.task() != nullptr) PlaceByTask(*place.standing.task(), state.records, place);
  if (place.state != v1::QUEUE_STATE_UNSPECIFIED) return put(place.state);
  place.lease = state.records.LiveLease(v1::LEASE_SCOPE_TASK, item.id());
  if (place.lease != nullptr) return put(v1::QUEUE_STATE_ACTIVE, "list_leases");
  if (gate.verdict == Gate::kPlanUnapproved) return put(v1::QUEUE_STATE_APPROVAL_BLOCKED);
  if (gate.verdict == Gate::kPlanInvalid)
    return put(v1::QUEUE_STATE_PLANNING_BLOCKED, "validate_task_plan");
  if (!HoldReason(item, gate).empty()) return put(v1::QUEUE_STATE_PLANNING_BLOCKED);
  if (gate.path == v1::EXECUTION_PATH_DIRECT_EDIT) return put(v1::QUEUE_STATE_DIRECT_READY);
  if (!view_.tip.ok()) return put(v1::QUEUE_STATE_CONFIG_BLOCKED);
  return put(dirty_.empty() ? v1::QUEUE_STATE_READY : v1::QUEUE_STATE_WORKSPACE_BLOCKED);
}

std::string Queue::ReasonFor(const Place& place, const State& state) const {
  if (place.state == v1::QUEUE_STATE_CONFIG_BLOCKED) return MessageOf(view_.tip.status());
  if (place.state == v1::QUEUE_STATE_WORKSPACE_BLOCKED) return DescribeDirty(dirty_);
  if (IsReady(place.state) && place.standing.state() == v1::ITEM_STATE_READY &&
      place.standing.task() == nullptr) {
    return "its dependencies are closed and its planning gate is met";
  }
  return place.standing.Reason(state);
}

v1::QueueItem Queue::Describe(const Place& place, const State& state) const {
  const BacklogItem& item = place.standing.item();
  const Gate& gate = place.standing.gate();
  const Advice& advice = AdviceFor(place.state);
  v1::QueueItem entry;
  *entry.mutable_candidate() = CandidateOf(item);
  DescribePlanning(call_, item, gate, entry);
  if (gate.required == v1::PLANNING_GATE_APPROVED_TASK_PLAN) {
    *entry.mutable_planning_approval() = ApprovalStateOf(item, gate, state.records);
  }
  entry.set_queue_state(place.state);
  entry.set_execution_path(advice.execution_path);
  const bool blocked_handoff = entry.execution_path() == "blocked" &&
                               place.state != v1::QUEUE_STATE_DEPENDENCY_BLOCKED &&
                               gate.path == v1::EXECUTION_PATH_WORKER_HANDOFF;
  entry.set_lifecycle_mode(blocked_handoff ? "worker_handoff" : advice.lifecycle_mode);
  entry.set_completion_tool(advice.completion_tool);
  entry.set_execution_guidance(advice.description);
  if (place.state == v1::QUEUE_STATE_DIRECT_READY) {
    entry.set_prepare_work_optional(gate.required == v1::PLANNING_GATE_NONE);
    *entry.mutable_minimal_direct_loop() = DirectLoopFor(item.id());
  }
  if (place.standing.task() != nullptr) entry.set_task_id(place.standing.task()->id());
  if (const v1::Assignment* assignment =
          place.handoff != nullptr ? AssignmentOf(*place.handoff) : nullptr) {
    entry.set_assignment_id(assignment->id());
  }
  if (place.lease != nullptr) {
    entry.set_active_lease_id(place.lease->id());
    entry.set_active_lease_owner(place.lease->owner());
  }
  entry.set_ready_to_dispatch(IsReady(place.state));
  entry.set_recommended_tool(place.tool);
  entry.set_reason(ReasonFor(place, state));
  return entry;
}

v1::NextParams Queue::ParamsFor(const v1::QueueItem& entry) const {
  v1::NextParams params;
  params.set_root(CleanUtf8(call_.root()));
  params.set_item_id(entry.candidate().item_id());
  if (entry.queue_state() == v1::QUEUE_STATE_APPROVAL_BLOCKED)
    params.add_item_ids(params.item_id());
  if (IsUnderWay(entry.queue_state())) params.set_task_id(entry.task_id());
  params.set_assignment_id(entry.assignment_id());
  return params;
}

v1::WorkQueue Queue::Survey(const State& state, int offset, int limit) const {
  const Backlog& backlog = *view_.backlog;
  v1::WorkQueue queue;
  queue.set_root(CleanUtf8(call_.root()));
  TakeInventory(backlog, state.records, limit, *queue.mutable_inventory());

  Pager pager(offset, limit, queue.mutable_page());
  std::optional<Place> leader;
  bool any_handoff_ready = false;
  for (const BacklogItem* item : backlog.runnable()) {
    const Place place = PlaceOf(*item, state);
    if (!leader || (IsBlocked(leader->state) && !IsBlocked(place.state))) leader = place;
    any_handoff_ready |= place.state == v1::QUEUE_STATE_READY;
    Tally(place, limit, queue);
    if (!pager.Takes()) continue;
    v1::QueueItem& entry = *queue.add_items() = Describe(place, state);
    entry.set_position(queue.page().total());
    if (entry.task_plan_required_for_worktree()) queue.set_require_task_plan(true);
  }
  if (queue.page().has_next_offset()) queue.mutable_inventory()->set_truncated(true);
  Conclude(leader ? &*leader : nullptr, state, queue);
  if (IsReady(queue.queue_state()) && any_handoff_ready)
    queue.set_queue_state(v1::QUEUE_STATE_READY);

  if (!view_.tip.ok()) queue.add_preflight_warnings(MessageOf(view_.tip.status()));
  if (!dirty_.empty()) queue.add_preflight_warnings(DescribeDirty(dirty_));
  if (const auto lease = state.records.decisions().reserved.find("");
      lease != state.records.decisions().reserved.end()) {
    queue.add_preflight_warnings("the project is leased to " + OneLine(lease->second, 80));
  }
  for (const std::string& warning : backlog.warnings()) {
    if (queue.policy_warnings_size() < limit) queue.add_policy_warnings(warning);
  }
  return queue;
}

void Queue::Conclude(const Place* leader, const State& state, v1::WorkQueue& queue) const {
  const Backlog& backlog = *view_.backlog;
  v1::QueueItem first;
  if (leader != nullptr || !backlog.invalid().empty()) {
    first =
        Describe(leader != nullptr ? *leader : PlaceOf(*backlog.invalid().front(), state), state);
    queue.set_reason(absl::StrCat(first.candidate().item_id(), ": ", first.reason()));
  } else {
    const bool empty = backlog.items().empty();
    const Advice& advice =
        AdviceFor(empty ? v1::QUEUE_STATE_EMPTY_BACKLOG : v1::QUEUE_STATE_CLOSED);
    first.set_queue_state(advice.state);
    first.set_lifecycle_mode(advice.lifecycle_mode);
    first.set_recommended_tool(advice.tool);
    queue.set_reason(empty ? "the backlog has no items" : "every item is closed");
  }
  queue.set_queue_state(first.queue_state());
  queue.set_lifecycle_mode(first.lifecycle_mode());
  queue.set_recommended_tool(first.recommended_tool());
  *queue.mutable_params() = ParamsFor(first);
  *queue.mutable_hints() =
      HintsFor(first.queue_state(), first.recommended_tool(), first.candidate().item_id());
  const v1::Inventory& inventory = queue.inventory();
  queue.set_summary(
      absl::StrCat(Count(inventory.total_count(), "item"), ": ", queue.ready_count(), " ready, ",
                   queue.active_count() + inventory.pending_integration_count(), " active, ",
                   queue.blocked_count() + inventory.dependency_blocked_count(), " blocked, ",
                   inventory.invalid_count(), " invalid, ", inventory.closed_count(), " closed."));
}

v1::QueueStatus Queue::Summarize(const State& state, int limit) const {
  const v1::WorkQueue queue = Survey(state, 0, limit);
  v1::QueueStatus status;
  status.set_root(queue.root());
  status.set_queue_state(queue.queue_state());
  status.set_lifecycle_mode(queue.lifecycle_mode());
  status.set_next_ready_item_id(queue.next_ready_item_id());
  *status.mutable_counts() = CountsOf(queue);
  std::set<v1::QueueState> states = {queue.queue_state()};
  // Each of the three lists has the limit to itself.
  int ready = 0, blocked = 0, under_way = 0;
  for (const auto* items : {&view_.backlog->runnable(), &view_.backlog->dependency_blocked()}) {
    for (const BacklogItem* item : *items) {
      if (blocked > limit && !item->open_dependencies.empty()) break;
      const Place place = PlaceOf(*item, state);
      if (++(IsReady(place.state) ? ready : IsBlocked(place.state) ? blocked : under_way) > limit)
        continue;
      AddTopItem(Describe(place, state), status);
      states.insert(place.state);
    }
  }
  status.set_truncated(std::max({ready, blocked, under_way}) > limit);
  for (const v1::QueueState each : states) {
    auto& description = *status.add_state_descriptions();
    description.set_queue_state(each);
    description.set_description(AdviceFor(each).description);
  }
  *status.mutable_preflight_warnings() = queue.preflight_warnings();
  status.set_recommended_tool(queue.recommended_tool());
  status.set_reason(queue.reason());
  *status.mutable_hints() = queue.hints();
  status.mutable_hints()->clear_schemas_likely_needed_next();
  return status;
}

v1::Candidate CandidateOf(const BacklogItem& item) {
  auto candidate = SummaryOf<v1::Candidate>(*item.file);
  candidate.set_source("backlog");
  *candidate.mutable_external_refs() = item.file->external_refs();
  return candidate;
}

v1::InventoryItem InventoryOf(const BacklogItem& item, const Records& records) {
  auto entry = SummaryOf<v1::InventoryItem>(*item.file);
  *entry.mutable_depends_on() = item.file->depends_on();
  for (const BacklogItem* open : item.open_dependencies) entry.add_open_dependencies(open->id());
  entry.set_closed(item.closed());
  entry.set_runnable(item.runnable());
  entry.set_evidence_count(static_cast<int>(records.EvidenceOf(item.id()).size()));
  entry.set_has_evidence(entry.evidence_count() > 0);
  entry.set_reason(item.closed()            ? ClosedReason(item)
                   : item.runnable()        ? "its dependencies are closed"
                   : !item.problems.empty() ? item.problems.front()
                                            : DependencyReason(item));
  return entry;
}

v1::ApprovalState ApprovalStateOf(const BacklogItem& item, const Gate& gate,
                                  const Records& records) {
  const v1::Approval* newest = records.PlanningApprovalOf(item.id());
  const auto& approved = records.decisions().approved_plans;
  const auto digest = approved.find(item.id());
  v1::ApprovalState state;
  state.set_item_id(item.id());
  state.set_required(gate.required == v1::PLANNING_GATE_APPROVED_TASK_PLAN);
  state.set_approved(digest != approved.end() &&
                     digest->second == (item.plan != nullptr ? item.plan->digest() : ""));
  if (newest == nullptr) {
    state.set_reason("no approval has been asked for");
    return state;
  }
  state.set_approval_id(newest->id());
  state.set_status(newest->status());
  const bool lapsed = digest != approved.end() && !state.approved();
  state.set_reason(absl::StrCat(newest->id(), lapsed ? " approved a plan that has changed since"
                                                     : " is " + Spell(newest->status())));
  return state;
}

Strings HeadingsOf(const BacklogItem& item) {
  std::set<std::string> titles;
  for (const Section& section : FindSections(item.file->body())) titles.insert(section.title);
  return {titles.begin(), titles.end()};
}

void WarnOfDeprecated(const v1::Deprecated& arguments, Strings& warnings) {
  constexpr char kInstead[] =
      " is ignored; set planning_gate on the item, or under workflow.execution";
  if (arguments.has_require_task_plan()) warnings.Add(absl::StrCat("require_task_plan", kInstead));
  if (arguments.has_require_planning_approval())
    warnings.Add(absl::StrCat("require_planning_approval", kInstead));
}

}  // namespace platy
