// Planning gates: what must exist before an item may be worked.
#ifndef PLATY_COORDINATOR_BACKLOG_GATES_H_
#define PLATY_COORDINATOR_BACKLOG_GATES_H_

#include <map>
#include <string>

#include "coordinator/backlog/backlog.h"
#include "coordinator/rules/records/records.h"

namespace platy {

struct Gate {
  enum Verdict { kOpen, kPlanMissing, kPlanInvalid, kPlanUnapproved };

  v1::ExecutionPath path;
  v1::PlanningGate required;
  Verdict verdict;
  // The owner of an advisory lease on the item or on the project; empty if there is none.
  std::string reserved_by;
};

// A broken plan closes the gate even where none is required: working the item as a whole instead
// would ignore what its author asked for.
Gate GateOf(const BacklogItem& item, const v1::Workflow& workflow, const Decisions& decisions);

// Why a person must act before the item can start, and what to do; "" if nobody must.
std::string HoldReason(const BacklogItem& item, const Gate& gate);

// The request to approve these items' plans as they are now. Their ids must be valid.
v1::Approval PlanningQuestion(const std::vector<const BacklogItem*>& items);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_GATES_H_
