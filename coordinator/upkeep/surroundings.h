// The checks that need no coordinator, and so are made even if none can start.
#ifndef PLATY_COORDINATOR_UPKEEP_SURROUNDINGS_H_
#define PLATY_COORDINATOR_UPKEEP_SURROUNDINGS_H_

#include "common/process/subprocess.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/queue_shapes.pb.h"

namespace platy::upkeep {

// Begins `doctor` with the set-up, whether a run with this environment could start, and the disk.
void CheckSurroundings(Project& project, const Environment& env, v1::Doctor& doctor);

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_SURROUNDINGS_H_
