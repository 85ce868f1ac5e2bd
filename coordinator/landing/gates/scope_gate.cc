// A change stays within what its task may touch.
#include "common/git/submodules.h"
#include "coordinator/landing/gates/gate.h"
#include "coordinator/rules/jobs/tool_limits.h"
#include "coordinator/rules/scheduling/surfaces.h"

namespace platy {

absl::StatusOr<Objection> ScopeGate(Proposal& proposal) {
  const BuildCandidate& order = proposal.order;
  std::vector<std::string> all, outside, forbidden;
  for (const git::Change& change : proposal.changes) {
    all.push_back(change.path);
    if (Covers(".platy", change.path) && change.after.mode != 0) forbidden.push_back(change.path);
    if (!InScope(order.task.surfaces(), order.settings.guarded_paths(), change.path))
      outside.push_back(change.path);
  }
  const auto object = [](const char* summary, const std::vector<std::string>& paths) {
    return FailureAbout(v1::FAILURE_KIND_SCOPE, summary, paths);
  };
  if (LimitsOf(order.task).no_edits())
    return object("its allowed tools do not write, but it changed", all);
  if (!forbidden.empty()) return object("it changed Platy's own state", forbidden);
  if (const auto embedded = git::EmbeddedRepositories(proposal.changes); !embedded.empty()) {
    return object("it added a git repository that is no submodule", embedded);
  }
  if (outside.empty()) return std::nullopt;
  v1::Failure failure = object("it changed files out of scope", outside);
  if (order.settings.enforce_scope()) return failure;
  proposal.warning = failure.summary();
  return std::nullopt;
}

}  // namespace platy
