#include "coordinator/landing/gates/gate.h"

#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr size_t kMostPathsListed = 200;

constexpr absl::StatusOr<Objection> (*kGates[])(Proposal&) = {ScopeGate, JunkGate, MarkerGate};

}  // namespace

absl::StatusOr<Objection> PassGates(Proposal& proposal) {
  for (const auto gate : kGates) {
    ASSIGN_OR_RETURN(Objection objection, gate(proposal));
    if (objection) return objection;
  }
  return std::nullopt;
}

v1::Failure FailureAbout(v1::FailureKind kind, absl::string_view summary,
                         std::vector<std::string> paths) {
  for (std::string& path : paths) path = OneLine(path);
  v1::Failure failure;
  failure.set_kind(kind);
  failure.set_summary(absl::StrCat(summary, ": ", ListSome(paths)));
  paths.resize(std::min(paths.size(), kMostPathsListed));
  failure.set_detail(absl::StrJoin(paths, "\n"));
  return failure;
}

}  // namespace platy
