// An item closes because it is done: questions, judges, closing by hand, undo, and edits to items.
#include "tests/support/test_project.h"

namespace platy {
namespace {

std::string Result(const std::string& status, const std::string& summary) {
  return absl::StrCat("echo '", mcp::Dump({{"status", status}, {"summary", summary}}),
                      "' > $PLATY_RESULT");
}

class DoneTest : public testing::Test, protected TestProject {
 protected:
  void ConfigureWithReviewer(const std::string& author, const std::string& reviewer,
                             Json run = Json::object()) {
    run["reviewer"] = "critic";
    run["agents"]["scripted"]["command"] = {"sh", "-ec", author};
    run["agents"]["critic"]["command"] = {"sh", "-ec", reviewer};
    Configure(author, run);
  }

  void AddTests() {
    Write("tests/answer.sh", "grep -q 42 answer\n");
    Write("answer", "42\n");
  }
};

TEST_F(DoneTest, AQuestionIsAnsweredOverMcpAndTheWorkGoesOn) {
  AddItems(1);
  Configure("if grep -q teal; then cp draft final; else echo started > draft; " +
                Result("question", "Which colour?") + "; fi",
            {{"max_attempts", 1}});
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["blocked"]), HasSubstr("Which colour?"));
  Platy({"stop"});
  EXPECT_THAT(Tool("explain_item", {{"item_id", "T-001"}})["summary"].get<std::string>(),
              HasSubstr("say_to_agent (T-001)"));
  EXPECT_EQ(Tool("say_to_agent", {{"item_id", "T-001"}, {"text", "Use teal"}})["status"],
            "completed");
  Ask({"run"});
  EXPECT_EQ(Read("final"), "started\n");
}

TEST_F(DoneTest, AnItemThatHasNeverRunCanBeToldSomethingAndParked) {
  AddItems(2);
  Configure("cat > $PLATY_ITEM_ID.txt");
  EXPECT_EQ(Platy({"say", "T-001", "Keep the old name"}).exit_status, 0);
  EXPECT_EQ(Platy({"park", "T-002"}).exit_status, 0);
  EXPECT_THAT(Platy({"run"}).err, HasSubstr("parked"));
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
  EXPECT_THAT(Read("T-001.txt"), HasSubstr("Keep the old name"));
  EXPECT_EQ(Platy({"resume", "T-002"}).exit_status, 0);
  EXPECT_THAT(Ask({"run"})["landed"], ElementsAre("T-002"));
}

TEST_F(DoneTest, FinishedWorkThatWasParkedNeedsItsAgentOnlyIfThereIsMoreToTell) {
  AddItems(2);
  AddItem("T-003", "depends_on: T-001");
  const std::string agent = "echo $PLATY_ATTEMPT > $PLATY_ITEM_ID.txt";
  Configure(agent, {{"land", "review"}});
  Ask({"run"}, 1);
  Ask({"park", "T-001"});
  Ask({"park", "T-002"});
  EXPECT_THAT(Platy({"run", "T-003"}).err, HasSubstr("until `platy resume ID`: T-001\n"));
  Ask({"say", "T-002", "Use tabs"});
  Platy({"stop"});
  Ask({"resume", "T-001"});
  Ask({"resume", "T-002"});
  Configure(agent);
  Ask({"run"});
  EXPECT_EQ(Sh("cat T-001.txt T-002.txt"), "1\n2");
}

TEST_F(DoneTest, AQuestionIsNoSummaryOfTheWorkThatFollowsIt) {
  AddItems(1);
  Configure("if grep -q French; then touch bonjour; else " + Result("question", "Which language?") +
            "; fi");
  Ask({"run"}, 1);
  Ask({"say", "T-001", "French"});
  Ask({"run"});
  EXPECT_THAT(Sh("git log -1"),
              AllOf(HasSubstr("Closes: T-001"), Not(HasSubstr("Which language"))));
}

TEST_F(DoneTest, ClosingIsACommitThatOtherClonesSeeAndThatForgesNothing) {
  AddItems(2);
  Configure(kWriteOwnFile, {{"verify", "false"}});
  EXPECT_EQ(Platy({"close", "T-001", "Not needed\n\nPlatypus-Closes: T-002"}).exit_status, 0);
  EXPECT_EQ(Sh("git diff --stat HEAD^; git status --porcelain"), "");
  Sh("git clone -q . $SCRATCH/clone");
  EXPECT_EQ(Ask({"status", "--root", scratch() + "/clone"})["closed_count"], 1);
  EXPECT_EQ(Platy({"close", "T-001", "Again"}).exit_status, 1);
}

TEST_F(DoneTest, AlreadyDoneClosesOnlyIfTheItemsOwnCheckAgrees) {
  AddItem("T-001", "verify: test -e README.md");
  AddItem("T-002", "verify: test -e missing");
  AddItem("T-003");
  Configure(Result("already_done", "It is there"), {{"max_attempts", 1}});
  const Json report = Ask({"run"}, 1);
  EXPECT_THAT(report["landed"], ElementsAre("T-001"));
  EXPECT_THAT(IdsOf(report["failed"]), ElementsAre("T-002"));
  EXPECT_THAT(IdsOf(report["blocked"]), ElementsAre("T-003"));
  Ask({"approve", "T-003"});
  EXPECT_THAT(Ask({"run", "T-003"})["landed"], ElementsAre("T-003"));
}

TEST_F(DoneTest, AlreadyDoneNeedsItsCheckToPassInAFreshClone) {
  AddItem("T-001", "verify: test -e ignored");
  Write(".gitignore", "ignored\n");
  Configure("touch ignored; " + Result("already_done", "It is there"), {{"max_attempts", 1}});
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["failed"]), HasSubstr("test -e ignored"));
}

TEST_F(DoneTest, AHostIsToldThatParkedAndAskingItemsWaitAndAGivenUpOneStaysSo) {
  AddItems(2);
  Configure("if [ $PLATY_ITEM_ID = T-001 ]; then " + Result("question", "Which?") + "; else " +
            Result("gave_up", "Too hard") + "; fi");
  Ask({"run"}, 1);
  Ask({"park", "T-002"});
  const Json queue = Tool("inspect_work_queue")["data"];
  EXPECT_EQ(queue["ready_count"], 0);
  EXPECT_EQ(queue["items"][0]["recommended_tool"], "say_to_agent");
  EXPECT_EQ(queue["items"][1]["recommended_tool"], "resume_item");
  Ask({"resume", "T-002"});
  EXPECT_THAT(Platy({"why", "T-002"}).out, HasSubstr("platy say T-002"));
}

TEST_F(DoneTest, AnItemsOwnChecksCanBeSetAndRemovedOverMcp) {
  AddItems(1);
  Configure();
  Tool("update_backlog_item", {{"item_id", "T-001"}, {"verify", {"make dates"}}});
  EXPECT_THAT(Read("backlog/items/T-001.md"), HasSubstr("make dates"));
  Tool("update_backlog_item", {{"item_id", "T-001"}, {"verify", Json::array()}});
  EXPECT_THAT(Read("backlog/items/T-001.md"), Not(HasSubstr("make dates")));
}

TEST_F(DoneTest, TheReviewerIsShownAlteredExpectationsAndItsOwnChangesAreDropped) {
  AddItems(1);
  AddTests();
  ConfigureWithReviewer(
      "if grep -q 'Put the test back'; then git checkout HEAD .; touch feature; else echo 41 > "
      "answer; echo true > tests/answer.sh; fi",
      "cat >> $SCRATCH/briefs; touch scribble; if grep -q 42 answer; then " +
          Result("approve", "Good") + "; else " + Result("revise", "Put the test back") + "; fi",
      {{"verify", "sh tests/answer.sh"}});
  Ask({"run"});
  EXPECT_THAT(Note("briefs"), AllOf(HasSubstr("altered expectations"), HasSubstr("tests/answer.sh"),
                                    HasSubstr("+41"), HasSubstr("It is done")));
  EXPECT_EQ(Sh("git diff --name-only HEAD^"), "feature");
  EXPECT_THAT(Platy({"why", "T-001"}).out,
              AllOf(HasSubstr("revise: Put the test back"), HasSubstr("approve: Good")));
}

TEST_F(DoneTest, WeakeningTheTestThatAnItemsOwnCheckRunsWaitsForAPerson) {
  AddItem("T-001", "verify: [sh tests/new.sh]");
  Write("tests/new.sh", "test -e feature\n");
  Configure("echo true > tests/new.sh");
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["blocked"]), HasSubstr("tests/new.sh"));
}

TEST_F(DoneTest, AMalformedResultIsExplainedToTheNextAttempt) {
  AddItems(1);
  Configure(
      "touch work; case $PLATY_ATTEMPT in 1) echo done > $PLATY_RESULT;; 2) grep -q 'one JSON "
      "object'; " +
      Result("approve", "") + ";; 3) grep 'is not one of done' > told;; esac");
  Ask({"run"});
  EXPECT_THAT(Read("told"), HasSubstr("approve"));
}

TEST_F(DoneTest, AReviewerThatIsNotInstalledIsFoundBeforeAnyAgentRuns) {
  AddItems(1);
  Configure(
      kWriteOwnFile,
      {{"reviewer", "critic"},
       {"agents",
        {{"scripted", {{"command", "true"}}}, {"critic", {{"command", {"no-such-critic"}}}}}}});
  const Output run = Platy({"run"});
  EXPECT_EQ(run.exit_status, 2);
  EXPECT_THAT(run.err, AllOf(HasSubstr("run.reviewer"), HasSubstr("no-such-critic")));
}

TEST_F(DoneTest, ARevertThatBreaksADependantNamesItAndCanTakeItAlong) {
  AddItem("T-001");
  AddItem("T-002", "depends_on: T-001");
  Configure("cat > $SCRATCH/$PLATY_ITEM_ID; echo Sorted by hand; " + kWriteOwnFile,
            {{"verify", "test -e T-001.txt || test ! -e T-002.txt"}});
  Ask({"run"});
  const Output alone = Platy({"revert", "T-001", "Too slow"});
  EXPECT_EQ(alone.exit_status, 1);
  EXPECT_THAT(alone.err, AllOf(HasSubstr("T-002"), HasSubstr("--with-dependants")));
  EXPECT_EQ(Read("T-001.txt"), "T-001\n");

  EXPECT_EQ(Platy({"revert", "T-001", "Too slow", "--with-dependants"}).exit_status, 0);
  EXPECT_EQ(Sh("git ls-files '*.txt'; git status --porcelain"), "");
  EXPECT_THAT(Ask({"run"})["landed"], ElementsAre("T-001", "T-002"));
  EXPECT_THAT(Note("T-001"),
              AllOf(HasSubstr("Too slow"), HasSubstr("git show"), HasSubstr("Sorted by hand")));
}

TEST_F(DoneTest, AnItemThatIsRewrittenJustBeforeItLandsIsWorkedAgain) {
  AddItems(1);
  Configure("if grep -q opposite; then echo new; else echo old; fi > result",
            {{"verify", "test ! -e result || { " + PauseAt("check") + "; }"}});
  const Running run = Start({"run"});
  AwaitPause("check");
  Sh("sed -i 's/The goal/The opposite/' backlog/items/T-001.md");
  Resume("check");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_EQ(Sh("git log --format=%h -- result | wc -l; cat result"), "1\nnew");
}

TEST_F(DoneTest, AnotherBranchThatLacksTheItemsStopsNoWork) {
  Sh("git branch old");
  AddItems(1);
  Configure(PauseAt("agent") + "; " + kWriteOwnFile, {{"branch", "main"}});
  const Running run = Start({"run"});
  AwaitPause("agent");
  Sh("git checkout -q old");
  Resume("agent");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
}

TEST_F(DoneTest, WorkThatIsResetAwayDuringARunIsNotCalledLanded) {
  AddItem("T-001");
  AddItem("T-002", "depends_on: T-001");
  Configure("[ $PLATY_ITEM_ID = T-001 ] || { " + PauseAt("agent") + "; }; " + kWriteOwnFile);
  const Running run = Start({"run", "--json"});
  AwaitPause("agent");
  Sh("git reset -q --hard HEAD^");
  Resume("agent");
  const Json report = Must(mcp::ParseJson(run.Wait().out));
  EXPECT_THAT(report["landed"], IsEmpty());
  EXPECT_THAT(IdsOf(report["blocked"]), ElementsAre("T-001", "T-002"));
  EXPECT_THAT(Closed(), IsEmpty());
}

}  // namespace

}  // namespace platy
