// Telling whether a store is damaged, and making a new one from what is left of it.
#ifndef PLATY_COORDINATOR_UPKEEP_STORE_REPAIR_H_
#define PLATY_COORDINATOR_UPKEEP_STORE_REPAIR_H_

#include <string>

#include "common/base/layout.h"
#include "coordinator/store/store.h"

namespace platy::upkeep {

// Reads every row and event. DATA_LOSS if one is damaged.
absl::Status CheckStore(Store& store);

// Copies the project's SQLite store to a folder under .platy/damaged/, and replaces it with one
// that holds all that can still be read. Returns what it did, for a person. The caller holds the
// coordinator's lock.
absl::StatusOr<std::string> RebuildStore(const Layout& layout);

// Holds a folder for each store that was replaced.
inline std::string DamagedDir(const Layout& layout) { return layout.state_dir() + "/damaged"; }

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_STORE_REPAIR_H_
