// What all the processes of one seed share.
#ifndef PLATY_TESTS_SIMULATION_STAGE_H_
#define PLATY_TESTS_SIMULATION_STAGE_H_

#include "tests/simulation/branch.h"
#include "tests/simulation/disk.h"
#include "tests/simulation/faults.h"
#include "tests/simulation/scenario.h"
#include "tests/simulation/timeline.h"

namespace platy::simulation {

struct Stage {
  Stage(uint64_t seed, Tally& tally, bool trace)
      : random(seed), faults(random, timeline, tally, trace) {}

  // How long a message takes. One that is held back arrives after those sent later.
  int Latency() {
    return faults.Strikes(Fault::kMessageOvertaken) ? random.Between(100, 2 * kLeaseMs)
                                                    : random.Between(1, 8);
  }

  Random random;
  Timeline timeline;
  Faults faults;
  const Scenario scenario{random};
  Branch branch{scenario};
  Disk disk;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_STAGE_H_
