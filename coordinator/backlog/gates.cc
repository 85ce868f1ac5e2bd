#include "coordinator/backlog/gates.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/enums.h"

namespace platy {

Gate GateOf(const BacklogItem& item, const v1::Workflow& workflow, const Approvals& approvals) {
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
    const auto approval = approvals.find(item.id());
    if (approval == approvals.end() || approval->second != item.plan->digest()) {
      gate.verdict = Gate::kPlanUnapproved;
    }
  }
  return gate;
}

std::string HoldReason(const BacklogItem& item, const Gate& gate) {
  if (!item.problems.empty()) return absl::StrJoin(item.problems, "; ");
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
  if (item.plan != nullptr &&
      static_cast<int>(item.landed_tasks.size()) == item.plan->tasks_size()) {
    return absl::StrCat(
        "every task of its plan has landed, but no commit closes it; add a task, or ",
        "commit with the trailer `", kClosesTrailer, ": ", item.id(), "`");
  }
  return "";
}

}  // namespace platy
