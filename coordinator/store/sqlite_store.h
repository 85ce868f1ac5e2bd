#ifndef PLATY_COORDINATOR_STORE_SQLITE_STORE_H_
#define PLATY_COORDINATOR_STORE_SQLITE_STORE_H_

#include <memory>
#include <string>

#include "coordinator/store/store.h"

namespace platy {

// Kept in `PRAGMA user_version`. Raise it, and migrate in OpenSqliteStore, when the format changes.
inline constexpr int kStoreVersion = 1;

// Creates the file if it is missing; ":memory:" keeps nothing. Refuses a damaged file, or one of a
// newer version, and leaves it as it is.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path);

}  // namespace platy

#endif  // PLATY_COORDINATOR_STORE_SQLITE_STORE_H_
