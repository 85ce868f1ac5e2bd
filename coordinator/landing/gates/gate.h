// The gates that an agent's change passes before it is merged and verified.
#ifndef PLATY_COORDINATOR_LANDING_GATES_GATE_H_
#define PLATY_COORDINATOR_LANDING_GATES_GATE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/repository.h"
#include "coordinator/rules/ledger.h"

namespace platy {

struct Proposal {
  const git::Repository& repository;
  const BuildCandidate& order;
  // Of the work, against the commit that it began from.
  const std::vector<git::Change>& changes;
  // Gates add what does not stop the change.
  std::string warning;

  const std::string& base() const { return order.landing.work().base(); }
};

// Nothing if the change may go on.
using Objection = std::optional<v1::Failure>;

// The first gate's objection. To add a gate, write its file and add a row to the table in gate.cc.
absl::StatusOr<Objection> PassGates(Proposal& proposal);

absl::StatusOr<Objection> ScopeGate(Proposal& proposal);
absl::StatusOr<Objection> MarkerGate(Proposal& proposal);
absl::StatusOr<Objection> JunkGate(Proposal& proposal);

// "`summary`: a, b and 3 more", with all the paths as its detail.
v1::Failure FailureAbout(v1::FailureKind kind, absl::string_view summary,
                         std::vector<std::string> paths);

inline bool IsFile(const git::Entry& entry) {
  return entry.mode == git::kModeFile || entry.mode == git::kModeExecutable;
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_GATES_GATE_H_
