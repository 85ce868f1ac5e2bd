#include "coordinator/rules/records/record_commands.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/origins/handoff_commands.h"
#include "coordinator/rules/refusal.h"
#include "coordinator/rules/state.h"

namespace platy {
namespace {

absl::StatusOr<v1::AdvisoryLease> OwnLease(const Records& records, const std::string& id,
                                           const std::string& owner) {
  const v1::AdvisoryLease* lease = records.leases().Find(id);
  if (lease == nullptr)
    return Skipped(absl::NotFoundError("There is no lease " + id + "."), "Call list_leases.");
  if (lease->owner() != owner) {
    return Skipped(absl::PermissionDeniedError(
        absl::StrCat(id, " belongs to ", OneLine(lease->owner(), 80), ".")));
  }
  if (lease->status() == v1::LEASE_STATUS_RELEASED) return Skipped(NotNow(id, " was released."));
  return *lease;
}

v1::Event& Append(Ledger& ledger, const LogEntry& entry) {
  v1::Event& event = ledger.Log(entry.type, "", entry.item_id, entry.task_id, entry.summary);
  if (!entry.scope.empty()) event.set_scope(entry.scope);
  if (!entry.payload.empty()) event.set_payload(entry.payload);
  return event;
}

// A task that has yet to end or to land stays with its host, unless its item is closed.
v1::Handoff HandOutAgain(State& state, v1::Handoff handoff, const std::optional<ItemWork>& item) {
  v1::HandoffTask& task = *handoff.mutable_task();
  for (const v1::Evidence* evidence : state.records.EvidenceOf(task.source_item_id())) {
    if (evidence->kind() != v1::EVIDENCE_KIND_COMMIT || evidence->source_task_id() != task.id())
      continue;
    for (const std::string& ref : evidence->refs()) {
      if (absl::StartsWith(ref, "commit:"))
        task.set_integrated_commit(ref.substr(ref.find(':') + 1));
    }
  }
  const bool is_given_up = HasEnded(task.status()) && task.status() != v1::HANDOFF_STATUS_COMPLETED;
  if (is_given_up || !task.integrated_commit().empty()) return handoff;
  const bool stays =
      item && state.records.completions().Find(item->item_id) == nullptr &&
      HandOut(state, *item, task.id(), Or(OneLine(task.worker(), 80), "a host")).ok();
  if (stays || HasEnded(task.status())) return handoff;
  task.set_status(v1::HANDOFF_STATUS_CANCELLED);
  for (v1::Assignment& assignment : *handoff.mutable_assignments()) {
    if (!HasEnded(assignment.status())) assignment.set_status(v1::HANDOFF_STATUS_CANCELLED);
  }
  return handoff;
}

}  // namespace

const v1::Evidence& RecordCommands::AddEvidence(v1::Evidence evidence) {
  return state_.records.Add(std::move(evidence));
}

const v1::Finding& RecordCommands::AddFinding(v1::Finding finding) {
  return state_.records.Add(std::move(finding));
}

const v1::Finding& RecordCommands::UpdateFinding(v1::Finding finding) {
  finding.set_updated_at(state_.ledger.now().wall_ms);
  return state_.records.Put(std::move(finding));
}

absl::StatusOr<v1::AdvisoryLease> RecordCommands::AcquireLease(v1::AdvisoryLease lease,
                                                               int64_t ttl_ms) {
  if (const v1::AdvisoryLease* held = state_.records.LiveLease(lease.scope(), lease.target_id())) {
    return Skipped(
        absl::AlreadyExistsError(absl::StrCat(OneLine(lease.target_id(), 80), " is leased to ",
                                              OneLine(held->owner(), 80), " as ", held->id(), ".")),
        "Wait until that lease is released or expires.");
  }
  lease.set_id(state_.records.leases().NextId("LSE-"));
  lease.set_status(v1::LEASE_STATUS_ACTIVE);
  lease.set_acquired_at(state_.ledger.now().wall_ms);
  lease.set_expires_at(lease.acquired_at() + ttl_ms);
  return state_.records.Put(std::move(lease));
}

absl::StatusOr<v1::AdvisoryLease> RecordCommands::RenewLease(const std::string& id,
                                                             const std::string& owner,
                                                             int64_t ttl_ms) {
  ASSIGN_OR_RETURN(v1::AdvisoryLease lease, OwnLease(state_.records, id, owner));
  if (lease.status() == v1::LEASE_STATUS_EXPIRED)
    return Skipped(NotNow(id, " has expired."), "Call acquire_lease.");
  lease.set_renewed_at(state_.ledger.now().wall_ms);
  lease.set_expires_at(lease.renewed_at() + ttl_ms);
  return state_.records.Put(std::move(lease));
}

absl::StatusOr<v1::AdvisoryLease> RecordCommands::ReleaseLease(const std::string& id,
                                                               const std::string& owner) {
  ASSIGN_OR_RETURN(v1::AdvisoryLease lease, OwnLease(state_.records, id, owner));
  lease.set_status(v1::LEASE_STATUS_RELEASED);
  lease.set_released_at(state_.ledger.now().wall_ms);
  return state_.records.Put(std::move(lease));
}

void RecordCommands::Complete(const std::string& item_id, const std::string& commit) {
  v1::Completion completion;
  completion.set_id(item_id);
  completion.set_commit(commit);
  state_.records.Put(std::move(completion));
}

const v1::Event& RecordCommands::Log(const LogEntry& entry) { return Append(state_.ledger, entry); }

void RecordCommands::Import(const ImportedRecords& imported) {
  Records& records = state_.records;
  const auto put_new = [&](const auto& book, const auto& list) {
    for (const auto& record : list) {
      if (!record.id().empty() && book.Find(record.id()) == nullptr) records.Put(record);
    }
  };
  put_new(records.evidence(), imported.evidence);
  put_new(records.findings(), imported.findings);
  put_new(records.leases(), imported.leases);
  put_new(records.approvals(), imported.approvals);
  put_new(records.completions(), imported.completions);
  for (const auto& [time, entry] : imported.timed_events)
    Append(state_.ledger, entry).set_time(time);
  for (const ImportedRecords::Handoff& handoff : imported.handoffs) {
    if (records.handoffs().Find(handoff.record.id()) == nullptr)
      records.Put(HandOutAgain(state_, handoff.record, handoff.item));
  }
  records.Mark(imported.step);
}

bool RecordCommands::DropHistory(const Row& row, bool dry_run) {
  if (!state_.tasks.TasksOf(row.item_id).empty()) return false;
  if (!dry_run) state_.ledger.Put({row.kind, row.key, row.item_id, /*live=*/false});
  return true;
}

}  // namespace platy
