#include "absl/synchronization/notification.h"
#include "coordinator/store/postgres_store.h"
#include "coordinator/store/sqlite_store.h"
#include "coordinator/store/stores.h"
#include "tests/support/postgres_server.h"

namespace platy {
namespace {

v1::Event EventOf(int64_t sequence, const std::string& item_id) {
  v1::Event event;
  event.set_sequence(sequence);
  event.set_item_id(item_id);
  return event;
}

std::vector<std::string> Values(Store& store, std::optional<RowKind> kind = std::nullopt) {
  std::vector<std::string> values;
  Must(store.Scan(kind, [&](const Row& row) {
    values.push_back(row.value);
    return absl::OkStatus();
  }));
  return values;
}

// The server frees a lock a moment after its connection has closed.
std::unique_ptr<Store> TakeOver(const std::string& url) {
  absl::StatusOr<std::unique_ptr<Store>> store;
  WaitUntil("the lock is free",
            [&] { return !absl::IsAlreadyExists((store = OpenPostgresStore(url)).status()); });
  return Must(std::move(store));
}

class StoreTest : public testing::TestWithParam<const char*>, protected TestProject {
 protected:
  StoreTest() {
    if (GetParam() == std::string("PostgreSQL")) server_.emplace(static_cast<TestProject&>(*this));
  }

  std::string address() const { return server_ ? server_->url() : root() + "/db"; }
  std::unique_ptr<Store> Open() {
    return server_ ? TakeOver(address()) : Must(OpenSqliteStore(address()));
  }
  std::unique_ptr<Store> Snapshot() {
    return Must(server_ ? OpenPostgresSnapshot(address()) : OpenSqliteSnapshot(address()));
  }

 private:
  std::optional<PostgresServer> server_;
};

INSTANTIATE_TEST_SUITE_P(, StoreTest, testing::Values("SQLite", "PostgreSQL"),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(StoreTest, LoadsLiveRowsPagesTheRestAndCommitsAllOrNothing) {
  Must(Open()->Commit({{{RowKind::kAttempt, "a", "A-001", true, "old"},
                        {RowKind::kAttempt, "b", "A-001", true, "second"},
                        {RowKind::kAttempt, "a", "A-001", false, "first"},
                        {RowKind::kReceipt, "r", "", true, "gone"},
                        {RowKind::kReceipt, "r"}},
                       {EventOf(1, "A-001"), EventOf(2, ""), EventOf(3, "A-001")}}));
  const std::unique_ptr<Store> store = Open();
  EXPECT_FALSE(
      store->Commit({{{RowKind::kRun, "r", "", true, "x"}}, {EventOf(4, ""), EventOf(4, "")}})
          .ok());
  const Loaded loaded = Must(store->Load());
  EXPECT_THAT(loaded.rows, ElementsAre(testing::Field(&Row::value, "second")));
  EXPECT_EQ(loaded.last_event, 3);
  EXPECT_THAT(Must(store->History(RowKind::kAttempt, "A-001", 5)), ElementsAre("first", "second"));
  EXPECT_THAT(Must(store->History(RowKind::kAttempt, "A-001", 1)), ElementsAre("second"));
  EXPECT_EQ(Must(store->Events(1, "", 1)).at(0).sequence(), 2);
  EXPECT_EQ(Must(store->Events(1, "A-001", 1)).at(0).sequence(), 3);
  EXPECT_FALSE(Must(store->Get(RowKind::kReceipt, "r")).has_value());

  EXPECT_EQ(Must(store->DropEvents(99)), 2);
  Must(store->Compact());
  Must(store->Check());
  EXPECT_EQ(Must(store->Load()).last_event, 3);
}

TEST_P(StoreTest, KeepsAnyBytesInOrderAndIsCopiedAsItWasAtOneMoment) {
  const std::unique_ptr<Store> store = Open();
  std::string odd("'); --\0\xff", 8);
  while (odd.size() < 20'000) absl::StrAppend(&odd, odd.size() * odd.size());
  Batch batch = {{{RowKind::kMark, odd, odd, false, odd}}, {EventOf(7, "A-001")}};
  std::vector<std::string> values = {odd};
  for (int number = 300; number > 0; --number) {
    values.push_back(absl::StrCat(number));
    batch.rows.push_back({RowKind::kTask, values.back(), "", true, values.back()});
  }
  Must(store->Commit(batch));
  EXPECT_EQ(Must(store->Get(RowKind::kMark, odd)).value_or(Row()).item_id, odd);
  EXPECT_THAT(Values(*store, RowKind::kMark), ElementsAre(odd));

  const std::string backup = root() + "/backup";
  EXPECT_EQ(Must(CopyStore(address(), "sqlite:" + backup)).events, 1);
  EXPECT_THAT(CopyStore(address(), backup).status().ToString(), HasSubstr("never overwrites"));
  const std::unique_ptr<Store> snapshot = Snapshot();
  Must(store->Commit({{{RowKind::kTask, "later", "", true, "later"}}}));
  EXPECT_EQ(Values(*snapshot), values);
  const std::unique_ptr<Store> copy = Must(OpenSqliteStore(backup));
  EXPECT_EQ(Values(*copy), values);
  EXPECT_THAT(Must(copy->Load()).rows, SizeIs(300));
}

TEST(SqliteStoreTest, RefusesANewerOrDamagedFileAndLeavesItAlone) {
  const TestProject project;
  const std::string path = project.root() + "/db";
  Must(OpenSqliteStore(path));
  std::string newer = project.Read("db");
  newer[63] = kStoreVersion + 1;  // The last byte of user_version.
  for (const auto& [bytes, advice] : {std::pair(newer, "Upgrade Platy"),
                                      {std::string(5000, 'x'), "doctor --repair"},
                                      {"", "is empty"}}) {
    project.Write("db", bytes);
    EXPECT_THAT(OpenSqliteStore(path).status().ToString(), HasSubstr(advice));
    EXPECT_EQ(project.Read("db"), bytes);
  }
}

TEST(PostgresStoreTest, OneCoordinatorHasTheLockAndItsEpochFencesEachCommit) {
  const TestProject project;
  const PostgresServer server(project);
  absl::Notification lost;
  std::unique_ptr<Store> first =
      Must(OpenPostgresStore(server.url(), [&](const absl::Status&) { lost.Notify(); }));
  EXPECT_TRUE(absl::IsAlreadyExists(OpenPostgresStore(server.url()).status()));
  Must(first->Commit({{{RowKind::kRun, "r", "", true, "in time"}}}));

  server.Sql("UPDATE platy_store SET epoch = epoch + 1");
  EXPECT_THAT(first->Commit({{{RowKind::kRun, "r", "", true, "late"}}}).ToString(),
              HasSubstr("UNAVAILABLE: another coordinator has taken over"));
  WaitUntil("the loss is noticed", [&] { return lost.HasBeenNotified(); });
  first.reset();
  EXPECT_THAT(Values(*TakeOver(server.url())), ElementsAre("in time"));

  server.Sql("UPDATE platy_store SET version = version + 1");
  EXPECT_THAT(OpenPostgresSnapshot(server.url()).status().ToString(), HasSubstr("Upgrade Platy"));
}

TEST(PostgresStoreTest, NoErrorShowsThePassword) {
  const TestProject project;
  for (const std::string& url :
       {"postgresql://me:hunter2@/db?host=" + project.scratch(),
        "postgresql:///db?password=hunter2&host=" + project.scratch(),
        std::string("postgresql://me:hunter2%zz@[/db"), std::string("mysql://me:hunter2@db/x")}) {
    EXPECT_THAT(CopyStore(url, project.root() + "/db").status().ToString(),
                AllOf(HasSubstr("***"), Not(HasSubstr("hunter2"))));
  }
}

}  // namespace
}  // namespace platy
