// Races, flakes, outages and broken agents cost good items nothing.
#include "absl/strings/str_format.h"
#include "coordinator/rules/explain.h"
#include "tests/support/world.h"

namespace platy {
namespace {

class BadNightTest : public testing::Test, protected World {
 protected:
  BadNightTest() {
    verifies_base = true;
    settings.set_max_attempts(1);
    settings.set_timeout_ms(60'000);
    settings.set_lease_ms(1'000'000);
    settings.mutable_agent()->set_name("agent");
  }

  void Start(int count, int slots) {
    std::vector<ItemWork> items;
    for (int i = 1; i <= count; ++i) items.push_back(Work(absl::StrFormat("A-%03d", i)));
    run_ = StartRun(items);
    Attend(slots, 4);
  }

  void FailAgent(const std::string& item_id, const std::string& summary) {
    v1::FinishJobRequest result;
    result.mutable_failure()->set_summary(summary);
    Must(Finish(LeaseOf(item_id, kAttempt), v1::FAILURE_KIND_AGENT, result));
  }

  void FailSetup(const std::string& item_id) {
    v1::FinishJobRequest result;
    result.mutable_failure()->set_command("npm ci");
    Must(Finish(LeaseOf(item_id, kAttempt), v1::FAILURE_KIND_SETUP, result));
  }

  // Has the first item land, and then everything fail.
  void GoDownAfterALanding() {
    Start(4, 1);
    Verify("");
    Submit({"A-001"});
    Verify("A-001");
    passes = [](const Items&) { return false; };
  }

  std::string run_;
};

TEST_F(BadNightTest, WhenNothingIsWrongEachItemAndTheBaseAreVerifiedOnce) {
  Start(4, 4);
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(4));
  EXPECT_EQ(verifications(), 5);
}

TEST_F(BadNightTest, TasksThatShareAFileAreEachRedoneAtMostOnce) {
  conflicts = [](const std::string&, const Items& newer) { return !newer.empty(); };
  Start(12, 5);
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(12));
  EXPECT_LE(attempts(), 23);
}

TEST_F(BadNightTest, WorkThatPassedAloneSpendsNoAttemptUntilItFailsAlone) {
  passes = [](const Items& items) { return items.size() < 2; };
  Start(2, 2);
  RunToEnd();
  EXPECT_THAT(report(run_).failed(), SizeIs(1));
  EXPECT_EQ(attempts(), 3);
}

TEST_F(BadNightTest, TwoFailuresInARowBlameNobodyAndAreReported) {
  int tries = 0;
  passes = [&](const Items& items) { return items.empty() || ++tries > 2; };
  Start(1, 1);
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(1));
  EXPECT_EQ(attempts(), 1);
  ASSERT_THAT(report(run_).flaky(), SizeIs(1));
  EXPECT_EQ(report(run_).flaky(0).command(), "make check");
  EXPECT_EQ(report(run_).flaky(0).failures(), 2);
}

TEST_F(BadNightTest, AfterAFlakeAFailureIsRepeatedMoreOften) {
  int tries = 0;
  passes = [&](const Items& items) { return items.empty() ? ++tries != 1 : ++tries > 8; };
  Start(1, 1);
  Verify("");
  Verify("");
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(1));
  EXPECT_GE(report(run_).flaky(0).failures(), 5);
}

TEST_F(BadNightTest, AnOutageStartsNoAgentAndEndsByItself) {
  GoDownAfterALanding();
  RunToEnd();
  const int before = attempts();
  Pass(5000);
  RunToEnd();
  EXPECT_EQ(attempts(), before);
  EXPECT_THAT(ProgressOf(state(), *state().runs.FindActive(run_)).waiting_for(),
              HasSubstr("an outage"));
  passes = [](const Items&) { return true; };
  Pass(5000);
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(4));
  EXPECT_EQ(attempts(), 4);
}

TEST_F(BadNightTest, AnOutageThatOutlastsTheTimeoutBlocksAndFailsNothing) {
  GoDownAfterALanding();
  RunToEnd();
  Pass(settings.timeout_ms());
  RunToEnd();
  EXPECT_THAT(report(run_).failed(), IsEmpty());
  ASSERT_THAT(report(run_).blocked(), SizeIs(3));
  EXPECT_THAT(report(run_).blocked(0).reason(), HasSubstr("it passed earlier"));
}

TEST_F(BadNightTest, ASetUpThatIsDownStartsNoAgentUntilTheBranchPasses) {
  GoDownAfterALanding();
  FailSetup("A-002");
  RunToEnd();
  EXPECT_THAT(Busy(kAttempt), IsEmpty());
  passes = [](const Items&) { return true; };
  Pass(5000);
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(4));
}

TEST_F(BadNightTest, SomebodysBadCommitIsABrokenBranchAndNoOutage) {
  Start(2, 1);
  Verify("");
  CommitFromOutside("bad");
  passes = [](const Items& items) { return items.count("bad") == 0; };
  RunToEnd();
  ASSERT_THAT(report(run_).blocked(), SizeIs(2));
  EXPECT_THAT(report(run_).blocked(0).reason(), HasSubstr("the branch main is broken"));
}

TEST_F(BadNightTest, ABranchThatNeverPassedCostsOneWaveAndTheNamedItems) {
  passes = [](const Items&) { return false; };
  named = {"A-007"};
  Start(9, 2);
  RunToEnd();
  EXPECT_EQ(attempts(), 3);
  EXPECT_THAT(report(run_).blocked(), SizeIs(9));
  EXPECT_TRUE(task("A-007").has_work());
}

TEST_F(BadNightTest, AFirstItemThatRepairsTheBranchLetsTheRestStart) {
  passes = [](const Items& items) { return items.count("A-001") != 0; };
  Start(3, 1);
  for (int tries = 0; tries < 3; ++tries) Verify("");
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(3));
}

TEST_F(BadNightTest, WhereSetUpFailsOnTheBranchTheFirstAgentsStillStart) {
  passes = [](const Items& items) { return items.count("A-001") != 0; };
  Start(2, 1);
  FailSetup("A-001");
  EXPECT_THAT(Busy(kAttempt), IsEmpty());
  for (int tries = 0; tries < 3; ++tries) Verify("");
  EXPECT_THAT(Busy(kAttempt), ElementsAre("A-001"));
  EXPECT_TRUE(task("A-001").setup_failed());
}

TEST_F(BadNightTest, CandidatesDoNotEachSitOutACheckThatHangs) {
  settings.set_verifiers(1);
  Start(8, 8);
  Submit(Busy(kAttempt));
  int timeouts = 0;
  for (; !jobs().empty(); ++timeouts) {
    Must(Finish(std::string(jobs().begin()->first), v1::FAILURE_KIND_TIMEOUT));
    SettleGit();
  }
  EXPECT_THAT(report(run_).blocked(), SizeIs(8));
  EXPECT_LE(timeouts, 3);
}

TEST_F(BadNightTest, AnAgentThatFailsAlikeOnThreeItemsIsStoppedAndFailsNone) {
  Start(9, 1);
  Verify("");
  for (const std::string id : {"A-001", "A-002", "A-003"}) FailAgent(id, "no module for " + id);
  EXPECT_EQ(attempts(), 3);
  EXPECT_THAT(report(run_).failed(), IsEmpty());
  ASSERT_THAT(report(run_).blocked(), SizeIs(9));
  EXPECT_THAT(report(run_).blocked(0).reason(), HasSubstr("fails in the same way on every item"));
}

TEST_F(BadNightTest, ASuccessShowsThatTheAgentWasNotToBlame) {
  Start(5, 4);
  for (const std::string id : {"A-001", "A-002", "A-003"}) FailAgent(id, "too hard");
  Submit({"A-004"});
  for (const std::string id : {"A-001", "A-002", "A-003"}) FailAgent(id, "too hard");
  RunToEnd();
  EXPECT_THAT(report(run_).failed(), SizeIs(3));
  EXPECT_THAT(closed(), SizeIs(2));
}

}  // namespace

}  // namespace platy
