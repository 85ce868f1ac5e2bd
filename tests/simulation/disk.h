// An imitation of a shared store. What it holds has been synced, and it outlives every crash.
#ifndef PLATY_TESTS_SIMULATION_DISK_H_
#define PLATY_TESTS_SIMULATION_DISK_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/store/store.h"

namespace platy::simulation {

class Disk {
 public:
  // Fences every earlier coordinator.
  int NewEpoch() { return ++epoch_; }
  int epoch() const { return epoch_; }

  // Returns false if the epoch is fenced.
  bool Commit(const Batch& batch, int epoch);
  Loaded Load() const;

  // Null if there is none.
  const Row* Find(RowKind kind, const std::string& key) const;

  template <typename Record>
  std::optional<Record> Read(RowKind kind, const std::string& key) const {
    const Row* row = Find(kind, key);
    Record record;
    return row != nullptr && record.ParseFromString(row->value) ? std::optional(record)
                                                                : std::nullopt;
  }

 private:
  int epoch_ = 0;
  int64_t last_event_ = 0;
  // In the order of their first writing. Removed ones stay, empty.
  std::vector<Row> rows_;
  std::map<std::pair<RowKind, std::string>, size_t> positions_;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_DISK_H_
