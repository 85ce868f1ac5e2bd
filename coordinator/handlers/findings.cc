#include "coordinator/handlers/findings.h"

#include "coordinator/handlers/tool_call.h"

namespace platy {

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

}  // namespace platy
