// The tables of the Platypus MCP server's database.
#ifndef PLATY_COORDINATOR_UPKEEP_OLD_DATABASE_H_
#define PLATY_COORDINATOR_UPKEEP_OLD_DATABASE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace platy {

// Values by column. A NULL, or a column that an older version lacks, reads as "".
class OldRow : public std::map<std::string, std::string> {
 public:
  std::string Text(const std::string& column) const;
  // In milliseconds; 0 if it is not a time.
  int64_t Time(const std::string& column) const;
};

// Rows in the order in which they were written, by table.
using OldTables = std::map<std::string, std::vector<OldRow>>;

// Reads a copy, made in `scratch_dir`: even a read-only SQLite would write beside the original.
absl::StatusOr<OldTables> ReadOldDatabase(const std::string& path, const std::string& scratch_dir);

}  // namespace platy

#endif  // PLATY_COORDINATOR_UPKEEP_OLD_DATABASE_H_
