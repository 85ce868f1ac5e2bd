// What all the processes of one seed share.
#ifndef PLATY_TESTS_SIMULATION_STAGE_H_
#define PLATY_TESTS_SIMULATION_STAGE_H_

#include "tests/simulation/branch.h"
#include "tests/simulation/disk.h"
#include "tests/simulation/faults.h"
#include "tests/simulation/forge.h"
#include "tests/simulation/scenario.h"
#include "tests/simulation/timeline.h"

namespace platy::simulation {

struct Stage {
  Stage(uint64_t seed, Tally& tally, bool trace)
      : random(seed), faults(random, timeline, tally, is_bad_night, trace) {}

  // How long a message takes. One that is held back arrives after those sent later.
  int Latency() {
    return faults.Strikes(Fault::kMessageOvertaken) ? random.Between(100, 2 * kLeaseMs)
                                                    : random.Between(1, 8);
  }

  bool is_down() const { return timeline.now_ms() < outage_ends_ms; }

  Random random;
  Timeline timeline;
  // Every item is good and nobody interferes, so none may fail.
  const bool is_bad_night = random.OneIn(6);
  Faults faults;
  const Scenario scenario{random, is_bad_night};
  Branch branch{scenario};
  Forge forge{random, timeline, faults, branch};
  Disk disk;
  // Until then, every set-up and verification fails.
  int64_t outage_ends_ms = 0;
  // By item: how often it has been rewritten.
  std::map<std::string, int> revisions;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_STAGE_H_
