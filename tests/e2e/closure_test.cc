// Runs after history was rewritten. The agent is a script that counts its runs.
#include "tests/support/test_project.h"

namespace platy {
namespace {

class RewriteTest : public testing::Test, protected TestProject {
 protected:
  RewriteTest() {
    AddItems(2);
    AddItem("T-003", "depends_on: [T-001]");
  }
  void Set(const Json& run = Json::object()) {
    Configure(
        "echo $PLATY_ITEM_ID >> $SCRATCH/ran; echo limit of $PLATY_ITEM_ID is $(wc -l < "
        "$SCRATCH/ran) > $PLATY_ITEM_ID.txt",
        run);
    Sh("git tag start");
  }
  std::string Ran() { return Sh("sort $SCRATCH/ran | xargs"); }
};

TEST_F(RewriteTest, ASquashIsNotWorkedAgainEvenWithTheStateDeleted) {
  Set();
  Ask({"run", "T-001", "T-002"});
  Platy({"stop"});
  Sh("git reset -q --soft start && git commit -qm Squash && rm -rf .platy");
  Sh("git reflog expire --expire=now --all && git gc -q --prune=now");
  EXPECT_EQ(Ask({"run"})["landed"], Json({"T-003"}));
  EXPECT_EQ(Ran(), "T-001 T-002 T-003");
}

TEST_F(RewriteTest, ItemsInDoubtWaitUntilTheyAreClosedOrRetried) {
  Set();
  Ask({"run", "T-001", "T-002"});
  Sh("sed -i 's/ is .*/ is high/' T-00?.txt && git reset -q --soft start && git commit -qam "
     "Squash");
  const Json report = Ask({"run"}, 1);
  EXPECT_THAT(IdsOf(report["blocked"]), ElementsAre("T-001", "T-002", "T-003"));
  EXPECT_THAT(FirstReason(report["blocked"]), HasSubstr("platy close T-001 REASON"));
  EXPECT_THAT(Platy({"status"}).out, HasSubstr("cannot tell"));
  EXPECT_EQ(Platy({"close", "T-001", "It is in the squash"}).exit_status, 0);
  EXPECT_EQ(Platy({"retry", "T-002"}).exit_status, 0);
  Ask({"run"});
  EXPECT_EQ(Ran(), "T-001 T-002 T-002 T-003");
}

TEST_F(RewriteTest, ARevertThatIsNotPushedHoldsItsItemAndItsDependants) {
  Set({{"remote", "origin"}});
  Sh("git clone -q --bare . $SCRATCH/origin && git remote add origin $SCRATCH/origin");
  Ask({"run", "T-001"});
  Sh("git revert --no-edit HEAD");
  const Json report = Ask({"run"}, 1);
  EXPECT_EQ(report["landed"], Json({"T-002"}));
  EXPECT_THAT(IdsOf(report["blocked"]), ElementsAre("T-001", "T-003"));
  EXPECT_THAT(FirstReason(report["blocked"]), HasSubstr("git push"));
  Sh("git pull -q --rebase origin main && git push -q origin main");
  EXPECT_EQ(Ask({"run"})["landed"], Json({"T-001", "T-003"}));
}

TEST_F(RewriteTest, WorkThatWasResetAwayIsNoStartForTheNextTry) {
  Configure("if [ -e $SCRATCH/ran ]; then touch good; else touch bad $SCRATCH/ran; fi");
  Ask({"run", "T-001"});
  Sh("git reset -q --hard HEAD~1");
  Ask({"run", "T-001"});
  EXPECT_EQ(Sh("git diff --name-only HEAD~1"), "good");
}

TEST_F(RewriteTest, AStashedEditOfAnItemStillHoldsForTheRun) {
  Configure("grep -o 'Use [A-Za-z]*' > used; " + PauseAt("agent"));
  Sh("sed -i 's/The goal of T-001/Use Postgres/' backlog/items/T-001.md");
  const Running run = Start({"run", "T-001"});
  AwaitPause("agent");
  Sh("git stash -q");
  Resume("agent");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_EQ(Read("used"), "Use Postgres\n");
}

}  // namespace
}  // namespace platy
