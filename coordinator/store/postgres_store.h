#ifndef PLATY_COORDINATOR_STORE_POSTGRES_STORE_H_
#define PLATY_COORDINATOR_STORE_POSTGRES_STORE_H_

#include <functional>
#include <memory>
#include <string>

#include "coordinator/store/store.h"

namespace platy {

// Takes the database's lock and starts a new epoch, which every commit checks. ALREADY_EXISTS if
// another coordinator has the lock. The server takes the lock back after 5 s of silence.
//
// Once the lock or the connection is lost, everything fails with UNAVAILABLE, and `on_lost` is told
// within a second, on a thread of the store's own.
absl::StatusOr<std::unique_ptr<Store>> OpenPostgresStore(
    const std::string& url, std::function<void(const absl::Status&)> on_lost = nullptr);

// Reads the store as it is at this moment, without the lock.
absl::StatusOr<std::unique_ptr<Store>> OpenPostgresSnapshot(const std::string& url);

}  // namespace platy

#endif  // PLATY_COORDINATOR_STORE_POSTGRES_STORE_H_
