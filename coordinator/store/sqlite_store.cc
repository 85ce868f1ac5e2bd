#include "coordinator/store/sqlite_store.h"

#include <sqlite3.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <variant>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/synchronization/mutex.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/store/sqlite_column.h"

namespace platy {
namespace {

constexpr char kSqliteSchema[] = R"sql(
  CREATE TABLE records (
    id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, key TEXT NOT NULL, item_id TEXT NOT NULL,
    live INTEGER NOT NULL, value BLOB NOT NULL, UNIQUE (kind, key));
  CREATE INDEX live_records ON records (id) WHERE live;
  CREATE INDEX records_of_item ON records (item_id) WHERE item_id != '';
  CREATE TABLE events (sequence INTEGER PRIMARY KEY, item_id TEXT NOT NULL, value BLOB NOT NULL);
  CREATE INDEX events_of_item ON events (item_id);
)sql";

struct Blob {
  absl::string_view bytes;
};
using Parameter = std::variant<int64_t, absl::string_view, Blob>;

// From the columns kind, key, item_id, live and value.
Row RowAt(sqlite3_stmt* row) {
  return {static_cast<RowKind>(sqlite3_column_int(row, 0)), Bytes(row, 1), Bytes(row, 2),
          sqlite3_column_int(row, 3) != 0, Bytes(row, 4)};
}

class SqliteStore : public Store {
 public:
  explicit SqliteStore(std::string path) : path_(std::move(path)) {}

  ~SqliteStore() override {
    for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(database_);
  }

  // Without a journal, since nobody opens the file before it is whole.
  absl::Status Create() {
    if (sqlite3_open(path_.c_str(), &database_) != SQLITE_OK) return Error();
    return Execute("PRAGMA journal_mode = OFF;" + SchemaScript());
  }

  absl::Status Open() {
    if (sqlite3_open(path_.c_str(), &database_) != SQLITE_OK) return Error();
    sqlite3_busy_timeout(database_, 5000);
    int64_t version = 0;
    RETURN_IF_ERROR(Query("PRAGMA user_version", {},
                          [&](sqlite3_stmt* row) { version = sqlite3_column_int64(row, 0); }));
    RETURN_IF_ERROR(RefuseNewerFormat(path_, version));
    std::string script = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;";
    if (version == 0) script += SchemaScript();
    return Execute(script);
  }

  absl::Status Commit(const Batch& batch) override {
    absl::MutexLock lock(&mutex_);
    RETURN_IF_ERROR(Query("BEGIN IMMEDIATE"));
    absl::Cleanup roll_back = [&] { Query("ROLLBACK").IgnoreError(); };
    for (const Row& row : batch.rows) RETURN_IF_ERROR(Write(row));
    for (const v1::Event& event : batch.events) {
      RETURN_IF_ERROR(Query("INSERT INTO events VALUES (?, ?, ?)",
                            {event.sequence(), event.item_id(), Blob{event.SerializeAsString()}}));
    }
    RETURN_IF_ERROR(Query("COMMIT"));
    std::move(roll_back).Cancel();
    return absl::OkStatus();
  }

  absl::StatusOr<Loaded> Load() override {
    absl::MutexLock lock(&mutex_);
    Loaded loaded;
    RETURN_IF_ERROR(
        Query("SELECT kind, key, item_id, live, value FROM records WHERE live ORDER BY id", {},
              [&](sqlite3_stmt* row) { loaded.rows.push_back(RowAt(row)); }));
    RETURN_IF_ERROR(Query("SELECT max(sequence) FROM events", {}, [&](sqlite3_stmt* row) {
      loaded.last_event = sqlite3_column_int64(row, 0);
    }));
    return loaded;
  }

  absl::StatusOr<std::vector<std::string>> History(RowKind kind, const std::string& item_id,
                                                   int limit) override {
    absl::MutexLock lock(&mutex_);
    std::vector<std::string> values;
    RETURN_IF_ERROR(
        Query("SELECT value FROM records WHERE item_id = ? AND item_id != '' AND +kind = ? "
              "ORDER BY id DESC LIMIT ?",
              {item_id, static_cast<int64_t>(kind), limit},
              [&](sqlite3_stmt* row) { values.push_back(Bytes(row, 0)); }));
    std::reverse(values.begin(), values.end());
    return values;
  }

  absl::StatusOr<std::vector<v1::Event>> Events(int64_t after, const std::string& item_id,
                                                int limit) override {
    absl::MutexLock lock(&mutex_);
    std::vector<v1::Event> events;
    bool whole = true;
    RETURN_IF_ERROR(Query(
        item_id.empty() ? "SELECT value FROM events WHERE sequence > ?2 ORDER BY sequence LIMIT ?3"
                        : "SELECT value FROM events WHERE item_id = ?1 AND sequence > ?2 "
                          "ORDER BY sequence LIMIT ?3",
        {item_id, after, limit},
        [&](sqlite3_stmt* row) { whole &= events.emplace_back().ParseFromString(Bytes(row, 0)); }));
    if (!whole) return absl::DataLossError(absl::StrCat("an event after ", after, " is damaged"));
    return events;
  }

  absl::StatusOr<std::optional<Row>> Get(RowKind kind, const std::string& key) override {
    absl::MutexLock lock(&mutex_);
    std::optional<Row> found;
    RETURN_IF_ERROR(
        Query("SELECT kind, key, item_id, live, value FROM records WHERE kind = ? AND key = ?",
              {static_cast<int64_t>(kind), key}, [&](sqlite3_stmt* row) { found = RowAt(row); }));
    return found;
  }

  absl::Status Scan(std::optional<RowKind> kind,
                    absl::FunctionRef<absl::Status(const Row&)> visit) override {
    // The index by kind is in the order of the keys, so asking for each next page would sort it
    // anew.
    std::vector<int64_t> ids;
    const auto note = [&](sqlite3_stmt* row) { ids.push_back(sqlite3_column_int64(row, 0)); };
    {
      absl::MutexLock lock(&mutex_);
      RETURN_IF_ERROR(kind ? Query("SELECT id FROM records WHERE kind = ? ORDER BY id",
                                   {static_cast<int64_t>(*kind)}, note)
                           : Query("SELECT id FROM records ORDER BY id", {}, note));
    }
    for (const int64_t id : ids) {
      std::optional<Row> found;
      {
        absl::MutexLock lock(&mutex_);
        RETURN_IF_ERROR(Query("SELECT kind, key, item_id, live, value FROM records WHERE id = ?",
                              {id}, [&](sqlite3_stmt* row) { found = RowAt(row); }));
      }
      // It may have been removed meanwhile, and its id used again.
      if (found && found->kind == kind.value_or(found->kind)) RETURN_IF_ERROR(visit(*found));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> DropEvents(int64_t through) override {
    absl::MutexLock lock(&mutex_);
    RETURN_IF_ERROR(Query(
        "DELETE FROM events WHERE sequence <= ? AND sequence < (SELECT max(sequence) FROM events)",
        {through}));
    return sqlite3_changes64(database_);
  }

  absl::Status Check() override {
    absl::MutexLock lock(&mutex_);
    // Or it would check the pages that it remembers, not those on disk.
    sqlite3_db_release_memory(database_);
    std::string verdict;
    RETURN_IF_ERROR(Query("PRAGMA integrity_check(1)", {},
                          [&](sqlite3_stmt* row) { verdict = Bytes(row, 0); }));
    return verdict == "ok" ? absl::OkStatus()
                           : absl::DataLossError(absl::StrCat(path_, ": ", OneLine(verdict)));
  }

  absl::Status Compact() override {
    absl::MutexLock lock(&mutex_);
    RETURN_IF_ERROR(Query("VACUUM"));
    return Query("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  absl::Status Freeze() {
    RETURN_IF_ERROR(Query("PRAGMA query_only = ON"));
    RETURN_IF_ERROR(Query("BEGIN"));
    // The snapshot is taken by the first read.
    return Query("SELECT max(sequence) FROM events");
  }

 private:
  static std::string SchemaScript() {
    return absl::StrCat("BEGIN;", kSqliteSchema, "PRAGMA user_version = ", kStoreVersion,
                        "; COMMIT;");
  }

  absl::Status Execute(const std::string& script) {
    const int code = sqlite3_exec(database_, script.c_str(), nullptr, nullptr, nullptr);
    return code == SQLITE_OK ? absl::OkStatus() : Error();
  }

  absl::Status Write(const Row& row) {
    const auto kind = static_cast<int64_t>(row.kind);
    if (row.value.empty()) {
      return Query("DELETE FROM records WHERE kind = ? AND key = ?", {kind, row.key});
    }
    return Query(
        "INSERT INTO records (kind, key, item_id, live, value) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (kind, key) DO UPDATE SET live = excluded.live, value = excluded.value",
        {kind, row.key, row.item_id, int64_t{row.live}, Blob{row.value}});
  }

  // `sql` must be a literal: its address is the key of the prepared statement.
  absl::Status Query(
      const char* sql, std::initializer_list<Parameter> parameters = {},
      absl::FunctionRef<void(sqlite3_stmt*)> on_row = [](sqlite3_stmt*) {}) {
    sqlite3_stmt*& statement = statements_[sql];
    if (statement == nullptr &&
        sqlite3_prepare_v2(database_, sql, -1, &statement, nullptr) != SQLITE_OK) {
      return Error();
    }
    const absl::Cleanup reset = [&] { sqlite3_reset(statement); };
    int index = 0;
    for (const Parameter& parameter : parameters) {
      ++index;
      if (const auto* number = std::get_if<int64_t>(&parameter)) {
        sqlite3_bind_int64(statement, index, *number);
      } else if (const auto* blob = std::get_if<Blob>(&parameter)) {
        sqlite3_bind_blob64(statement, index, blob->bytes.data(), blob->bytes.size(), nullptr);
      } else {
        const auto text = std::get<absl::string_view>(parameter);
        sqlite3_bind_text64(statement, index, text.data(), text.size(), nullptr, SQLITE_UTF8);
      }
    }
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) on_row(statement);
    return code == SQLITE_DONE ? absl::OkStatus() : Error();
  }

  absl::Status Error() const {
    const std::string message = absl::StrCat(path_, ": ", sqlite3_errmsg(database_));
    const int code = sqlite3_errcode(database_);
    if (code != SQLITE_CORRUPT && code != SQLITE_NOTADB) return absl::InternalError(message);
    return WithRepairAdvice(absl::DataLossError(message));
  }

  const std::string path_;
  absl::Mutex mutex_;
  sqlite3* database_ = nullptr;
  std::map<const char*, sqlite3_stmt*> statements_;
};

// A store appears whole, so an empty file is one that was cut short. SQLite would take it for new.
absl::Status CreateIfMissing(const std::string& path) {
  if (struct stat info{}; stat(path.c_str(), &info) == 0) {
    // SQLite also takes a single byte for nothing.
    return info.st_size > 1 ? absl::OkStatus()
                            : WithRepairAdvice(absl::DataLossError(path + " is empty"));
  }
  const std::string fresh = path + ".new";
  for (const std::string& leftover :
       {path + "-wal", path + "-shm", fresh, fresh + "-journal", fresh + "-wal", fresh + "-shm"}) {
    RETURN_IF_ERROR(RemoveTree(leftover));
  }
  RETURN_IF_ERROR(SqliteStore(fresh).Create());
  return rename(fresh.c_str(), path.c_str()) == 0 ? absl::OkStatus() : FileError("create", path);
}

}  // namespace

absl::Status WithRepairAdvice(const absl::Status& error) {
  constexpr char kAdvice[] =
      "\n`platy doctor --repair` keeps the damaged store, and rebuilds it from git and from what "
      "can be read";
  if (!absl::IsDataLoss(error) || absl::EndsWith(error.message(), kAdvice)) return error;
  return absl::DataLossError(absl::StrCat(error.message(), kAdvice));
}

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path) {
  if (path != ":memory:") RETURN_IF_ERROR(CreateIfMissing(path));
  auto store = std::make_unique<SqliteStore>(path);
  RETURN_IF_ERROR(store->Open());
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteSnapshot(const std::string& path) {
  if (!Exists(path)) return absl::NotFoundError("there is no store at " + path);
  auto store = std::make_unique<SqliteStore>(path);
  RETURN_IF_ERROR(store->Open());
  RETURN_IF_ERROR(store->Freeze());
  return store;
}

}  // namespace platy
