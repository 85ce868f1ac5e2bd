// The records and events that the rules put out, in the form in which they are stored.
#ifndef PLATY_COORDINATOR_RULES_ROWS_H_
#define PLATY_COORDINATOR_RULES_ROWS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "platy/v1/model.pb.h"

namespace platy {

// These numbers are stored.
enum class RowKind {
  kRun = 1,
  kTask = 2,
  kAttempt = 3,
  kLanding = 4,
  kApproval = 5,
  kReceipt = 6,
  kEvidence = 7,
  kFinding = 8,
  kAdvisoryLease = 9,
  kHandoff = 10,
  kCompletion = 11,
  kMark = 12,
  kCredential = 13,
  // The coordinator's generated certificate, with its key.
  kCertificate = 14,
  // A worker that is to get no more jobs.
  kDrain = 15,
  // In a shared store: a piece of the pack of a commit that has not landed.
  kWorkChunk = 16,
  kRateLimit = 17,
  // In a shared store: the backlog's files, parsed, as they were when the newest run started.
  kBacklog = 18,
  // A task graph, and a name that leads to its id.
  kGraph = 20,
  kGraphName = 21,
};

struct Row {
  RowKind kind = RowKind::kRun;
  std::string key;
  // The item that the record is about, if any.
  std::string item_id;
  // Live rows are loaded at start. The others are history.
  bool live = true;
  // The serialized record. Empty removes the row.
  std::string value;
};

inline absl::Status DamagedRow(const Row& row) {
  return absl::DataLossError("the stored record \"" + row.key + "\" is damaged");
}

struct Batch {
  // Applied in order.
  std::vector<Row> rows;
  std::vector<v1::Event> events;

  bool empty() const { return rows.empty() && events.empty(); }
};

struct Loaded {
  // In the order in which they were first written.
  std::vector<Row> rows;
  int64_t last_event = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_ROWS_H_
