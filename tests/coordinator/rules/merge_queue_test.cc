#include "absl/strings/str_format.h"
#include "tests/support/world.h"

namespace platy {
namespace {

constexpr v1::JobKind kVerification = v1::JOB_KIND_VERIFICATION;

constexpr char kTheBranch[] = "";

class MergeQueueTest : public testing::Test, protected World {
 protected:
  // Starts a run of A-001 and onwards, and submits them all, in order.
  void SubmitItems(int count, int verify_slots = 4) {
    settings.set_max_attempts(1);
    std::vector<ItemWork> items;
    std::vector<std::string> ids;
    for (int i = 1; i <= count; ++i)
      items.push_back(Work(ids.emplace_back(absl::StrFormat("A-%03d", i))));
    run_ = StartRun(items);
    Attend(count, 0);
    Submit(ids);
    Attend(count, verify_slots);
  }

  void FailWith(const std::string& item_id) {
    passes = [item_id](const Items& items) { return items.count(item_id) == 0; };
  }

  std::string run_;
};

TEST_F(MergeQueueTest, VerifiesAChainAtOnceAndLandsItInOrder) {
  SubmitItems(3);
  EXPECT_THAT(Busy(kVerification), ElementsAre("A-001", "A-002", "A-003"));
  Verify("A-003");
  Verify("A-002");
  EXPECT_THAT(closed(), IsEmpty());
  Verify("A-001");
  EXPECT_THAT(closed(), ElementsAre("A-001", "A-002", "A-003"));
}

TEST_F(MergeQueueTest, NeverBlamesAChangeForTheFailureOfOneAhead) {
  FailWith("A-002");
  SubmitItems(4);
  Verify("A-003");
  // It may have inherited its failure, so it is not tried again yet.
  EXPECT_THAT(Busy(kVerification), ElementsAre("A-001", "A-002", "A-004"));
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-001", "A-003", "A-004"));
  EXPECT_EQ(report(run_).failed().at(0).item_id(), "A-002");
}

TEST_F(MergeQueueTest, ABatchIsVerifiedByItsTip) {
  settings.set_verifiers(1);
  SubmitItems(8);
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(8));
  // The first was built before the others came, so it has its own.
  EXPECT_EQ(verifications(), 2);
}

TEST_F(MergeQueueTest, AFailingBatchIsBisected) {
  settings.set_verifiers(1);
  FailWith("A-007");
  SubmitItems(8);
  RunToEnd();
  EXPECT_THAT(closed(), AllOf(SizeIs(7), Not(Contains("A-007"))));
  // The first, the tip twice, two steps to find it, five to be sure of it, and the last item again.
  EXPECT_EQ(verifications(), 11);
}

TEST_F(MergeQueueTest, TheWindowHalvesAfterAFailureAndGrowsBack) {
  FailWith("A-001");
  SubmitItems(4);
  for (const char* id : {"A-001", kTheBranch, "A-001", "A-001"}) Verify(id);
  EXPECT_THAT(Busy(kVerification), ElementsAre("A-002", "A-003"));
  Verify("A-003");
  EXPECT_THAT(Busy(kVerification), ElementsAre("A-002", "A-004"));
}

TEST_F(MergeQueueTest, AConflictWithAChangeThatThenFailsCostsNothing) {
  FailWith("A-001");
  conflicts = [](const std::string& id, const Items& items) {
    return id == "A-002" && items.count("A-001");
  };
  SubmitItems(3);
  EXPECT_THAT(Busy(kVerification), ElementsAre("A-001", "A-003"));
  RunToEnd();
  EXPECT_THAT(closed(), UnorderedElementsAre("A-002", "A-003"));
}

TEST_F(MergeQueueTest, CancellingACandidateRebuildsThoseOnTopOfIt) {
  SubmitItems(3);
  Do([](Rules& rules) { Must(rules.steering.Cancel("A-002")); });
  passes = [](const Items& items) { return items.count("A-002") == 0; };
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-001", "A-003"));
}

TEST_F(MergeQueueTest, ACommitFromOutsideMeansVerifyingAgain) {
  SubmitItems(1);
  CommitFromOutside();
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-001"));
  EXPECT_EQ(verifications(), 2);
}

TEST_F(MergeQueueTest, ABrokenBranchSpendsNoAttemptAndAnItemCanRepairIt) {
  passes = [](const Items& items) { return items.count("A-002") != 0; };
  StartRun({Work("A-001"), Work("A-002")});
  Attend(2, 2);
  Submit({"A-001"});
  for (const char* id : {"A-001", "A-001", kTheBranch, kTheBranch, kTheBranch}) Verify(id);
  EXPECT_THAT(task("A-001").reason(), HasSubstr("the branch main is broken"));
  EXPECT_EQ(task("A-001").failures(), 0);
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-002", "A-001"));
}

TEST_F(MergeQueueTest, ALostVerifierIsNotTheChangesFault) {
  SubmitItems(1);
  Must(Finish(LeaseOf("A-001", kVerification), v1::FAILURE_KIND_LOST));
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-001"));
}

TEST_F(MergeQueueTest, ACrashBetweenMovingAndRecordingClosesOnce) {
  settings.set_verifiers(1);
  SubmitItems(3);
  Verify("A-001");
  crash_after_next_move = true;
  RunToEnd();
  EXPECT_THAT(report(run_).landed(), ElementsAre("A-001", "A-002", "A-003"));
  EXPECT_EQ(verifications(), 2);
}

}  // namespace
}  // namespace platy
