#ifndef PLATY_COORDINATOR_PLANNER_TUPLE_TABLE_H_
#define PLATY_COORDINATOR_PLANNER_TUPLE_TABLE_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace platy::planner {

inline constexpr int kNone = -1;

inline uint64_t Mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

// Numbers distinct tuples from 0 and stores them back to back: atoms, formulas and states, of which
// there are too many to allocate one by one.
template <typename T>
class TupleTable {
 public:
  using Tuple = std::span<const T>;

  int size() const { return static_cast<int>(hashes_.size()); }
  // Valid until the next Intern.
  Tuple operator[](int id) const {
    return {items_.data() + starts_[id], items_.data() + starts_[id + 1]};
  }
  int64_t bytes() const {
    return items_.capacity() * sizeof(T) + starts_.capacity() * 12 + slots_.size() * sizeof(int);
  }

  // The tuple's number, or kNone.
  int Find(Tuple tuple) const { return slots_[SlotOf(tuple, Hash(tuple))]; }

  // A new tuple gets the number size(). `tuple` must not point into this table.
  int Intern(Tuple tuple) {
    const uint32_t hash = Hash(tuple);
    int& slot = slots_[SlotOf(tuple, hash)];
    if (slot != kNone) return slot;
    slot = size();
    hashes_.push_back(hash);
    items_.insert(items_.end(), tuple.begin(), tuple.end());
    starts_.push_back(items_.size());
    if (hashes_.size() * 2 > slots_.size()) Grow();
    return size() - 1;
  }

 private:
  static uint32_t Hash(Tuple tuple) {
    uint64_t hash = 1;
    for (const T item : tuple) hash = Mix(hash, item);
    return Mix(hash, 0) >> 32;
  }

  size_t SlotOf(Tuple tuple, uint32_t hash) const {
    for (size_t slot = hash;; ++slot) {
      slot &= slots_.size() - 1;
      const int id = slots_[slot];
      if (id == kNone) return slot;
      if (hashes_[id] != hash) continue;
      const Tuple stored = (*this)[id];
      if (std::equal(tuple.begin(), tuple.end(), stored.begin(), stored.end())) return slot;
    }
  }

  void Grow() {
    slots_.assign(slots_.size() * 2, kNone);
    const size_t mask = slots_.size() - 1;
    for (int id = 0; id < size(); ++id) {
      size_t slot = hashes_[id] & mask;
      while (slots_[slot] != kNone) slot = (slot + 1) & mask;
      slots_[slot] = id;
    }
  }

  std::vector<T> items_;
  std::vector<size_t> starts_ = {0};
  std::vector<uint32_t> hashes_;
  std::vector<int> slots_ = std::vector<int>(16, kNone);
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_TUPLE_TABLE_H_
