// Where records and events are kept. The store knows nothing of what they mean.
#ifndef PLATY_COORDINATOR_STORE_STORE_H_
#define PLATY_COORDINATOR_STORE_STORE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "platy/v1/model.pb.h"

namespace platy {

// These numbers are stored. coordinator/plato/graph.cc has 20 and 21.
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

// Thread-safe.
class Store {
 public:
  virtual ~Store() = default;

  // All or nothing, and synced before it returns.
  virtual absl::Status Commit(const Batch& batch) = 0;

  virtual absl::StatusOr<Loaded> Load() = 0;

  // The newest `limit` records of an item, live or not, oldest first.
  virtual absl::StatusOr<std::vector<std::string>> History(RowKind kind, const std::string& item_id,
                                                           int limit) = 0;

  // The first `limit` events after the sequence number; only an item's if `item_id` is not empty.
  virtual absl::StatusOr<std::vector<v1::Event>> Events(int64_t after, const std::string& item_id,
                                                        int limit) = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_STORE_STORE_H_
