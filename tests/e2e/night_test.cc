// A bad night wastes no agent runs.
#include "tests/support/test_project.h"

namespace platy {
namespace {

const std::string kCountRun = "echo $PLATY_ITEM_ID >> $SCRATCH/ran; ";

class NightTest : public testing::Test, protected TestProject {
 protected:
  int AgentRuns() const { return std::stoi(Sh("cat $SCRATCH/ran 2>/dev/null | wc -l")); }

  void AwaitEvent(const std::string& type) const {
    WaitUntil(type, [&] { return absl::StrContains(Platy({"events"}).out, type); });
  }

  // After the first landing, what `key` runs fails until the run has noticed.
  void RideOutAnOutageOf(const std::string& key) {
    AddItem("T-001");
    for (const char* id : {"T-002", "T-003", "T-004"}) AddItem(id, "depends_on: T-001");
    Configure(kCountRun + "[ $PLATY_ITEM_ID != T-002 ] || touch $SCRATCH/down; " + kWriteOwnFile,
              {{key, "test ! -e $SCRATCH/down"}, {"workers", 1}, {"max_attempts", 1}});
    const Running run = Start({"run"});
    AwaitEvent("outage_started");
    Sh("rm $SCRATCH/down");
    EXPECT_EQ(run.Wait().exit_status, 0);
    EXPECT_EQ(AgentRuns(), 4);
  }
};

TEST_F(NightTest, ItemsThatEachAddALineToOneFileAllLand) {
  AddItems(5);
  Write("CHANGES", "Changes\n");
  Configure(kCountRun +
                "sed -i '/^[<=>|]\\{7\\}/d' CHANGES; grep -q $PLATY_ITEM_ID CHANGES || echo "
                "$PLATY_ITEM_ID >> CHANGES",
            {{"workers", 5}, {"max_attempts", 1}});
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(5));
  EXPECT_EQ(Sh("sort -u CHANGES | wc -l"), "6");
  EXPECT_LE(AgentRuns(), 9);
}

TEST_F(NightTest, AFlakyCheckIsNamedWithItsOutputAndCostsNoAgentRun) {
  AddItems(1);
  Configure(kCountRun + kWriteOwnFile,
            {{"verify",
              "[ -z \"$PLATY_ITEM_ID\" ] || ! mkdir $SCRATCH/once || { echo port in use; false; }"},
             {"max_attempts", 1}});
  const Output run = Platy({"run"});
  EXPECT_EQ(run.exit_status, 0);
  EXPECT_THAT(run.out, AllOf(HasSubstr("is flaky: it failed 1 of"), HasSubstr("port in use")));
  EXPECT_EQ(AgentRuns(), 1);
}

TEST_F(NightTest, AnOutageOfWhatVerifyNeedsIsNoItemsFault) { RideOutAnOutageOf("verify"); }

TEST_F(NightTest, AnOutageOfWhatSetUpNeedsIsNoItemsFault) { RideOutAnOutageOf("setup"); }

TEST_F(NightTest, AMistypedCheckCostsOneWaveWhoseWorkLandsOnceItIsCorrected) {
  AddItems(5);
  Configure(kCountRun + PauseAt("agent") + "; " + kWriteOwnFile,
            {{"verify", "mkae check"}, {"workers", 2}});
  const Running run = Start({"run"});
  AwaitEvent("branch_broken");
  Resume("agent");
  EXPECT_THAT(run.Wait().out, AllOf(HasSubstr("Blocked (5)"), HasSubstr("mkae")));
  EXPECT_EQ(AgentRuns(), 2);
  Configure(kCountRun + kWriteOwnFile);
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(5));
  EXPECT_EQ(AgentRuns(), 5);
}

TEST_F(NightTest, AnItemCanRepairTheSetUpAndIsToldThatItFails) {
  AddItems(1);
  Configure("grep -q 'no lock file'; touch lock",
            {{"setup", "test -e lock || { echo no lock file; false; }"}, {"max_attempts", 1}});
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(1));
}

TEST_F(NightTest, ABrokenAgentFailsNoItemAndItsReasonIsGivenOnce) {
  AddItems(8);
  Configure(kCountRun + "echo 'cannot find module' >&2; false",
            {{"workers", 1}, {"max_attempts", 1}});
  const std::string out = Platy({"run"}).out;
  EXPECT_THAT(out, AllOf(HasSubstr("Blocked (8)"), Not(HasSubstr("Failed"))));
  EXPECT_EQ(out.find("cannot find module"), out.rfind("cannot find module"));
  EXPECT_EQ(AgentRuns(), 3);
}

TEST_F(NightTest, AnOutageThatFailsAnItemsOwnCheckSpendsNoAttempt) {
  const std::string is_up = "test ! -e $SCRATCH/down";
  AddItem("T-001");
  AddItem("T-002", "depends_on: T-001\nverify: " + is_up);
  Configure("[ $PLATY_ITEM_ID-$PLATY_ATTEMPT != T-002-1 ] || touch $SCRATCH/down; " + kWriteOwnFile,
            {{"verify", is_up}, {"max_attempts", 1}});
  const Running run = Start({"run"});
  AwaitEvent("outage_started");
  Sh("rm $SCRATCH/down");
  EXPECT_EQ(run.Wait().exit_status, 0);
}

TEST_F(NightTest, AnOutageIsNotTakenForAlteredExpectations) {
  AddItem("T-001");
  AddItem("T-002", "depends_on: T-001");
  Write("tests/a", "old\n");
  // The first verification of the new test is the last before the outage.
  Configure(kWriteOwnFile + "; [ $PLATY_ITEM_ID = T-001 ] || echo new >> tests/a",
            {{"verify",
              "test ! -e $SCRATCH/down; if grep new tests/a && mkdir $SCRATCH/once; then "
              "touch $SCRATCH/down; fi"}});
  const Running run = Start({"run"});
  AwaitEvent("outage_started");
  Sh("rm $SCRATCH/down");
  EXPECT_EQ(run.Wait().exit_status, 0);
}

TEST_F(NightTest, ASuccessFromBeforeTheAgentBrokeDoesNotClearIt) {
  AddItems(9);
  Configure("if [ $PLATY_ITEM_ID = T-001 ]; then " + PauseAt("early") +
            "; touch one; else echo request $(cat /proc/sys/kernel/random/uuid) >&2; false; fi");
  const Running run = Start({"run", "--json"});
  AwaitEvent("agent_stopped");
  Resume("early");
  const Json report = Must(mcp::ParseJson(run.Wait().out));
  EXPECT_THAT(report["landed"], ElementsAre("T-001"));
  EXPECT_THAT(report["blocked"], SizeIs(8));
}

TEST_F(NightTest, ABrokenReviewerIsFoundOnce) {
  AddItems(8);
  Configure("", {{"workers", 1},
                 {"reviewer", "critic"},
                 {"agents",
                  {{"scripted", {{"command", {"sh", "-c", kWriteOwnFile}}}},
                   {"critic", {{"command", {"sh", "-c", kCountRun + "false"}}}}}}});
  EXPECT_THAT(mcp::Dump(Ask({"run"}, 1)["blocked"]), HasSubstr("critic fails in the same way"));
  EXPECT_LE(AgentRuns(), 9);
}

}  // namespace

}  // namespace platy
