// Reading what is left of a damaged SQLite store.
#ifndef PLATY_COORDINATOR_STORE_SQLITE_SALVAGE_H_
#define PLATY_COORDINATOR_STORE_SQLITE_SALVAGE_H_

#include <string>

#include "coordinator/store/store.h"

namespace platy {

// The rows and events that can still be reached, in their order. The rows' values are unchecked.
// It writes to the file at `copy`, and beside it.
absl::StatusOr<Batch> SalvageSqlite(const std::string& copy);

}  // namespace platy

#endif  // PLATY_COORDINATOR_STORE_SQLITE_SALVAGE_H_
