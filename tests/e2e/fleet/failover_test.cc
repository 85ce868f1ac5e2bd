// Two coordinators, each with a clone of its own, on one PostgreSQL.
#include <csignal>

#include "absl/strings/match.h"
#include "tests/support/postgres_server.h"
#include "tests/support/test_fleet.h"

namespace platy {
namespace {

class FailoverTest : public testing::Test, protected TestFleet {
 protected:
  // Only the first coordinator's clone has the items. Returns that coordinator.
  Running StartAll(int items, const std::string& agent, Json run) {
    run["remote"] = "origin";
    Configure(agent, run);
    AddOrigin();
    CloneOn("spare");
    AddItems(items);
    Running active = StartCoordinator("home", first_, {"--store", server_.url()});
    StartCoordinator("spare", second_, {"--store", server_.url()});
    operator_ = Invite("operator", first_ + "," + second_);
    StartWorker("far", Invite("worker", first_ + "," + second_));
    return active;
  }

  PostgresServer server_{*this};
  const std::string first_ = NewAddress(), second_ = NewAddress();
  std::string operator_;
};

TEST_F(FailoverTest, AStandbyGoesOnWithItemsAgentsAndCommitsThatItsCloneNeverHad) {
  StartAll(2,
           "[ $PLATY_ITEM_ID = T-001 ] || { " + PauseAt("agent") +
               "; }; head -c 700000 /dev/urandom > $PLATY_ITEM_ID.$PLATY_ATTEMPT",
           {{"verify", PauseAt("verifier")}});
  EXPECT_THAT(PlatyOn("spare", {"status"}).err, HasSubstr("standing by"));
  const Running run = StartOn("desk", {"run", "--json"}, operator_);
  AwaitPause("agent");
  AwaitPause("verifier");
  Kill("home");
  Resume("agent");
  Resume("verifier");
  const Output ended = run.Wait();
  EXPECT_EQ(ended.exit_status, 0) << ended.err;
  EXPECT_THAT(ClosedOnOrigin(), ElementsAre("T-001", "T-002"));
  EXPECT_EQ(Sh("cd $SCRATCH/spare; echo T-*"), "T-001.1 T-002.1");
  EXPECT_EQ(AskOn("spare", {"why", "T-002"})["title"], "Do T-002");
  WaitUntil("landed work has left the store", [&] {
    return server_.Sql("SELECT count(*) FROM platy_records WHERE kind = 16") == "0";
  });
  EXPECT_THAT(Platy({"status"}).err, HasSubstr("this project's state is in postgresql://"));
}

TEST_F(FailoverTest, ADeposedCoordinatorsLatePushClosesTheItemOnlyOnce) {
  const Running active =
      StartAll(1, kWriteOwnFile,
               {{"verify", "[ ! -e $SCRATCH/push.here ] || { " + PauseAt("again") + "; }"}});
  Must(WriteFile(scratch() + "/origin/hooks/pre-receive", "#!/bin/sh\n" + PauseAt("push"), 0755));
  const Running run = StartOn("desk", {"run"}, operator_);
  AwaitPause("push");
  kill(active.pid(), SIGKILL);
  AwaitPause("again");
  Resume("push");
  WaitUntil("the late push is in", [&] { return !ClosedOnOrigin().empty(); });
  const std::string tip = Sh("git -C $SCRATCH/origin rev-parse main");
  Resume("again");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_EQ(Sh("git -C $SCRATCH/origin rev-parse main"), tip);
}

TEST_F(FailoverTest, APushThatHangsHoldsUpNeitherAStopNorTheStandbyWhichHasItsLargeFiles) {
  Sh("git lfs install --skip-repo; git lfs track '*.bin'");
  const Running active = StartAll(1, "seq 200000 > big.bin", Json::object());
  // The first clone cannot upload the file, so the second can only have it from the store.
  Must(WriteFile(scratch() + "/hang", "#!/bin/sh\n" + PauseAt("push"), 0755));
  Sh(R"(git config lfs.customtransfer.hang.path $SCRATCH/hang
    git config lfs.standalonetransferagent hang
    for clone in . $SCRATCH/spare; do git -C $clone remote set-url origin file://$SCRATCH/origin; done)");
  const Running run = StartOn("desk", {"run"}, operator_);
  AwaitPause("push");
  kill(active.pid(), SIGTERM);
  EXPECT_EQ(active.Wait().exit_status, 0);
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_EQ(Sh("cat $(find $SCRATCH/origin/lfs/objects -type f) | wc -l"), "200000");
  WaitUntil("the push has been ended", [&] { return Processes(scratch() + "/hang").empty(); });
}

TEST_F(FailoverTest, AMistakeInAStandbysSetUpIsToldAtOnce) {
  StartAll(1, kWriteOwnFile, Json::object());
  CloneOn("third");
  EXPECT_THAT(
      PlatyOn("third", {"coordinator", "--store", "postgresql://me:top/secret@127.0.0.1/db"}).err,
      AllOf(HasSubstr("%2F"), Not(HasSubstr("top")), Not(HasSubstr("secret"))));
  EXPECT_THAT(StartCoordinator("third", first_, {"--store", server_.url()}).err(),
              HasSubstr("cannot listen on " + first_));
}

TEST_F(FailoverTest, ACoordinatorThatHangsLosesTheLockAndStandsByWhenItWakes) {
  const Running active = StartAll(1, kWriteOwnFile, Json::object());
  kill(active.pid(), SIGSTOP);
  WaitUntil("the standby serves", [&] { return PlatyOn("spare", {"workers"}).exit_status == 0; });
  kill(active.pid(), SIGCONT);
  AwaitSaying(active, "has an active coordinator");
  kill(active.pid(), SIGTERM);
  EXPECT_EQ(active.Wait().exit_status, 0);
}

TEST_F(FailoverTest, StateMovesToPostgresAndBackWithItsJoinStringsAndUnlandedWork) {
  AddItems(1);
  Configure(kWriteOwnFile, {{"remote", "origin"}, {"land", "review"}});
  AddOrigin();
  const std::string viewer = Invite("viewer", first_);
  Ask({"run"}, 1);
  EXPECT_THAT(Platy({"store", "copy", server_.url()}).out, StartsWith("Copied"));
  StartCoordinator("home", first_, {"--store", server_.url()});
  EXPECT_THAT(PlatyOn("desk", {"why", "T-001"}, viewer).out, HasSubstr("waits for a review"));

  CloneOn("restored");
  const std::string backup = scratch() + "/backup.db";
  EXPECT_EQ(Platy({"store", "copy", server_.url(), backup}).exit_status, 0);
  EXPECT_EQ(Sh("stat -c %a " + backup), "600");
  EXPECT_EQ(Platy({"doctor"}).exit_status, 0);
  Platy({"reject", "T-001", "Not this"});
  Platy({"gc", "--drop-unlanded", "--older-than", "0"});
  EXPECT_EQ(server_.Sql("SELECT count(*) FROM platy_records WHERE kind = 16"), "0");
  Kill("home");
  StartCoordinator("restored", first_, {"--store", backup});
  EXPECT_THAT(PlatyOn("desk", {"diff", "T-001"}, viewer).out, HasSubstr("+T-001"));
}

}  // namespace
}  // namespace platy
