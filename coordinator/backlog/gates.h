// Planning gates: what must exist before an item may be worked.
#ifndef PLATY_COORDINATOR_BACKLOG_GATES_H_
#define PLATY_COORDINATOR_BACKLOG_GATES_H_

#include <map>
#include <string>

#include "coordinator/backlog/backlog.h"

namespace platy {

// The digest of the approved plan, by item.
using Approvals = std::map<std::string, std::string>;

struct Gate {
  enum Verdict { kOpen, kPlanMissing, kPlanInvalid, kPlanUnapproved };

  v1::ExecutionPath path;
  v1::PlanningGate required;
  Verdict verdict;
};

// A broken plan closes the gate even where none is required: working the item as a whole instead
// would ignore what its author asked for.
Gate GateOf(const BacklogItem& item, const v1::Workflow& workflow, const Approvals& approvals);

// Why a person must act before the item can start, and what to do; "" if nobody must.
std::string HoldReason(const BacklogItem& item, const Gate& gate);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_GATES_H_
