#ifndef PLATY_COORDINATOR_STORE_SQLITE_STORE_H_
#define PLATY_COORDINATOR_STORE_SQLITE_STORE_H_

#include <memory>
#include <string>

#include "coordinator/store/store.h"

namespace platy {

// Creates the file if it is missing; ":memory:" keeps nothing. Refuses a damaged file, or one of a
// newer version, and leaves it as it is.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path);

// Adds a line to a DATA_LOSS error that says what to do, unless it has that.
absl::Status WithRepairAdvice(const absl::Status& error);

// Reads the store as it is at this moment, whatever a coordinator writes meanwhile.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteSnapshot(const std::string& path);

}  // namespace platy

#endif  // PLATY_COORDINATOR_STORE_SQLITE_STORE_H_
