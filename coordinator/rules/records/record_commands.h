// Evidence, findings, advisory leases, direct completions and the log.
#ifndef PLATY_COORDINATOR_RULES_RECORDS_RECORD_COMMANDS_H_
#define PLATY_COORDINATOR_RULES_RECORDS_RECORD_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/rules/commands.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

// An event that belongs to no run.
struct LogEntry {
  std::string type;
  std::string item_id;
  std::string task_id;
  std::string summary;
  std::string scope;
  // A JSON object.
  std::string payload;
};

// What another program has recorded, with its own ids and times.
struct ImportedRecords {
  struct Handoff {
    v1::Handoff record;
    // Nothing if the backlog no longer has the task open.
    std::optional<ItemWork> item;
  };

  // Marked as done, with Records::Mark.
  std::string step;
  std::vector<v1::Evidence> evidence;
  std::vector<v1::Finding> findings;
  std::vector<v1::AdvisoryLease> leases;
  std::vector<v1::Approval> approvals;
  std::vector<v1::Completion> completions;
  std::vector<std::pair<int64_t, LogEntry>> timed_events;
  std::vector<Handoff> handoffs;
};

class RecordCommands : public Commands {
 public:
  using Commands::Commands;

  // Each gives the record an id unless it has one, which must be free.
  const v1::Evidence& AddEvidence(v1::Evidence evidence);
  const v1::Finding& AddFinding(v1::Finding finding);
  // Replaces the one with its id.
  const v1::Finding& UpdateFinding(v1::Finding finding);

  // `lease` has its scope, target, owner and metadata. These three refuse with Skipped.
  absl::StatusOr<v1::AdvisoryLease> AcquireLease(v1::AdvisoryLease lease, int64_t ttl_ms);
  absl::StatusOr<v1::AdvisoryLease> RenewLease(const std::string& id, const std::string& owner,
                                               int64_t ttl_ms);
  absl::StatusOr<v1::AdvisoryLease> ReleaseLease(const std::string& id, const std::string& owner);

  // Closes the item without a trailer. `commit` may be empty.
  void Complete(const std::string& item_id, const std::string& commit);
  // The reference lasts until the next event.
  const v1::Event& Log(const LogEntry& entry);

  // Leaves out the records whose ids are taken.
  void Import(const ImportedRecords& imported);
  // Removes a row of history, unless its item is still being worked. Returns whether it may go.
  bool DropHistory(const Row& row, bool dry_run);
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_RECORDS_RECORD_COMMANDS_H_
