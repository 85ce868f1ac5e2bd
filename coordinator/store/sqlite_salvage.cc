#include "coordinator/store/sqlite_salvage.h"

#include <fcntl.h>
#include <sqlite3.h>

#include "absl/cleanup/cleanup.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "coordinator/store/sqlite_column.h"
#include "coordinator/store/sqlite_store.h"

namespace platy {
namespace {

// More than a page holds. Within this many keys of a damaged place, no readable row is missed.
constexpr int64_t kKeysTriedSingly = 4096;
constexpr int64_t kHighestKey = int64_t{1} << 40;

// `sql` gives the rows from a key on, with their keys first. Returns whether the table is known.
bool ReadPastDamage(sqlite3* database, const char* sql,
                    absl::FunctionRef<void(sqlite3_stmt*)> take) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database, sql, -1, &statement, nullptr) != SQLITE_OK) return false;
  for (int64_t after = 0, last_read = 0; after < kHighestKey;) {
    sqlite3_bind_int64(statement, 1, after + 1);
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
      const int64_t key = sqlite3_column_int64(statement, 0);
      if (key <= after || key >= kHighestKey) break;
      take(statement);
      after = last_read = key;
    }
    sqlite3_reset(statement);
    if (code == SQLITE_DONE) break;
    after += 1 + (after - last_read) / kKeysTriedSingly;
  }
  sqlite3_finalize(statement);
  return true;
}

// Nothing if the first page, which says where the tables are, cannot be read.
std::optional<Batch> ReadWhatIsLeft(const std::string& path) {
  sqlite3* database = nullptr;
  sqlite3_open_v2(path.c_str(), &database, SQLITE_OPEN_READWRITE, nullptr);
  const absl::Cleanup close = [&] { sqlite3_close(database); };
  // The first lets a file be shorter than its header says.
  sqlite3_exec(database, "PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON", nullptr,
               nullptr, nullptr);
  Batch batch;
  const bool known = ReadPastDamage(
      database, "SELECT id, kind, key, item_id, live, value FROM records WHERE id >= ? ORDER BY id",
      [&](sqlite3_stmt* row) {
        batch.rows.push_back({static_cast<RowKind>(sqlite3_column_int(row, 1)), Bytes(row, 2),
                              Bytes(row, 3), sqlite3_column_int(row, 4) != 0, Bytes(row, 5)});
      });
  if (!known) return std::nullopt;
  ReadPastDamage(database,
                 "SELECT sequence, value FROM events WHERE sequence >= ? ORDER BY sequence",
                 [&](sqlite3_stmt* row) {
                   v1::Event event;
                   if (event.ParseFromString(Bytes(row, 1)) &&
                       event.sequence() == sqlite3_column_int64(row, 0)) {
                     batch.events.push_back(std::move(event));
                   }
                 });
  return batch;
}

// Every store begins with the same first page, so that of a new one can stand in.
absl::Status ReplaceFirstPage(const std::string& path) {
  constexpr size_t kPageSizeAt = 16;
  constexpr size_t kPageCountAt = 28;
  RETURN_IF_ERROR(OpenSqliteStore(path + ".model").status());
  ASSIGN_OR_RETURN(std::string page, ReadFile(path + ".model"));
  page.resize(static_cast<size_t>(static_cast<uint8_t>(page.at(kPageSizeAt))) << 8);
  // Without a count, SQLite goes by the file's size.
  page.replace(kPageCountAt, 4, 4, '\0');
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_WRONLY));
  return WriteAll(file.get(), page);
}

}  // namespace

absl::StatusOr<Batch> SalvageSqlite(const std::string& copy) {
  // Beside an empty file, SQLite would delete the journal, which may hold everything.
  const bool is_empty = ReadFile(copy, /*max_bytes=*/1).ok();
  if (std::optional<Batch> batch = is_empty ? std::nullopt : ReadWhatIsLeft(copy))
    return *std::move(batch);
  RETURN_IF_ERROR(ReplaceFirstPage(copy));
  return ReadWhatIsLeft(copy).value_or(Batch());
}

}  // namespace platy
