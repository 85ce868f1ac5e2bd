#include "coordinator/handoffs/handoffs.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/work_plan.h"

namespace platy {
namespace {

template <typename Find>
absl::StatusOr<v1::Handoff> Read(ToolCall& call, Find find) {
  return call.engine().Read([&](const State& state) -> absl::StatusOr<v1::Handoff> {
    ASSIGN_OR_RETURN(const v1::Handoff* found, find(state));
    return *found;
  });
}

}  // namespace

absl::StatusOr<v1::Handoff> ReadHandoff(ToolCall& call, const std::string& task_id) {
  return Read(call, [&](const State& state) { return FindHandoff(state, task_id); });
}

absl::StatusOr<v1::Handoff> ReadTurn(ToolCall& call, const v1::Turn& turn) {
  return Read(call, [&](const State& state) { return FindTurn(state, turn); });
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
  ASSIGN_OR_RETURN(ItemWork work, TasksOfItem(view, ItemOfTask(task_id)));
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

}  // namespace platy
