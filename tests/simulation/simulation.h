// One seed: a backlog worked under faults, and then without them until all of it has landed.
#ifndef PLATY_TESTS_SIMULATION_SIMULATION_H_
#define PLATY_TESTS_SIMULATION_SIMULATION_H_

#include <cstddef>
#include <cstdint>

#include "tests/simulation/faults.h"

namespace platy::simulation {

// Throws if an invariant breaks. Returns a fingerprint of the history.
size_t Simulate(uint64_t seed, Tally& tally, bool trace);

// An entry of 0 for all that a long enough simulation must have met.
Tally EmptyTally();

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_SIMULATION_H_
