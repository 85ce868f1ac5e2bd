#include "coordinator/platypus/handoffs.h"

#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/platypus/json_text.h"

namespace platy::platypus {
namespace {

template <typename Find>
absl::StatusOr<v1::Handoff> Read(ToolCall& call, Find find) {
  v1::Handoff handoff;
  RETURN_IF_ERROR(call.WithState([&](State& state) {
    ASSIGN_OR_RETURN(const v1::Handoff* found, find(state));
    handoff = *found;
    return absl::OkStatus();
  }));
  return handoff;
}

}  // namespace

std::string ItemIdOf(const std::string& task_id) {
  const std::string item_id = task_id.substr(0, task_id.rfind("-T"));
  return IsTaskId(task_id) ? item_id : task_id;
}

bool IsHandedOut(State& state, const std::string& task_id) {
  const TaskEntry* task = state.graph().Find(task_id);
  return task != nullptr && task->handed_out();
}

absl::StatusOr<const v1::Handoff*> FindHandoff(State& state, const std::string& task_id) {
  const v1::Handoff* handoff = state.records().handoffs().Find(CleanId(task_id));
  if (handoff != nullptr) return handoff;
  return Skipped(absl::NotFoundError("No task " + CleanId(task_id) + " has been handed out."),
                 "Call list_tasks, or explain_item for a task of a run.");
}

absl::StatusOr<v1::Handoff> ReadHandoff(ToolCall& call, const std::string& task_id) {
  return Read(call, [&](State& state) { return FindHandoff(state, task_id); });
}

absl::StatusOr<const v1::Handoff*> FindTurn(State& state, const v1::Turn& turn) {
  const std::string assignment_id = CleanId(turn.assignment_id());
  const std::string task_id = assignment_id.empty()
                                  ? CleanId(turn.task_id())
                                  : assignment_id.substr(0, assignment_id.rfind("-A"));
  if (task_id.empty()) return Invalid("assignment_id or task_id is needed");
  if (!turn.task_id().empty() && CleanId(turn.task_id()) != task_id)
    return Invalid(assignment_id, " is not an assignment of ", CleanId(turn.task_id()));
  ASSIGN_OR_RETURN(const v1::Handoff* handoff, FindHandoff(state, task_id));
  if (handoff->assignments().empty())
    return Skipped(NotNow(task_id, " has no assignment."), "Call prepare_worker_handoff.");
  const v1::Assignment& current = Current(*handoff);
  const bool queued_again = HasEnded(current.status()) && !HasEnded(handoff->task().status());
  if (assignment_id.empty() && (handoff->assignments_size() > 1 || queued_again)) {
    return absl::AbortedError(task_id +
                              " has been assigned again, so its id alone does not say whose turn "
                              "this is; pass your assignment_id");
  }
  if (!assignment_id.empty() && (assignment_id != current.id() || queued_again)) {
    return Skipped(absl::AbortedError(absl::StrCat(
                       assignment_id, " is not the current assignment of ", task_id, ".")),
                   "Stop working on it.");
  }
  return handoff;
}

absl::StatusOr<v1::Handoff> ReadTurn(ToolCall& call, const v1::Turn& turn) {
  return Read(call, [&](State& state) { return FindTurn(state, turn); });
}

v1::Event& Update(State& state, v1::Handoff& handoff, const std::string& event_type,
                  const std::string& summary) {
  handoff.mutable_task()->set_updated_at(state.ledger().now().wall_ms);
  state.records().Put(handoff);
  return state.ledger().Log(event_type, "", handoff.task().source_item_id(), handoff.id(), summary);
}

void Start(State& state, v1::Handoff& handoff, const std::string& worker_session) {
  const int64_t now = state.ledger().now().wall_ms;
  v1::Assignment& assignment = Current(handoff);
  assignment.set_status(v1::HANDOFF_STATUS_RUNNING);
  assignment.set_worker_session(worker_session);
  assignment.set_started_at(now);
  assignment.set_updated_at(now);
  handoff.mutable_task()->set_status(v1::HANDOFF_STATUS_RUNNING);
  handoff.mutable_task()->set_started_at(now);
  Update(state, handoff, "worker_started", assignment.id() + " has started");
}

absl::StatusOr<ItemWork> TasksOfItem(const ProjectView& view, const std::string& item_id) {
  ASSIGN_OR_RETURN(const BacklogItem* item, view.backlog->Resolve(item_id));
  if (item->closed()) return Skipped(NotNow(item->id(), " is closed."), "Call reconcile_project.");
  Decisions approved;
  if (item->plan != nullptr) approved.approved_plans[item->id()] = item->plan->digest();
  std::vector<ItemWork> items =
      PlanWork(*view.backlog, {item->id()}, view.config.workflow, approved);
  std::erase_if(items, [&](const ItemWork& work) { return work.item_id != item->id(); });
  if (!items.front().hold.empty()) return NotNow(item->id(), ": ", items.front().hold);
  return std::move(items.front());
}

absl::StatusOr<ItemWork> TasksAround(const ProjectView& view, const std::string& task_id) {
  ASSIGN_OR_RETURN(ItemWork work, TasksOfItem(view, ItemIdOf(task_id)));
  // The Platypus MCP server numbered each try at an item without a plan.
  if (view.backlog->Find(work.item_id)->plan == nullptr) work.tasks.front().set_id(task_id);
  if (SpecOf(work, task_id).id().empty()) {
    return NotNow(task_id, " has landed, or is no longer in the plan of ", work.item_id);
  }
  return work;
}

const v1::TaskSpec& SpecOf(const ItemWork& work, const std::string& task_id) {
  for (const v1::TaskSpec& spec : work.tasks) {
    if (spec.id() == task_id) return spec;
  }
  return v1::TaskSpec::default_instance();
}

v1::VerificationStatus VerificationOf(const Records& records, const v1::Handoff& handoff,
                                      const std::string& tree) {
  v1::VerificationStatus status = v1::VERIFICATION_STATUS_NOT_RUN;
  int64_t time = 0;
  bool seen_to_fail = false;
  for (const v1::Evidence* evidence : records.EvidenceOf(handoff.task().source_item_id())) {
    const bool passed = evidence->verification_status() == v1::VERIFICATION_STATUS_PASSED;
    if (evidence->source_task_id() != handoff.id() || evidence->tree() != tree ||
        (!passed && evidence->verification_status() != v1::VERIFICATION_STATUS_FAILED)) {
      continue;
    }
    if (evidence->observed()) seen_to_fail = !passed;
    status = evidence->verification_status();
    time = evidence->created_at();
  }
  const bool said_to_fail =
      !handoff.assignments().empty() &&
      Current(handoff).verification_status() == v1::VERIFICATION_STATUS_FAILED &&
      Current(handoff).updated_at() >= time;
  return seen_to_fail || said_to_fail ? v1::VERIFICATION_STATUS_FAILED : status;
}

std::vector<std::string> BlockingFindings(const Records& records, const std::string& item_id,
                                          const std::string& task_id) {
  std::vector<std::string> ids;
  for (const v1::Finding& finding : records.findings().all()) {
    if (Blocks(finding) && finding.source_item_id() == item_id &&
        (task_id.empty() || finding.source_task_id().empty() ||
         finding.source_task_id() == task_id)) {
      ids.push_back(finding.id());
    }
  }
  return ids;
}

absl::StatusOr<v1::Finding> FindingFrom(const v1::NewFinding& given) {
  v1::Finding finding;
  ASSIGN_OR_RETURN(*finding.mutable_title(), NotBlank("title", given.title()));
  ASSIGN_OR_RETURN(*finding.mutable_summary(), NotBlank("summary", given.summary()));
  finding.set_severity(given.severity());
  finding.set_required(!given.has_required() || given.required());
  finding.set_owner(given.owner());
  finding.set_metadata("{}");
  *finding.mutable_evidence_refs() = given.evidence_refs();
  return finding;
}

void LogOverride(State& state, const std::string& item_id, const std::string& task_id,
                 const std::string& gate, const std::string& unmet) {
  v1::Event& event =
      state.ledger().Log("gate_overridden", "", item_id, task_id,
                         absl::StrCat("the gate ", gate, " was overridden: ", unmet));
  event.set_payload(JsonObject().Text("item_id", item_id).Text("gate", gate).Build());
}

}  // namespace platy::platypus
