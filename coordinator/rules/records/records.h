// What people and hosts have put on record.
#ifndef PLATY_COORDINATOR_RULES_RECORDS_RECORDS_H_
#define PLATY_COORDINATOR_RULES_RECORDS_RECORDS_H_

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "coordinator/rules/ledger.h"
#include "platy/v1/records.pb.h"

namespace platy {

inline constexpr char kPlanningScope[] = "planning";
// Starts the id of evidence that says why an item's work was reverted.
inline constexpr char kRevertPrefix[] = "REVERT-";

// The records of one kind, oldest first. References to them stay valid.
template <typename Record>
class Book {
 public:
  const std::deque<Record>& all() const { return records_; }

  // Null if there is none.
  const Record* Find(const std::string& id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second;
  }

  // The prefix and the lowest number that no record has with it.
  std::string NextId(const std::string& prefix) const {
    for (int& number = lowest_free_.try_emplace(prefix, 1).first->second; true; ++number) {
      std::string id = absl::StrFormat("%s%03d", prefix, number);
      if (Find(id) == nullptr) return id;
    }
  }

 private:
  friend class Records;

  const Record& Keep(Record record) {
    Record*& place = by_id_[record.id()];
    if (place == nullptr) place = &records_.emplace_back();
    return *place = std::move(record);
  }

  std::deque<Record> records_;
  absl::flat_hash_map<std::string, Record*> by_id_;
  mutable absl::flat_hash_map<std::string, int> lowest_free_;
};

// What the records say about whether items may start.
struct Decisions {
  // By item: the digest of the plan that its newest planning approval approved.
  std::map<std::string, std::string> approved_plans;
  // The owner of each live advisory lease on an item, by item; of one on the project, under "".
  std::map<std::string, std::string> reserved;

  bool operator==(const Decisions&) const = default;
};

class Records {
 public:
  explicit Records(Ledger& ledger) : ledger_(ledger) {}

  // Takes back the rows that are its own.
  absl::Status Restore(const std::vector<Row>& rows);
  // Ends the advisory leases whose time is up.
  void Expire();

  const Book<v1::Approval>& approvals() const { return approvals_; }
  const Book<v1::Evidence>& evidence() const { return evidence_; }
  const Book<v1::Finding>& findings() const { return findings_; }
  const Book<v1::AdvisoryLease>& leases() const { return leases_; }
  const Book<v1::Handoff>& handoffs() const { return handoffs_; }
  const Book<v1::Completion>& completions() const { return completions_; }

  // Each adds the record as it is, or replaces the one with its id.
  const v1::Approval& Put(v1::Approval approval);
  const v1::Evidence& Put(v1::Evidence evidence);
  const v1::Finding& Put(v1::Finding finding);
  const v1::AdvisoryLease& Put(v1::AdvisoryLease lease);
  const v1::Handoff& Put(v1::Handoff handoff);
  const v1::Completion& Put(v1::Completion completion);

  // Each gives the record an id unless it has one, and its time.
  const v1::Evidence& Add(v1::Evidence evidence);
  const v1::Finding& Add(v1::Finding finding);
  const v1::Approval& Ask(v1::Approval approval);

  // Callers go through ApprovalCommands::Respond, which also acts on the answer.
  // FAILED_PRECONDITION unless the approval is pending.
  absl::StatusOr<const v1::Approval*> Answer(const std::string& id, bool approve,
                                             const std::string& responder,
                                             const std::string& reason);
  // Withdraws a question that is still pending.
  void Lapse(const std::string& id);

  // Gives the handoff's task this last status, and its assignment too if that is live.
  void EndHandoff(const std::string& task_id, v1::HandoffStatus status, const std::string& summary);
  // Notes that a handed-out task has landed, with evidence of the commit.
  void NoteIntegrated(const std::string& task_id, const std::string& commit);

  // Notes for good that a step which must happen only once has happened.
  void Mark(const std::string& step);
  bool IsMarked(const std::string& step) const { return marks_.count(step) != 0; }

  const Decisions& decisions() const { return decisions_; }
  // The newest planning approval that names the item, or null.
  const v1::Approval* PlanningApprovalOf(const std::string& item_id) const;
  const v1::AdvisoryLease* LiveLease(v1::LeaseScope scope, const std::string& target_id) const;
  // By item, oldest first.
  const absl::flat_hash_map<std::string, std::vector<const v1::Evidence*>>& evidence_by_item()
      const {
    return evidence_by_item_;
  }
  const std::vector<const v1::Evidence*>& EvidenceOf(const std::string& item_id) const;
  // The ids of the open, required findings of the item that concern this task, or no single one. An
  // empty `task_id` stands for all its tasks.
  std::vector<std::string> BlockingFindings(const std::string& item_id,
                                            const std::string& task_id) const;

 private:
  template <typename Record>
  const Record& Write(RowKind kind, Book<Record>& book, Record record, const std::string& item_id);
  void Index(const v1::Approval& approval);
  void Index(const v1::Evidence& evidence);
  void Index(const v1::AdvisoryLease& lease);
  void Index(const google::protobuf::Message&) {}

  Ledger& ledger_;
  Book<v1::Approval> approvals_;
  Book<v1::Evidence> evidence_;
  Book<v1::Finding> findings_;
  Book<v1::AdvisoryLease> leases_;
  Book<v1::Handoff> handoffs_;
  Book<v1::Completion> completions_;

  std::set<std::string> marks_;

  Decisions decisions_;
  std::map<std::string, const v1::Approval*> planning_approvals_;
  std::map<std::pair<v1::LeaseScope, std::string>, const v1::AdvisoryLease*> live_leases_;
  // No live lease expires before this.
  std::optional<int64_t> first_expiry_ms_;
  absl::flat_hash_map<std::string, std::vector<const v1::Evidence*>> evidence_by_item_;
};

inline bool HasEnded(v1::HandoffStatus status) {
  return status == v1::HANDOFF_STATUS_COMPLETED || status == v1::HANDOFF_STATUS_FAILED ||
         status == v1::HANDOFF_STATUS_CANCELLED;
}

inline bool Blocks(const v1::Finding& finding) {
  return finding.required() && finding.status() == v1::FINDING_STATUS_OPEN;
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_RECORDS_RECORDS_H_
