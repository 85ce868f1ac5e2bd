#include "coordinator/backlog/gates.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/enums.h"
#include "common/base/text.h"

namespace platy {

Gate GateOf(const BacklogItem& item, const v1::Workflow& workflow, const Decisions& decisions) {
  const auto& defaults = workflow.execution();
  Gate gate = {item.file->execution_path(), item.file->planning_gate(), Gate::kOpen};
  if (gate.path == v1::EXECUTION_PATH_UNSPECIFIED) gate.path = defaults.default_path();
  if (gate.required == v1::PLANNING_GATE_UNSPECIFIED) {
    gate.required = gate.path == v1::EXECUTION_PATH_DIRECT_EDIT ? defaults.direct_planning_gate()
                                                                : defaults.worker_planning_gate();
  }
  if (item.plan == nullptr) {
    if (gate.required != v1::PLANNING_GATE_NONE) gate.verdict = Gate::kPlanMissing;
  } else if (!item.plan->problems().empty()) {
    gate.verdict = Gate::kPlanInvalid;
  } else if (gate.required == v1::PLANNING_GATE_APPROVED_TASK_PLAN) {
    const auto approval = decisions.approved_plans.find(item.id());
    if (approval == decisions.approved_plans.end() || approval->second != item.plan->digest()) {
      gate.verdict = Gate::kPlanUnapproved;
    }
  }
  for (const std::string& key : {std::string(), item.id()}) {
    if (const auto lease = decisions.reserved.find(key); lease != decisions.reserved.end())
      gate.reserved_by = lease->second;
  }
  return gate;
}

std::string HoldReason(const BacklogItem& item, const Gate& gate) {
  if (!item.problems.empty()) return absl::StrJoin(item.problems, "; ");
  if (!item.doubt.empty()) return item.doubt;
  switch (gate.verdict) {
    case Gate::kPlanMissing:
      return absl::StrCat("its planning gate is ", Spell(gate.required), "; write backlog/plans/",
                          item.id(), ".yaml, or give the item `planning_gate: none`");
    case Gate::kPlanInvalid:
      return absl::StrJoin(item.plan->problems(), "; ");
    case Gate::kPlanUnapproved:
      return absl::StrCat("its plan needs approval; read ", item.plan->path(),
                          ", then run `platy approve ", item.id(), "`");
    case Gate::kOpen:
      break;
  }
  if (!gate.reserved_by.empty()) {
    return absl::StrCat("it is leased to ", OneLine(gate.reserved_by, 80),
                        "; `platy tool list_leases` says until when");
  }
  if (item.plan != nullptr &&
      static_cast<int>(item.landed_tasks.size()) == item.plan->tasks_size()) {
    return absl::StrCat(
        "every task of its plan has landed, but no commit closes it; add a task, or ",
        "run `platy close ", item.id(), " REASON`");
  }
  return "";
}

v1::Approval PlanningQuestion(const std::vector<const BacklogItem*>& items) {
  v1::Approval approval;
  approval.set_scope(kPlanningScope);
  std::vector<std::string> ids;
  for (const BacklogItem* item : items) {
    ids.push_back(item->id());
    v1::Approval::Subject& subject = *approval.add_subjects();
    subject.set_item_id(item->id());
    if (item->plan != nullptr) subject.set_digest(item->plan->digest());
  }
  approval.set_title("Approve the planning of " + ListSome(ids));
  approval.set_summary(
      "Read the plans under backlog/plans/. The answer holds for them as they are now.");
  approval.set_metadata(absl::StrCat(R"({"item_ids":[")", absl::StrJoin(ids, R"(",")"),
                                     R"("],"approval_kind":")",
                                     ids.size() == 1 ? "task_plan" : "backlog_tranche", R"("})"));
  return approval;
}

}  // namespace platy
