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
#include "coordinator/rules/rows.h"
#include "platy/v1/model.pb.h"

namespace platy {

// For code that goes through the log a page at a time.
inline constexpr int kEventsPerRead = 1000;

// Raise it, and migrate in each store, when the format changes.
inline constexpr int kStoreVersion = 1;

inline absl::Status RefuseNewerFormat(const std::string& store, int64_t version) {
  if (version <= kStoreVersion) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(store, " has format ", version,
                                                    ", from a newer Platy; this one reads up to ",
                                                    kStoreVersion, ". Upgrade Platy"));
}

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
