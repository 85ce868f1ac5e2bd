// What a person finds after a run.
#include "tests/support/test_project.h"

namespace platy {
namespace {

class MorningTest : public testing::Test, protected TestProject {
 protected:
  // One item lands, one fails, one asks, and two wait behind the failure.
  void ConfigureANight(const Json& run) {
    AddItems(3);
    AddItem("T-004", "depends_on: T-002");
    AddItem("T-005", "depends_on: T-004");
    Configure(R"(case $PLATY_ITEM_ID in
        T-001) touch one; echo 'Added <b>one</b>';;
        T-002) echo 'no such table' >&2; false;;
        *) echo '{"status": "question", "summary": "Which port?"}' > $PLATY_RESULT;;
        esac)",
              run);
  }
};

TEST_F(MorningTest, TheReportOutlivesARestartAndARunThatOnlyClosedAnItem) {
  ConfigureANight({{"max_attempts", 1}});
  Ask({"run"}, 1);
  const std::string commit = Sh("git rev-parse --short=7 HEAD");
  Ask({"close", "T-005", "Not needed"});
  Platy({"stop"});
  EXPECT_THAT(Platy({"report"}).out,
              AllOf(HasSubstr("# run-1: 1 landed, 1 failed, 3 blocked."),
                    HasSubstr("Next: `platy say T-003 TEXT`"), HasSubstr("Do T-001 (" + commit),
                    HasSubstr("Added \\<b>one"), HasSubstr("no such table"),
                    HasSubstr("Do T-004: waits behind T-002"), Not(HasSubstr("T-005"))));
  EXPECT_EQ(Ask({"report", "1"})["landed"][0]["summary"], "Added <b>one</b>");
  EXPECT_THAT(Platy({"report", "run-9"}).err, HasSubstr("there is no run run-9"));
}

TEST_F(MorningTest, TheReportFollowsWhatHasBeenDoneAboutItAndOutlivesADraft) {
  ConfigureANight({{"max_attempts", 1}, {"notify", "cat >> '" + scratch() + "/told'"}});
  Ask({"run"}, 1);
  Ask({"say", "T-003", "Port 80"});
  Ask({"close", "T-002", "Not needed"});
  Ask({"revert", "T-001", "Too bold"});
  const Output plan = Platy({"plan", "More"});
  EXPECT_EQ(plan.exit_status, 1);
  EXPECT_THAT(plan.err, AllOf(HasSubstr("Nothing was written: the agent says: \"Which port?"),
                              Not(HasSubstr("platy say"))));
  Platy({"stop"});
  EXPECT_THAT(Platy({"report"}).out,
              AllOf(HasSubstr("# run-1"), HasSubstr("open again since"), HasSubstr("`platy run`"),
                    Not(HasSubstr("platy say")), Not(HasSubstr("depends on T-002"))));
  EXPECT_THAT(Note("told"), AllOf(HasSubstr("run-3"), Not(HasSubstr("run-4"))));
}

TEST_F(MorningTest, NoticesReachEachCommandWhateverTheOthersDo) {
  ConfigureANight(
      {{"max_attempts", 1}, {"notify", {"sleep 600", "false", "cat >> '" + scratch() + "/told'"}}});
  Ask({"run", "--detach"});
  WaitUntil("the last notice has come",
            [&] { return absl::StrContains(Note("told"), "run_ended"); });
  EXPECT_THAT(Note("told"), AllOf(HasSubstr(R"("type":"task_failed")"), HasSubstr("Which port?"),
                                  Not(HasSubstr("task_landed"))));
  Platy({"stop"});
  WaitUntil("every process has ended", [&] { return Processes().empty(); });
}

TEST_F(MorningTest, NoticesHaveTheEnvironmentOfTheRunAndNotOfAnEarlierCommand) {
  AddItems(1);
  Configure(kWriteOwnFile, {{"notify", "echo $HOOK > '" + scratch() + "/told'"}});
  env()["HOOK"] = "earlier";
  Ask({"status"});
  env()["HOOK"] = "tonight";
  Ask({"run"});
  Platy({"stop"});
  WaitUntil("the notice has come", [&] { return !Note("told").empty(); });
  EXPECT_THAT(Note("told"), HasSubstr("tonight"));
}

TEST_F(MorningTest, TheReportSaysToRunAfterAnApprovalAndAfterAMistypedCheck) {
  AddItems(2);
  Configure(kWriteOwnFile, {{"verify", "echo No such target.; false"}, {"workers", 1}});
  Ask({"run"}, 1);
  Json report = Ask({"report"});
  EXPECT_EQ(report["needs_you"][0]["command"], "platy run");
  EXPECT_EQ(report["needs_you"][1]["command"], "platy run");
  EXPECT_THAT(report["needs_you"][0].value("reason", ""), HasSubstr("target. Repair"));

  Configure(kWriteOwnFile, {{"land", "review"}});
  Ask({"run"}, 1);
  Ask({"approve", "T-001"});
  report = Ask({"report"});
  EXPECT_EQ(report["needs_you"][0]["command"], "platy run");
  EXPECT_EQ(report["needs_you"][1]["command"], "platy approve T-002-T001");
}

TEST_F(MorningTest, ADryRunShowsTitlesInWaves) {
  ConfigureANight(Json::object());
  EXPECT_THAT(Platy({"run", "--dry-run"}).out,
              AllOf(testing::ContainsRegex("wave 1 +T-002 +Do T-002"),
                    testing::ContainsRegex("wave 3 +T-005 +Do T-005")));
}

}  // namespace

}  // namespace platy
