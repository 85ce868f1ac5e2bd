// What the released Platy 0.1.0 stored is opened whole, and the work goes on. tests/stored/make.sh
// made the files, and describes the items.
#include "common/base/layout.h"
#include "coordinator/store/store.h"
#include "tests/support/postgres_server.h"
#include "tests/support/test_fleet.h"

namespace platy {
namespace {

class StoredDataTest : public testing::Test, protected TestFleet {
 protected:
  static std::string Stored(const std::string& name) {
    return Must(RealPath(kSourceDir + "/tests/stored/0.1.0/" + name));
  }

  void RestoreRepository(const std::string& bundle) {
    env()["IS_TODAY"] = "1";
    env()["BUNDLE"] = Stored(bundle);
    Sh("git fetch -q -u \"$BUNDLE\" '+refs/*:refs/*' && git reset -q --hard");
  }
  void RestoreSqlite() {
    RestoreRepository("sqlite.bundle");
    Must(Layout{root()}.CreateStateDir());
    Write(".platy/platy.db", Must(ReadFile(Stored("sqlite.db"))));
  }

  void ExpectRecords() {
    EXPECT_EQ(
        Tool("list_evidence", {{"source_item_id", "T-001"}})["data"]["evidence"][0]["summary"],
        "Seen to work");
    EXPECT_EQ(Tool("list_findings")["data"]["findings"][0]["title"], "Slow");
    EXPECT_THAT(mcp::Dump(Tool("inspect_task", {{"task_id", "T-007-T001"}})),
                AllOf(HasSubstr("Is handed out"), HasSubstr("platy/task/T-007-T001")));
    EXPECT_EQ(Tool("plato.get_task", {{"taskId", "second"}})["state"], "completed");
    EXPECT_THAT(Platy({"why", "T-002"}).out, HasSubstr("exited with status 1"));
    EXPECT_THAT(Platy({"why", "T-003"}).out, HasSubstr("T-002"));
    EXPECT_THAT(Platy({"why", "T-004"}).out, HasSubstr("review"));
    EXPECT_THAT(Platy({"why", "T-008"}).out, HasSubstr("completed directly"));
    EXPECT_THAT(Platy({"diff", "T-004"}).out, HasSubstr("+released"));
    EXPECT_THAT(Platy({"events"}).out, HasSubstr("Done by hand"));
    EXPECT_THAT(Platy({"doctor"}).out, HasSubstr("every record can be read"));
  }

  void ExpectTheWorkGoesOn() {
    // The handoff's worktree was on the other machine.
    EXPECT_EQ(Platy({"cancel", "T-007"}).exit_status, 0);
    EXPECT_EQ(Platy({"retry", "T-007"}).exit_status, 0);
    Platy({"approve", "T-004"});
    Ask({"run"});
    EXPECT_EQ(Sh("cat saved.txt; grep . T-00?.txt"),
              "half\nT-001.txt:released\nT-002.txt:today\nT-003.txt:today\nT-004.txt:released\n"
              "T-005.txt:today\nT-006.txt:released\nT-007.txt:today");
    EXPECT_THAT(Ask({"run"})["landed"], IsEmpty());
  }
};

TEST_F(StoredDataTest, Sqlite) {
  RestoreSqlite();
  // Only the store knows of this landing now.
  Sh("git commit -q --amend -m 'No trailer'");
  ExpectRecords();
  ExpectTheWorkGoesOn();
}

TEST_F(StoredDataTest, Postgres) {
  RestoreRepository("postgres.bundle");
  const PostgresServer server(*this);
  server.Sql(Must(ReadFile(Stored("postgres.sql"))));
  StartCoordinator("home", NewAddress(), {"--store", server.url()});
  ExpectRecords();
  ExpectTheWorkGoesOn();

  Platy({"stop"});
  server.Sql(absl::StrCat("UPDATE platy_store SET version = ", kStoreVersion + 1));
  EXPECT_THAT(Platy({"coordinator", "--store", server.url()}).err,
              AllOf(HasSubstr("from a newer Platy"), HasSubstr("Upgrade Platy")));
}

TEST_F(StoredDataTest, ANewerSqliteFormatIsRefusedAndLeftAlone) {
  RestoreSqlite();
  std::string newer = Read(".platy/platy.db");
  newer[63] = kStoreVersion + 1;  // The last byte of user_version.
  Write(".platy/platy.db", newer);
  const Output output = Platy({"status"});
  EXPECT_EQ(output.exit_status, 2);
  EXPECT_THAT(output.err, AllOf(HasSubstr("from a newer Platy"), HasSubstr("Upgrade Platy")));
  EXPECT_EQ(Read(".platy/platy.db"), newer);
}

}  // namespace
}  // namespace platy
