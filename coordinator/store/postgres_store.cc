#include "coordinator/store/postgres_store.h"

#include <thread>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "common/base/status.h"
#include "coordinator/store/postgres_session.h"

namespace platy {
namespace {

using postgres::Element;
using postgres::Number;
using postgres::NumberFrom;
using postgres::Table;

constexpr absl::Duration kPingInterval = absl::Seconds(1);
constexpr int64_t kRowsPerPage = 128;

// Keys are indexed by their hash, since an index refuses long values. A commit is one call, and so
// one round trip. Its share lock makes the next epoch wait for a commit that is under way.
constexpr char kPostgresSchema[] = R"sql(
  CREATE TABLE platy_records (
    id bigserial PRIMARY KEY, kind bigint NOT NULL, key bytea NOT NULL, item_id bytea NOT NULL,
    live bigint NOT NULL, value bytea NOT NULL);
  CREATE UNIQUE INDEX platy_record_keys ON platy_records (kind, sha256(key));
  CREATE INDEX platy_live_records ON platy_records (id) WHERE live = 1;
  CREATE INDEX platy_records_of_item ON platy_records (sha256(item_id)) WHERE item_id != '';
  CREATE TABLE platy_events (sequence bigint PRIMARY KEY, item_id bytea NOT NULL, value bytea NOT NULL);
  CREATE INDEX platy_events_of_item ON platy_events (sha256(item_id), sequence);
  CREATE TABLE platy_store (version bigint NOT NULL, epoch bigint NOT NULL);
  CREATE FUNCTION platy_commit(
      own_epoch bigint, kinds bigint[], keys bytea[], items bytea[], lives bigint[], vals bytea[],
      sequences bigint[], event_items bytea[], events bytea[]) RETURNS bigint AS $$
  DECLARE
    change record;
  BEGIN
    PERFORM FROM platy_store WHERE epoch = own_epoch FOR SHARE;
    IF NOT FOUND THEN RETURN 0; END IF;
    FOR change IN SELECT * FROM unnest(kinds, keys, items, lives, vals) AS t(kind, key, item_id, live, value)
    LOOP
      IF change.value = '' THEN
        DELETE FROM platy_records WHERE kind = change.kind AND sha256(key) = sha256(change.key);
      ELSE
        INSERT INTO platy_records (kind, key, item_id, live, value)
        VALUES (change.kind, change.key, change.item_id, change.live, change.value)
        ON CONFLICT (kind, sha256(key)) DO UPDATE SET live = excluded.live, value = excluded.value;
      END IF;
    END LOOP;
    INSERT INTO platy_events SELECT * FROM unnest(sequences, event_items, events);
    RETURN 1;
  END $$ LANGUAGE plpgsql;
)sql";

// The time limit frees the lock of a coordinator whose machine has gone, or that hangs.
constexpr char kWriterSettings[] = R"sql(
  SET idle_session_timeout = '5s';
  SET tcp_user_timeout = '5s';
  SET default_transaction_isolation = 'read committed';
  SELECT set_config('synchronous_commit', 'on', false)
  WHERE current_setting('synchronous_commit') = 'off';
)sql";

// From the columns kind, key, item_id, live and value.
Row RowFrom(std::vector<std::string>& cells) {
  return {static_cast<RowKind>(NumberFrom(cells[0])), std::move(cells[1]), std::move(cells[2]),
          NumberFrom(cells[3]) != 0, std::move(cells[4])};
}

std::string KindOf(RowKind kind) { return Number(static_cast<int64_t>(kind)); }

class PostgresStore : public Store {
 public:
  explicit PostgresStore(std::unique_ptr<postgres::Session> session)
      : name_(session->name()), session_(std::move(session)) {}

  ~PostgresStore() override {
    closing_.Notify();
    if (pinger_.joinable()) pinger_.join();
  }

  absl::Status Lead(std::function<void(const absl::Status&)> on_lost) {
    // Each schema of a database can hold a project.
    ASSIGN_OR_RETURN(
        const int64_t locked,
        Scalar("SELECT pg_try_advisory_lock(hashtext('platy'), hashtext(coalesce(current_schema(), "
               "'')))::int::bigint"));
    if (locked == 0) return absl::AlreadyExistsError(name_ + " has an active coordinator");
    RETURN_IF_ERROR(InContext("Platy needs PostgreSQL 14 or newer", Script(kWriterSettings)));
    ASSIGN_OR_RETURN(const int64_t version, Version());
    if (version == 0) {
      RETURN_IF_ERROR(Script(absl::StrCat(kPostgresSchema, "INSERT INTO platy_store VALUES (",
                                          kStoreVersion, ", 0)")));
    }
    ASSIGN_OR_RETURN(epoch_, Scalar("UPDATE platy_store SET epoch = epoch + 1 RETURNING epoch"));
    pinger_ = std::thread(&PostgresStore::Ping, this, std::move(on_lost));
    return absl::OkStatus();
  }

  absl::Status Freeze() {
    RETURN_IF_ERROR(Script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"));
    ASSIGN_OR_RETURN(const int64_t version, Version());
    return version == 0 ? absl::NotFoundError("there is no store at " + name_) : absl::OkStatus();
  }

  absl::Status Commit(const Batch& batch) override {
    std::vector<std::string> kinds, keys, items, lives, values, sequences, event_items, events;
    for (const Row& row : batch.rows) {
      kinds.push_back(KindOf(row.kind));
      keys.push_back(row.key);
      items.push_back(row.item_id);
      lives.push_back(Number(row.live ? 1 : 0));
      values.push_back(row.value);
    }
    for (const v1::Event& event : batch.events) {
      sequences.push_back(Number(event.sequence()));
      event_items.push_back(event.item_id());
      events.push_back(event.SerializeAsString());
    }
    ASSIGN_OR_RETURN(
        const int64_t committed,
        Scalar("SELECT platy_commit($1, $2, $3, $4, $5, $6, $7, $8, $9)",
               {Number(epoch_), Array(Element::kNumber, kinds), Array(Element::kBytes, keys),
                Array(Element::kBytes, items), Array(Element::kNumber, lives),
                Array(Element::kBytes, values), Array(Element::kNumber, sequences),
                Array(Element::kBytes, event_items), Array(Element::kBytes, events)}));
    return committed == 1 ? absl::OkStatus() : Deposed();
  }

  absl::StatusOr<Loaded> Load() override {
    Loaded loaded;
    ASSIGN_OR_RETURN(Table table, Query("SELECT kind, key, item_id, live, value FROM platy_records "
                                        "WHERE live = 1 ORDER BY id"));
    for (std::vector<std::string>& cells : table) loaded.rows.push_back(RowFrom(cells));
    ASSIGN_OR_RETURN(loaded.last_event, Scalar("SELECT max(sequence) FROM platy_events"));
    return loaded;
  }

  absl::StatusOr<std::vector<std::string>> History(RowKind kind, const std::string& item_id,
                                                   int limit) override {
    ASSIGN_OR_RETURN(Table table,
                     Query("SELECT value FROM platy_records WHERE sha256(item_id) = sha256($1) "
                           "AND item_id != '' AND kind = $2 ORDER BY id + 0 DESC LIMIT $3",
                           {item_id, KindOf(kind), Number(limit)}));
    std::vector<std::string> values;
    for (auto row = table.rbegin(); row != table.rend(); ++row) values.push_back(row->front());
    return values;
  }

  absl::StatusOr<std::vector<v1::Event>> Events(int64_t after, const std::string& item_id,
                                                int limit) override {
    ASSIGN_OR_RETURN(
        const Table table,
        item_id.empty()
            ? Query("SELECT value FROM platy_events WHERE sequence > $1 ORDER BY sequence LIMIT $2",
                    {Number(after), Number(limit)})
            : Query("SELECT value FROM platy_events WHERE sequence > $1 "
                    "AND sha256(item_id) = sha256($3) ORDER BY sequence LIMIT $2",
                    {Number(after), Number(limit), item_id}));
    std::vector<v1::Event> events;
    for (const auto& cells : table) {
      if (!events.emplace_back().ParseFromString(cells.front()))
        return absl::DataLossError(absl::StrCat("an event after ", after, " is damaged"));
    }
    return events;
  }

  absl::StatusOr<std::optional<Row>> Get(RowKind kind, const std::string& key) override {
    ASSIGN_OR_RETURN(Table table, Query("SELECT kind, key, item_id, live, value FROM platy_records "
                                        "WHERE kind = $1 AND sha256(key) = sha256($2)",
                                        {KindOf(kind), key}));
    return table.empty() ? std::nullopt : std::optional(RowFrom(table.front()));
  }

  absl::Status Scan(std::optional<RowKind> kind,
                    absl::FunctionRef<absl::Status(const Row&)> visit) override {
    for (std::string after = Number(0); true;) {
      ASSIGN_OR_RETURN(Table page,
                       Query("SELECT kind, key, item_id, live, value, id FROM platy_records "
                             "WHERE (kind = $1 OR $1 = 0) AND id > $2 ORDER BY id LIMIT $3",
                             {KindOf(kind.value_or(RowKind{})), after, Number(kRowsPerPage)}));
      if (page.empty()) return absl::OkStatus();
      after = page.back().back();
      for (std::vector<std::string>& cells : page) RETURN_IF_ERROR(visit(RowFrom(cells)));
    }
  }

  absl::StatusOr<int64_t> DropEvents(int64_t through) override {
    return Scalar(
        "WITH dropped AS (DELETE FROM platy_events WHERE sequence <= $1 AND sequence < "
        "(SELECT max(sequence) FROM platy_events) AND $2 = (SELECT epoch FROM platy_store) "
        "RETURNING 1) SELECT count(*) FROM dropped",
        {Number(through), Number(epoch_)});
  }

  absl::Status Check() override {
    return Script(
        "SELECT count(md5(value)) FROM platy_records;"
        "SELECT count(md5(value)) FROM platy_events");
  }

  absl::Status Compact() override { return Script("VACUUM platy_records, platy_events"); }

 private:
  // 0 if there are no tables.
  absl::StatusOr<int64_t> Version() {
    ASSIGN_OR_RETURN(const int64_t tables,
                     Scalar("SELECT count(*) FROM pg_tables "
                            "WHERE schemaname = current_schema() AND tablename = 'platy_store'"));
    if (tables == 0) return 0;
    ASSIGN_OR_RETURN(const int64_t version, Scalar("SELECT version FROM platy_store"));
    RETURN_IF_ERROR(RefuseNewerFormat(name_, version));
    return version;
  }

  void Ping(const std::function<void(const absl::Status&)>& on_lost) {
    while (!closing_.WaitForNotificationWithTimeout(kPingInterval)) {
      const absl::StatusOr<int64_t> epoch = Scalar("SELECT epoch FROM platy_store");
      if (epoch.ok() && *epoch == epoch_) continue;
      if (on_lost) on_lost(epoch.ok() ? Deposed() : epoch.status());
      return;
    }
  }

  absl::Status Deposed() const {
    return absl::UnavailableError("another coordinator has taken over " + name_);
  }

  absl::StatusOr<Table> Query(const char* sql, const std::vector<std::string>& parameters = {}) {
    absl::MutexLock lock(&mutex_);
    return session_->Query(sql, parameters);
  }

  // Null, or no row, gives 0.
  absl::StatusOr<int64_t> Scalar(const char* sql, const std::vector<std::string>& parameters = {}) {
    ASSIGN_OR_RETURN(const Table table, Query(sql, parameters));
    return table.empty() ? 0 : NumberFrom(table.front().front());
  }

  absl::Status Script(const std::string& sql) {
    absl::MutexLock lock(&mutex_);
    return session_->Script(sql);
  }

  const std::string name_;
  absl::Mutex mutex_;
  const std::unique_ptr<postgres::Session> session_ ABSL_PT_GUARDED_BY(mutex_);
  int64_t epoch_ = 0;
  absl::Notification closing_;
  std::thread pinger_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenPostgresStore(
    const std::string& url, std::function<void(const absl::Status&)> on_lost) {
  ASSIGN_OR_RETURN(std::unique_ptr<postgres::Session> session, postgres::Session::Connect(url));
  auto store = std::make_unique<PostgresStore>(std::move(session));
  RETURN_IF_ERROR(store->Lead(std::move(on_lost)));
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> OpenPostgresSnapshot(const std::string& url) {
  ASSIGN_OR_RETURN(std::unique_ptr<postgres::Session> session, postgres::Session::Connect(url));
  auto store = std::make_unique<PostgresStore>(std::move(session));
  RETURN_IF_ERROR(store->Freeze());
  return store;
}

}  // namespace platy
