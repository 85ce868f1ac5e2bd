#include "tests/simulation/disk.h"

#include "tests/simulation/timeline.h"

namespace platy::simulation {

bool Disk::Commit(const Batch& batch, int epoch) {
  if (epoch != epoch_) return false;
  for (const Row& row : batch.rows) {
    const auto [position, is_new] = positions_.try_emplace({row.kind, row.key}, rows_.size());
    (is_new ? rows_.emplace_back() : rows_[position->second]) = row;
    if (row.value.empty()) positions_.erase(position);
  }
  for (const v1::Event& event : batch.events) {
    ++last_event_;
    Require(event.sequence() == last_event_, "the log has a gap or a repeat at ", last_event_);
  }
  return true;
}

Loaded Disk::Load() const {
  Loaded loaded = {.last_event = last_event_};
  for (const Row& row : rows_) {
    if (row.live && !row.value.empty()) loaded.rows.push_back(row);
  }
  return loaded;
}

const Row* Disk::Find(RowKind kind, const std::string& key) const {
  const auto position = positions_.find({kind, key});
  return position == positions_.end() ? nullptr : &rows_[position->second];
}

}  // namespace platy::simulation
