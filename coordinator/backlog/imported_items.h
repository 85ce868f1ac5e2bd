// Writes work from elsewhere as items. An item changes only at the next import, and not even then
// once somebody has edited it.
#ifndef PLATY_COORDINATOR_BACKLOG_IMPORTED_ITEMS_H_
#define PLATY_COORDINATOR_BACKLOG_IMPORTED_ITEMS_H_

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/backlog.pb.h"

namespace platy {

// "provider:kind:id", which tells one record from another in any letter case.
std::string KeyOf(const v1::ExternalRef& ref);

struct ImportOptions {
  // Empty: the project's.
  std::string id_prefix;
  // The most items that are created.
  int limit = std::numeric_limits<int>::max();
  bool dry_run = false;
  // For a source that numbers its entries by their place: the titles of them all by key, open or
  // not. An entry that has got another number is then known by its title.
  std::map<std::string, std::string> titles;
};

struct ImportedItem {
  enum Fate { kCreated, kUpdated, kSkipped };
  Fate fate = kSkipped;
  // Why it is skipped, or else a warning if there is one.
  std::string note;
  std::string id;
  // Relative to the project.
  std::string path;
};

// Each record has one external ref, and its `depends_on_keys` are those of other refs; one that is
// no item is passed over. Gives one result for each record, in order. Callers must take turns.
absl::StatusOr<std::vector<ImportedItem>> WriteImported(Project& project,
                                                        const std::vector<v1::NewItem>& records,
                                                        const ImportOptions& options);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_IMPORTED_ITEMS_H_
