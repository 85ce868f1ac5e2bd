#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_RANDOM_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_RANDOM_H_

#include <cstdint>

#include "coordinator/planner/tuple_table.h"

namespace platy::planner {

// The standard distributions differ between libraries, and a plan should not.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(Mix(seed, 1)) {}

  uint64_t Next() { return Mix(Mix(state_ += 0x632BE59BD9B4E019, 0), 0); }
  // From 0 up to, but not including, `limit`.
  int Below(size_t limit) { return static_cast<int>(Next() % limit); }
  double Fraction() { return static_cast<double>(Next() >> 11) * 0x1p-53; }
  bool OneIn(int chances) { return Below(chances) == 0; }

 private:
  uint64_t state_;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_RANDOM_H_
