#include "coordinator/rules/records/records.h"

#include "absl/strings/str_cat.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {
namespace {

// The only subject, or an empty one.
const v1::Approval::Subject& OnlySubjectOf(const v1::Approval& approval) {
  return approval.subjects_size() == 1 ? approval.subjects(0)
                                       : v1::Approval::Subject::default_instance();
}

void LogApproval(Ledger& ledger, const char* type, const v1::Approval& approval) {
  const v1::Approval::Subject& subject = OnlySubjectOf(approval);
  v1::Event& event = ledger.Log(type, "", subject.item_id(), subject.task_id(),
                                absl::StrCat(approval.id(), " is ", Spell(approval.status()), ": ",
                                             OneLine(approval.title())));
  event.set_scope("approval");
  event.set_payload(absl::StrCat(R"({"approval_id":")", approval.id(), R"("})"));
}

}  // namespace

absl::Status Records::Restore(const std::vector<Row>& rows) {
  const auto restore = [&](RowKind kind, auto& book) {
    for (const Row& row : rows) {
      if (row.kind != kind) continue;
      typename std::decay_t<decltype(book.all())>::value_type record;
      if (!record.ParseFromString(row.value)) return DamagedRow(row);
      Index(book.Keep(std::move(record)));
    }
    return absl::OkStatus();
  };
  for (const Row& row : rows) {
    if (row.kind == RowKind::kMark) marks_.insert(row.key);
  }
  RETURN_IF_ERROR(restore(RowKind::kApproval, approvals_));
  RETURN_IF_ERROR(restore(RowKind::kEvidence, evidence_));
  RETURN_IF_ERROR(restore(RowKind::kFinding, findings_));
  RETURN_IF_ERROR(restore(RowKind::kAdvisoryLease, leases_));
  RETURN_IF_ERROR(restore(RowKind::kHandoff, handoffs_));
  return restore(RowKind::kCompletion, completions_);
}

void Records::Expire() {
  const int64_t now = ledger_.now().wall_ms;
  if (!first_expiry_ms_ || now < *first_expiry_ms_) return;
  first_expiry_ms_.reset();
  for (const auto& [key, lease] : std::map(live_leases_)) {
    if (lease->expires_at() > now) {
      Index(*lease);
    } else {
      v1::AdvisoryLease expired = *lease;
      expired.set_status(v1::LEASE_STATUS_EXPIRED);
      Put(std::move(expired));
    }
  }
}

template <typename Record>
const Record& Records::Write(RowKind kind, Book<Record>& book, Record record,
                             const std::string& item_id) {
  ledger_.Put({kind, record.id(), item_id, true, record.SerializeAsString()});
  const Record& kept = book.Keep(std::move(record));
  Index(kept);
  return kept;
}

const v1::Approval& Records::Put(v1::Approval approval) {
  return Write(RowKind::kApproval, approvals_, std::move(approval), "");
}

const v1::Evidence& Records::Put(v1::Evidence evidence) {
  return Write(RowKind::kEvidence, evidence_, std::move(evidence), "");
}

const v1::Finding& Records::Put(v1::Finding finding) {
  return Write(RowKind::kFinding, findings_, std::move(finding), "");
}

const v1::AdvisoryLease& Records::Put(v1::AdvisoryLease lease) {
  return Write(RowKind::kAdvisoryLease, leases_, std::move(lease), "");
}

const v1::Handoff& Records::Put(v1::Handoff handoff) {
  return Write(RowKind::kHandoff, handoffs_, std::move(handoff), "");
}

const v1::Completion& Records::Put(v1::Completion completion) {
  return Write(RowKind::kCompletion, completions_, std::move(completion), "");
}

const v1::Evidence& Records::Add(v1::Evidence evidence) {
  if (evidence.id().empty()) evidence.set_id(evidence_.NextId("EVD-"));
  evidence.set_created_at(ledger_.now().wall_ms);
  return Put(std::move(evidence));
}

const v1::Finding& Records::Add(v1::Finding finding) {
  if (finding.id().empty()) {
    const std::string& source =
        finding.source_item_id().empty() ? finding.source_task_id() : finding.source_item_id();
    finding.set_id(findings_.NextId(absl::StrCat(source.empty() ? "FIND" : source, "-F")));
  }
  if (finding.severity() == 0) finding.set_severity(v1::FINDING_SEVERITY_MEDIUM);
  finding.set_status(v1::FINDING_STATUS_OPEN);
  finding.set_created_at(ledger_.now().wall_ms);
  finding.set_updated_at(finding.created_at());
  return Put(std::move(finding));
}

const v1::Approval& Records::Ask(v1::Approval approval) {
  approval.set_id(approvals_.NextId("APR-"));
  approval.set_status(v1::APPROVAL_STATUS_PENDING);
  approval.set_created_at(ledger_.now().wall_ms);
  LogApproval(ledger_, "approval_requested", approval);
  return Put(std::move(approval));
}

absl::StatusOr<const v1::Approval*> Records::Answer(const std::string& id, bool approve,
                                                    const std::string& responder,
                                                    const std::string& reason) {
  const v1::Approval* asked = approvals_.Find(id);
  if (asked == nullptr) return absl::NotFoundError("there is no approval " + OneLine(id, 60));
  if (asked->status() != v1::APPROVAL_STATUS_PENDING) {
    return absl::FailedPreconditionError(
        absl::StrCat(id, " is ", Spell(asked->status()), " already"));
  }
  v1::Approval approval = *asked;
  approval.set_status(approve ? v1::APPROVAL_STATUS_APPROVED : v1::APPROVAL_STATUS_DENIED);
  approval.set_response(approve ? "approve" : "deny");
  approval.set_responder(responder);
  approval.set_reason(reason);
  approval.set_responded_at(ledger_.now().wall_ms);
  LogApproval(ledger_, "approval_responded", approval);
  return &Put(std::move(approval));
}

void Records::Lapse(const std::string& id) {
  const v1::Approval* asked = approvals_.Find(id);
  if (asked == nullptr || asked->status() != v1::APPROVAL_STATUS_PENDING) return;
  v1::Approval approval = *asked;
  approval.set_status(v1::APPROVAL_STATUS_LAPSED);
  LogApproval(ledger_, "approval_lapsed", approval);
  Put(std::move(approval));
}

void Records::EndHandoff(const std::string& task_id, v1::HandoffStatus status,
                         const std::string& summary) {
  const v1::Handoff* found = handoffs_.Find(task_id);
  if (found == nullptr || found->task().status() == status) return;
  v1::Handoff handoff = *found;
  const int64_t now = ledger_.now().wall_ms;
  v1::HandoffTask& task = *handoff.mutable_task();
  task.set_status(status);
  task.set_finished_at(now);
  task.set_updated_at(now);
  if (!handoff.assignments().empty() && !HasEnded(handoff.assignments().rbegin()->status())) {
    v1::Assignment& assignment = *handoff.mutable_assignments()->rbegin();
    assignment.set_status(status);
    assignment.set_result_status(status);
    assignment.set_summary(summary);
    assignment.set_completed_at(now);
    assignment.set_updated_at(now);
  }
  ledger_.Log("worker_result", "", task.source_item_id(), task_id,
              absl::StrCat(Spell(status), ": ", OneLine(summary)));
  Put(std::move(handoff));
}

void Records::NoteIntegrated(const std::string& task_id, const std::string& commit) {
  const v1::Handoff* found = handoffs_.Find(task_id);
  if (found == nullptr || commit.empty()) return;
  v1::Handoff handoff = *found;
  handoff.mutable_task()->set_integrated_commit(commit);
  handoff.mutable_task()->set_updated_at(ledger_.now().wall_ms);
  v1::Evidence evidence;
  evidence.set_source_item_id(handoff.task().source_item_id());
  evidence.set_source_task_id(task_id);
  evidence.set_kind(v1::EVIDENCE_KIND_COMMIT);
  evidence.set_summary(absl::StrCat("Integrated ", task_id, " through the merge queue."));
  evidence.add_refs("commit:" + commit);
  evidence.set_observed(true);
  ledger_.Log("worker_result_integrated", "", evidence.source_item_id(), task_id,
              evidence.summary());
  Add(std::move(evidence));
  Put(std::move(handoff));
}

void Records::Mark(const std::string& step) {
  marks_.insert(step);
  ledger_.Put({RowKind::kMark, step, "", true, step});
}

const v1::Approval* Records::PlanningApprovalOf(const std::string& item_id) const {
  const auto found = planning_approvals_.find(item_id);
  return found == planning_approvals_.end() ? nullptr : found->second;
}

const v1::AdvisoryLease* Records::LiveLease(v1::LeaseScope scope,
                                            const std::string& target_id) const {
  const auto found = live_leases_.find({scope, target_id});
  return found == live_leases_.end() ? nullptr : found->second;
}

const std::vector<const v1::Evidence*>& Records::EvidenceOf(const std::string& item_id) const {
  static const auto* const kNone = new std::vector<const v1::Evidence*>();
  const auto found = evidence_by_item_.find(item_id);
  return found == evidence_by_item_.end() ? *kNone : found->second;
}

std::vector<std::string> Records::BlockingFindings(const std::string& item_id,
                                                   const std::string& task_id) const {
  std::vector<std::string> ids;
  for (const v1::Finding& finding : findings_.all()) {
    if (Blocks(finding) && finding.source_item_id() == item_id &&
        (task_id.empty() || finding.source_task_id().empty() ||
         finding.source_task_id() == task_id)) {
      ids.push_back(finding.id());
    }
  }
  return ids;
}

void Records::Index(const v1::Approval& approval) {
  if (approval.scope() != kPlanningScope) return;
  const bool is_newest = &approval == &approvals_.all().back();
  for (const v1::Approval::Subject& subject : approval.subjects()) {
    const v1::Approval*& deciding = planning_approvals_[subject.item_id()];
    if (is_newest) deciding = &approval;
    if (deciding != &approval) continue;
    if (approval.status() == v1::APPROVAL_STATUS_APPROVED) {
      decisions_.approved_plans[subject.item_id()] = subject.digest();
    } else {
      decisions_.approved_plans.erase(subject.item_id());
    }
  }
}

void Records::Index(const v1::Evidence& evidence) {
  evidence_by_item_[evidence.source_item_id()].push_back(&evidence);
}

void Records::Index(const v1::AdvisoryLease& lease) {
  const std::pair key(lease.scope(), lease.target_id());
  const bool on_item = lease.scope() == v1::LEASE_SCOPE_TASK;
  const std::string reserved = on_item ? lease.target_id() : "";
  const bool reserves = on_item || lease.target_id() == "root";
  if (lease.status() == v1::LEASE_STATUS_ACTIVE) {
    live_leases_[key] = &lease;
    first_expiry_ms_ = std::min(first_expiry_ms_.value_or(lease.expires_at()), lease.expires_at());
    if (reserves) decisions_.reserved[reserved] = lease.owner();
  } else if (LiveLease(lease.scope(), lease.target_id()) == &lease) {
    live_leases_.erase(key);
    if (reserves) decisions_.reserved.erase(reserved);
  }
}

}  // namespace platy
