#include "coordinator/rules/explain.h"
#include "tests/support/world.h"

namespace platy {
namespace {

class SchedulingTest : public testing::Test, protected World {
 protected:
  std::string Reason(const std::string& item_id) {
    return ReasonFor(state(), *state().tasks.TasksOf(item_id).at(0));
  }
  absl::Status Heartbeat(const std::string& lease) {
    absl::Status status;
    Do([&](Rules& rules) { status = rules.jobs.Renew(lease).status(); });
    return status;
  }
};

TEST_F(SchedulingTest, PriorityThenCriticalPathThenId) {
  std::vector<ItemWork> items = {Work("A-001"), Work("A-002"), Work("A-003"), Work("A-004")};
  items[2].tasks[0].set_critical_path(5);
  items[3].tasks[0].set_priority(v1::PRIORITY_P0);
  StartRun(items);
  Attend(1, 1);
  std::vector<std::string> order;
  while (!Busy(kAttempt).empty()) Submit({order.emplace_back(Busy(kAttempt).at(0))});
  EXPECT_THAT(order, ElementsAre("A-004", "A-003", "A-001", "A-002"));
}

TEST_F(SchedulingTest, ADependantWaitsUntilItsDependencyHasLanded) {
  StartRun({Work("A-001"), Work("A-002", {"A-001"})});
  Attend(2, 2);
  Submit({"A-001"});
  EXPECT_THAT(Busy(kAttempt), IsEmpty());
  EXPECT_EQ(Reason("A-002"), "depends on A-001 (merging)");
  Verify("A-001");
  EXPECT_THAT(Busy(kAttempt), ElementsAre("A-002"));
}

TEST_F(SchedulingTest, OverlappingSurfacesTakeTurnsUntilLanding) {
  StartRun({Work("A-001", {}, {"src"}), Work("A-002", {}, {"src/a.c"}), Work("A-003", {}, {"srcs"}),
            Work("A-004")});
  Attend(4, 4);
  EXPECT_THAT(Busy(kAttempt), ElementsAre("A-001", "A-003", "A-004"));
  Submit({"A-001"});
  EXPECT_EQ(Reason("A-002"), "waits for A-001-T001, whose surfaces overlap its own");
  Verify("A-001");
  EXPECT_THAT(Busy(kAttempt), Contains("A-002"));
}

TEST_F(SchedulingTest, WorkLeftInTheQueueByAStoppedRunHoldsNoSurfaces) {
  const std::string first = StartRun({Work("A-001", {}, {"src"})});
  Attend(2, 2);
  Submit({"A-001"});
  StartRun({Work("A-002", {}, {"src"})});
  EXPECT_THAT(Busy(kAttempt), IsEmpty());
  Do([&](Rules& rules) { rules.runs.Stop(first, ""); });
  EXPECT_THAT(Busy(kAttempt), ElementsAre("A-002"));
}

TEST_F(SchedulingTest, OnlyTheLastTaskOfAPlanClosesTheItem) {
  ItemWork item = Work("A-001");
  item.tasks.push_back(item.tasks[0]);
  item.tasks[1].set_id("A-001-T002");
  StartRun({item, Work("A-002", {"A-001"})});
  Attend(2, 2);
  Submit({"A-001"});
  Verify("A-001");
  EXPECT_THAT(closed(), IsEmpty());
  EXPECT_THAT(Busy(kAttempt), ElementsAre("A-001"));
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-001", "A-002"));
}

TEST_F(SchedulingTest, AFailureIsRetriedFromItsWorkAndThenBlocksOnlyDependants) {
  const std::string run = StartRun({Work("A-001"), Work("A-002", {"A-001"}), Work("A-003")});
  Attend(1, 1);
  const std::string first = LeaseOf("A-001", kAttempt);
  Must(Finish(first, v1::FAILURE_KIND_AGENT));
  EXPECT_EQ(task("A-001").work().commit(), "work of " + first);
  Must(Finish(LeaseOf("A-001", kAttempt), v1::FAILURE_KIND_AGENT));
  RunToEnd();
  EXPECT_THAT(report(run).landed(), ElementsAre("A-003"));
  EXPECT_EQ(report(run).failed().at(0).item_id(), "A-001");
  EXPECT_EQ(report(run).blocked().at(0).reason(), "depends on A-001 (failed)");
}

TEST_F(SchedulingTest, AnUnusableAgentIsNotRetriedAndAnInterruptSpendsNothing) {
  StartRun({Work("A-001")});
  Attend(1, 1);
  for (int i = 0; i < 5; ++i)
    Must(Finish(LeaseOf("A-001", kAttempt), v1::FAILURE_KIND_INTERRUPTED));
  EXPECT_EQ(task("A-001").failures(), 0);
  Must(Finish(LeaseOf("A-001", kAttempt), v1::FAILURE_KIND_AGENT_UNUSABLE));
  EXPECT_EQ(task("A-001").state(), v1::TASK_STATE_FAILED);
}

TEST_F(SchedulingTest, AWorkerPausedPastItsLeaseIsRefusedEvenUnderTheSameName) {
  StartRun({Work("A-001")});
  Attend(1, 1);
  const std::string stale = LeaseOf("A-001", kAttempt);
  Must(Heartbeat(stale));
  Pass(1000);
  Attend(1, 1);
  ASSERT_NE(LeaseOf("A-001", kAttempt), stale);
  EXPECT_TRUE(absl::IsAborted(Heartbeat(stale)));
  EXPECT_TRUE(absl::IsAborted(Finish(stale)));
  EXPECT_EQ(task("A-001").state(), v1::TASK_STATE_RUNNING);
  EXPECT_FALSE(task("A-001").has_work());
}

TEST_F(SchedulingTest, LateWorkIsTheNextStartIfNobodyHasHadTheTaskSince) {
  StartRun({Work("A-001")});
  Attend(1, 1);
  const std::string stale = LeaseOf("A-001", kAttempt);
  Must(Heartbeat(stale));
  Pass(1000);
  EXPECT_TRUE(absl::IsAborted(Finish(stale)));
  EXPECT_EQ(task("A-001").state(), v1::TASK_STATE_QUEUED);
  EXPECT_EQ(task("A-001").work().commit(), "work of " + stale);
}

TEST_F(SchedulingTest, ATaskOutlivesManyLeasePeriodsAReloadAndARestart) {
  const std::string run = StartRun({Work("A-001")});
  Attend(2, 2);
  const std::string lease = LeaseOf("A-001", kAttempt);
  for (int period = 0; period < 100; ++period) {
    Must(Heartbeat(lease));
    Pass(900);
    if (period == 30)
      Do([&](Rules& rules) { rules.runs.Update(run, {Work("A-001", {}, {"new"})}); });
    if (period != 60) continue;
    Restart();
    Pass(900);
    Attend(2, 2);
  }
  EXPECT_EQ(task("A-001").attempts(), 1);
  RunToEnd();
  EXPECT_THAT(report(run).landed(), ElementsAre("A-001"));
}

TEST_F(SchedulingTest, CancelWinsOverAResultThatWasOnItsWay) {
  const std::string run = StartRun({Work("A-001")});
  Attend(1, 1);
  Do([](Rules& rules) { Must(rules.steering.Cancel("A-001")); });
  EXPECT_THAT(told_to_stop(), ElementsAre(LeaseOf("A-001", kAttempt)));
  RunToEnd();
  EXPECT_THAT(closed(), IsEmpty());
  EXPECT_EQ(report(run).failed().at(0).reason(), "was cancelled; its work is saved");
}

TEST_F(SchedulingTest, TwoRunsShareATaskAndTheSecondTakesOver) {
  const std::string first = StartRun({Work("A-001")});
  const std::string second = StartRun({Work("A-001")});
  Attend(2, 2);
  EXPECT_THAT(Busy(kAttempt), SizeIs(1));
  Do([&](Rules& rules) { rules.runs.Stop(first, "test"); });
  Must(Finish(LeaseOf("A-001", kAttempt), v1::FAILURE_KIND_INTERRUPTED));
  RunToEnd();
  EXPECT_EQ(report(first).state(), v1::RUN_STATE_STOPPED);
  EXPECT_THAT(report(second).landed(), ElementsAre("A-001"));
}

TEST_F(SchedulingTest, NothingIsOfferedThatNoRunAskedFor) {
  const std::string run = StartRun({Work("A-001")});
  Do([&](Rules& rules) { rules.runs.Stop(run, "test"); });
  Restart();
  Attend(1, 1);
  EXPECT_THAT(jobs(), IsEmpty());
}

TEST_F(SchedulingTest, ARunWhoseWorkerNeverComesIsStopped) {
  settings.set_workers(1);
  const std::string run = StartRun({Work("A-001")});
  Pass(state().NextDeadline().value());
  EXPECT_THAT(report(run).blocked().at(0).reason(), HasSubstr("its worker is gone"));
}

TEST_F(SchedulingTest, RunNumbersGoOnAfterARestart) {
  for (int i = 0; i < 12; ++i) StartRun({{"A-001", "held", Work("A-001").tasks}});
  Restart();
  EXPECT_EQ(StartRun({Work("A-001")}), "run-13");
}

}  // namespace
}  // namespace platy
