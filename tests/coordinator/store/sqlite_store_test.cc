#include "coordinator/store/sqlite_store.h"

#include "tests/support/test_project.h"

namespace platy {
namespace {

class SqliteStoreTest : public testing::Test, protected TestProject {
 protected:
  absl::StatusOr<std::unique_ptr<Store>> Open() { return OpenSqliteStore(root() + "/db"); }

  static v1::Event EventOf(int64_t sequence, const std::string& item_id) {
    v1::Event event;
    event.set_sequence(sequence);
    event.set_item_id(item_id);
    return event;
  }
};

TEST_F(SqliteStoreTest, LoadsLiveRowsAndPagesTheRest) {
  Must(Must(Open())->Commit({{{RowKind::kAttempt, "a", "A-001", true, "old"},
                              {RowKind::kAttempt, "b", "A-001", true, "second"},
                              {RowKind::kAttempt, "a", "A-001", false, "first"},
                              {RowKind::kReceipt, "r", "", true, "gone"},
                              {RowKind::kReceipt, "r"}},
                             {EventOf(1, "A-001"), EventOf(2, ""), EventOf(3, "A-001")}}));
  const std::unique_ptr<Store> store = Must(Open());
  const Loaded loaded = Must(store->Load());
  EXPECT_THAT(loaded.rows, ElementsAre(testing::Field(&Row::value, "second")));
  EXPECT_EQ(loaded.last_event, 3);
  EXPECT_THAT(Must(store->History(RowKind::kAttempt, "A-001", 5)), ElementsAre("first", "second"));
  EXPECT_EQ(Must(store->Events(1, "", 1)).at(0).sequence(), 2);
  EXPECT_EQ(Must(store->Events(1, "A-001", 1)).at(0).sequence(), 3);
}

TEST_F(SqliteStoreTest, ABatchIsAllOrNothing) {
  const std::unique_ptr<Store> store = Must(Open());
  EXPECT_FALSE(
      store->Commit({{{RowKind::kRun, "r", "", true, "x"}}, {EventOf(1, ""), EventOf(1, "")}})
          .ok());
  EXPECT_THAT(Must(store->Load()).rows, IsEmpty());
}

TEST_F(SqliteStoreTest, RefusesANewerOrDamagedFileAndLeavesItAlone) {
  Must(Open());
  std::string newer = Read("db");
  newer[63] = kStoreVersion + 1;  // The last byte of user_version.
  for (const auto& [bytes, advice] :
       {std::pair(newer, "Upgrade Platy"), {std::string(5000, 'x'), "aside"}}) {
    Write("db", bytes);
    EXPECT_THAT(Open().status().ToString(), HasSubstr(advice));
    EXPECT_EQ(Read("db"), bytes);
  }
}

}  // namespace
}  // namespace platy
