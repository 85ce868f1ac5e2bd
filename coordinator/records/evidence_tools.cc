// Evidence and findings.
#include "absl/strings/str_join.h"
#include "common/base/enums.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/handlers/findings.h"
#include "coordinator/records/handlers.h"
#include "coordinator/worktrees/task_worktree.h"

namespace platy {
namespace {

constexpr int kMostUnresolved = 100;
// Of evidence, and of findings. Records that name no item count as one item's.
constexpr size_t kMostBytesOfItem = 4 << 20;

absl::Status RefuseIfFull(size_t bytes, const char* noun, const std::string& item_id) {
  if (bytes <= kMostBytesOfItem) return absl::OkStatus();
  return Invalid("the ", noun, " of ", Or(item_id, "no item"), " would pass the limit of ",
                 kMostBytesOfItem >> 20, " MB for one item; ",
                 item_id.empty() ? "name an item" : "record further work under a new item");
}

template <typename Record>
bool Matches(const v1::Source& filter, const Record& record) {
  return (filter.source_item_id().empty() ||
          CleanId(filter.source_item_id()) == record.source_item_id()) &&
         (filter.source_task_id().empty() ||
          CleanId(filter.source_task_id()) == record.source_task_id());
}

// A record that names only a task belongs to that task's item too.
template <typename From, typename Record>
void SetSource(const From& from, Record& record) {
  record.set_id(OneLine(from.id(), 100));
  record.set_source_task_id(CleanId(from.source_task_id()));
  record.set_source_item_id(
      Or(CleanId(from.source_item_id()), ItemOfTask(record.source_task_id())));
}

v1::VerificationStatus ClaimedStatus(const v1::NewEvidence& claim) {
  if (claim.verification_status() != 0) return claim.verification_status();
  const std::string noted = JsonValue::Parse(claim.metadata())["status"].text();
  if (noted.empty()) return v1::VERIFICATION_STATUS_PASSED;
  return static_cast<v1::VerificationStatus>(ParseEnum(v1::VerificationStatus_descriptor(), noted)
                                                 .value_or(v1::VERIFICATION_STATUS_NOT_RUN));
}

absl::Status Record(ToolCall& call, v1::EvidenceKind kind, const v1::NewEvidence& claim,
                    v1::RecordEvidenceResponse& response) {
  v1::Evidence evidence;
  SetSource(claim, evidence);
  evidence.set_kind(kind);
  ASSIGN_OR_RETURN(*evidence.mutable_summary(), NotBlank("summary", claim.summary()));
  *evidence.mutable_refs() = claim.refs();
  evidence.set_metadata(Or(claim.metadata(), "{}"));
  if (kind == v1::EVIDENCE_KIND_VERIFICATION) {
    evidence.set_verification_status(ClaimedStatus(claim));
    ASSIGN_OR_RETURN(const v1::HandoffTask task, call.engine().Read([&](const State& state) {
      const v1::Handoff* handoff = state.records.handoffs().Find(evidence.source_task_id());
      return handoff != nullptr ? handoff->task() : v1::HandoffTask();
    }));
    if (!task.id().empty()) evidence.set_tree(TaskWorktree(call, task).Tree().value_or(""));
  }
  return call.Conclude([&](Rules& rules) {
    if (rules.state.records.evidence().Find(evidence.id()) != nullptr) {
      return absl::AlreadyExistsError("there is evidence " + evidence.id() + " already");
    }
    size_t bytes = evidence.ByteSizeLong();
    for (const v1::Evidence* other : rules.state.records.EvidenceOf(evidence.source_item_id()))
      bytes += other->ByteSizeLong();
    RETURN_IF_ERROR(RefuseIfFull(bytes, "evidence", evidence.source_item_id()));
    *response.mutable_evidence() = rules.records.AddEvidence(evidence);
    return call.Done("Recorded " + response.evidence().id() + ".");
  });
}

absl::Status RecordEvidence(ToolCall& call, const v1::RecordEvidenceRequest& request,
                            v1::RecordEvidenceResponse& response) {
  return Record(call, request.kind(), request.evidence(), response);
}

absl::Status RecordVerificationEvidence(ToolCall& call,
                                        const v1::RecordVerificationEvidenceRequest& request,
                                        v1::RecordEvidenceResponse& response) {
  return Record(call, v1::EVIDENCE_KIND_VERIFICATION, request.evidence(), response);
}

absl::Status ListEvidence(ToolCall& call, const v1::ListEvidenceRequest& request,
                          v1::ListEvidenceResponse& response) {
  Pager pager(request, response.mutable_page());
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const v1::Evidence& evidence : state.records.evidence().all()) {
      if (Matches(request.source(), evidence) &&
          (request.kind() == 0 || request.kind() == evidence.kind()) && pager.Takes()) {
        *response.add_evidence() = evidence;
      }
    }
  }));
  return Listed(call, response.page(), "evidence record");
}

absl::Status RecordFinding(ToolCall& call, const v1::RecordFindingRequest& request,
                           v1::FindingResponse& response) {
  ASSIGN_OR_RETURN(v1::Finding finding, FindingFrom(request.finding()));
  SetSource(request, finding);
  finding.set_source_finding_ref(request.source_finding_ref());
  finding.set_metadata(Or(request.metadata(), "{}"));
  return call.Conclude([&](Rules& rules) {
    if (rules.state.records.findings().Find(finding.id()) != nullptr) {
      return absl::AlreadyExistsError("there is a finding " + finding.id() + " already");
    }
    size_t bytes = finding.ByteSizeLong();
    for (const v1::Finding& other : rules.state.records.findings().all()) {
      if (other.source_item_id() == finding.source_item_id()) bytes += other.ByteSizeLong();
    }
    RETURN_IF_ERROR(RefuseIfFull(bytes, "findings", finding.source_item_id()));
    *response.mutable_finding() = rules.records.AddFinding(finding);
    return call.Done("Recorded " + response.finding().id() + ".",
                     finding.required() ? "Settle it with update_finding_disposition." : "");
  });
}

absl::Status UpdateFindingDisposition(ToolCall& call,
                                      const v1::UpdateFindingDispositionRequest& request,
                                      v1::FindingResponse& response) {
  return call.Conclude([&](Rules& rules) {
    const v1::Finding* found = rules.state.records.findings().Find(request.finding_id());
    if (found == nullptr)
      return absl::NotFoundError(absl::StrCat(
          "there is no finding ", OneLine(request.finding_id(), 60), "; list_findings has them"));
    v1::Finding finding = *found;
    finding.set_status(request.status());
    if (!request.owner().empty()) finding.set_owner(request.owner());
    if (!request.disposition_reason().empty())
      finding.set_disposition_reason(request.disposition_reason());
    if (request.has_evidence_refs())
      *finding.mutable_evidence_refs() = request.evidence_refs().values();
    if (!request.metadata().empty()) finding.set_metadata(request.metadata());

    *response.mutable_finding() = rules.records.UpdateFinding(finding);
    return call.Done(absl::StrCat(finding.id(), " is ", Spell(finding.status()), "."));
  });
}

absl::Status ListFindings(ToolCall& call, const v1::ListFindingsRequest& request,
                          v1::ListFindingsResponse& response) {
  Pager pager(request, response.mutable_page());
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    std::vector<const v1::Finding*> findings;
    for (const v1::Finding& finding : state.records.findings().all()) {
      if (Matches(request.source(), finding) &&
          (request.status() == 0 || request.status() == finding.status()))
        findings.push_back(&finding);
    }
    std::stable_sort(findings.begin(), findings.end(), [](const auto* a, const auto* b) {
      return a->updated_at() < b->updated_at();
    });
    for (auto finding = findings.rbegin(); finding != findings.rend(); ++finding) {
      if (pager.Takes()) *response.add_findings() = **finding;
    }
  }));
  return response.page().total() == 0 ? call.Done("There is no such finding.")
                                      : Listed(call, response.page(), "finding");
}

absl::Status ValidateFindings(ToolCall& call, const v1::ValidateFindingsRequest& request,
                              v1::ValidateFindingsResponse& response) {
  std::vector<std::string> ids;
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const v1::Finding& finding : state.records.findings().all()) {
      if (!Blocks(finding) || !Matches(request.source(), finding)) continue;
      ids.push_back(finding.id());
      if (response.unresolved_required_size() < kMostUnresolved)
        *response.add_unresolved_required() = finding;
    }
  }));
  response.set_unresolved_required_count(static_cast<int>(ids.size()));
  response.set_ok(ids.empty());
  if (ids.empty()) return call.Done("No required finding is open.");
  return call.Fail(NotNow("required findings are open: ", ListSome(ids)),
                   "Call update_finding_disposition for each.");
}

}  // namespace

void AddEvidenceTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, RecordEvidence);
  Serve(services, handlers, RecordVerificationEvidence);
  Serve(services, handlers, ListEvidence);
  Serve(services, handlers, RecordFinding);
  Serve(services, handlers, UpdateFindingDisposition);
  Serve(services, handlers, ListFindings);
  Serve(services, handlers, ValidateFindings);
}

}  // namespace platy
