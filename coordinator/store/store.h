// Where records and events are kept. The store knows nothing of what they mean.
#ifndef PLATY_COORDINATOR_STORE_STORE_H_
#define PLATY_COORDINATOR_STORE_STORE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "platy/v1/model.pb.h"

namespace platy {

// Raise it, and migrate in each store, when the format changes.
inline constexpr int kStoreVersion = 1;

inline absl::Status RefuseNewerFormat(const std::string& store, int64_t version) {
  if (version <= kStoreVersion) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(store, " has format ", version,
                                                    ", from a newer Platy; this one reads up to ",
                                                    kStoreVersion, ". Upgrade Platy"));
}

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
  // A Plato graph, and a name that leads to its id.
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

  virtual absl::StatusOr<std::optional<Row>> Get(RowKind kind, const std::string& key) = 0;

  // Visits the rows of one kind, or of all, live or not, in the order in which they were first
  // written, until `visit` fails. It holds few rows at a time, and `visit` may use the store.
  virtual absl::Status Scan(std::optional<RowKind> kind,
                            absl::FunctionRef<absl::Status(const Row&)> visit) = 0;

  // Removes the events up to this sequence number, but never the newest. Returns how many.
  virtual absl::StatusOr<int64_t> DropEvents(int64_t through) = 0;

  // Reads everything. DATA_LOSS if something is damaged.
  virtual absl::Status Check() = 0;

  // Gives back the space of what has been removed.
  virtual absl::Status Compact() = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_STORE_STORE_H_
