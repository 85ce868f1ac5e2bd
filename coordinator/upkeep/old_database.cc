#include "coordinator/upkeep/old_database.h"

#include <sqlite3.h>

#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr const char* kTables[] = {"tasks",    "task_events", "worker_assignments",
                                   "findings", "evidence",    "approvals",
                                   "leases",   "events"};

absl::StatusOr<std::vector<OldRow>> Select(sqlite3* database, const std::string& sql) {
  const auto keep = [](void* rows, int count, char** values, char** names) {
    OldRow& row = static_cast<std::vector<OldRow>*>(rows)->emplace_back();
    for (int i = 0; i < count; ++i)
      row[names[i]] = values[i] == nullptr ? "" : CleanUtf8(values[i]);
    return 0;
  };
  std::vector<OldRow> rows;
  if (sqlite3_exec(database, sql.c_str(), keep, &rows, nullptr) == SQLITE_OK) return rows;
  return absl::DataLossError(sqlite3_errmsg(database));
}

}  // namespace

std::string OldRow::Text(const std::string& column) const {
  const auto found = find(column);
  return found == end() ? "" : found->second;
}

int64_t OldRow::Time(const std::string& column) const {
  absl::Time time;
  for (const char* format : {"%Y-%m-%d %H:%M:%E*S", absl::RFC3339_full}) {
    if (absl::ParseTime(format, Text(column), &time, nullptr)) return absl::ToUnixMillis(time);
  }
  return 0;
}

absl::StatusOr<OldTables> ReadOldDatabase(const std::string& path, const std::string& scratch_dir) {
  RETURN_IF_ERROR(RemoveTree(scratch_dir));
  RETURN_IF_ERROR(MakeDirs(scratch_dir));
  const absl::Cleanup remove = [&] { RemoveTree(scratch_dir).IgnoreError(); };
  const std::string copy = scratch_dir + "/old";
  for (const char* suffix : {"", "-wal", "-journal"}) {
    std::error_code error;
    if (Exists(path + suffix)) std::filesystem::copy_file(path + suffix, copy + suffix, error);
    if (error) return absl::InternalError(error.message());
  }
  sqlite3* database = nullptr;
  sqlite3_open(copy.c_str(), &database);
  const absl::Cleanup close = [&] { sqlite3_close(database); };
  ASSIGN_OR_RETURN(const std::vector<OldRow> names,
                   Select(database, "SELECT name FROM sqlite_master WHERE type = 'table'"));
  OldTables tables;
  for (const std::string table : kTables) {
    if (std::none_of(names.begin(), names.end(),
                     [&](const OldRow& row) { return row.Text("name") == table; }))
      continue;
    ASSIGN_OR_RETURN(tables[table], Select(database, "SELECT * FROM " + table + " ORDER BY rowid"));
  }
  return tables;
}

}  // namespace platy
