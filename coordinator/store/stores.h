// Stores by address: postgresql://..., or the path of an SQLite file, with or without `sqlite:`.
#ifndef PLATY_COORDINATOR_STORE_STORES_H_
#define PLATY_COORDINATOR_STORE_STORES_H_

#include <string>

#include "common/base/layout.h"
#include "coordinator/store/store.h"

namespace platy {

// Whether coordinators on several machines can use it.
bool IsShared(const std::string& address);
// For an address that is not shared.
absl::StatusOr<std::string> SqlitePathOf(const std::string& address);

// The address as it may be shown.
std::string WithoutPassword(const std::string& address);

// Notes which store the project is served from, so that no command starts a coordinator on the
// project's own, outdated one. That one's address removes the note.
absl::Status NoteStore(const Layout& layout, const std::string& address);
absl::Status RefuseIfServedFromElsewhere(const Layout& layout);

struct Copied {
  int64_t rows = 0;
  int64_t events = 0;
};

// Copies a snapshot of `from`, a page at a time. `to` must be empty, and without a coordinator.
absl::StatusOr<Copied> CopyStore(const std::string& from, const std::string& to);

}  // namespace platy

#endif  // PLATY_COORDINATOR_STORE_STORES_H_
