// The commands around `platy run`, and the advice that they give.
#include "absl/strings/match.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class CommandsTest : public testing::Test, protected TestProject {
 protected:
  void ExpectAdvice(const std::vector<std::string>& arguments, const std::string& advice) {
    const Output output = Platy(arguments);
    EXPECT_EQ(output.exit_status, 2) << advice;
    EXPECT_THAT(output.err, HasSubstr(advice));
  }
};

TEST_F(CommandsTest, InitAndAddLeadToALandedCommit) {
  Sh("printf 'check:\\n\\ttrue\\n' > Makefile; git add -A; git commit -qm Make; touch mine; git "
     "add mine");
  EXPECT_THAT(Platy({"init", "--commit"}).out, HasSubstr("`make check` passes"));
  EXPECT_EQ(Sh("git status --porcelain"), "A  mine");
  EXPECT_EQ(Platy({"add", "First: it's \"odd\" #1"}).out, "PROJ-001  backlog/items/PROJ-001.md\n");
  EXPECT_EQ(Ask({"add", "Second", "--after", "proj-001", "--surface", "./PROJ-002.txt"})["item_id"],
            "PROJ-002");
  Sh(R"(sed -i -e '/^  agent:/d; /^  reviewer:/d; /budget_/d' )"
     R"(-e 's/^run:/run:\n  agents: {scripted: {command: touch $PLATY_ITEM_ID.txt}}/' platy.yaml)");
  EXPECT_EQ(Ask({"run", "--agent", "scripted"})["landed"], Json({"PROJ-001", "PROJ-002"}));
  EXPECT_EQ(Sh("git log -1 --format=%s main~1"), "First: it's \"odd\" #1");

  const std::string config = Read("platy.yaml");
  EXPECT_THAT(Platy({"init"}).out, Not(HasSubstr("wrote")));
  EXPECT_EQ(Read("platy.yaml"), config);
}

TEST_F(CommandsTest, EachMissingPrerequisiteGetsAdvice) {
  ExpectAdvice({"run", "--agent", "scripted"}, "platy init");
  EXPECT_EQ(Platy({"status"}).exit_status, 0);
  EXPECT_EQ(Sh("ls -A"), ".git\nREADME.md");

  AddItems(1);
  Configure();
  ExpectAdvice({"run", "T-01"}, "did you mean \"T-001\"?");
  ExpectAdvice({"rnu"}, "did you mean \"run\"?");
  ExpectAdvice({"add", "X", "--priority", "soon"}, "is not one of P0, P1, P2");
  Sh("git checkout -q --detach");
  ExpectAdvice({"run"}, "HEAD is detached");
  Sh("git checkout -q main; mv ~/.gitconfig $SCRATCH");
  ExpectAdvice({"run"}, "git config --global user.name");
  Sh("mv $SCRATCH/.gitconfig ~; mkdir $SCRATCH/bin; ln -s $(command -v git) $SCRATCH/bin");
  Configure(kWriteOwnFile, {{"max_atempts", 2}});
  ExpectAdvice({"run"}, "run.max_atempts is not a known key; did you mean \"max_attempts\"?");

  Platy({"stop"});
  Sh("rm -rf .git platy.yaml");
  ExpectAdvice({"run", "--agent", "scripted"}, "git init");
  Sh("git init -q -b main");
  ExpectAdvice({"run", "--agent", "scripted"}, "has no commit yet");
  Sh("git commit -q --allow-empty -m Start");
  env()["PATH"] = scratch() + "/bin";
  ExpectAdvice({"run"}, "no coding agent is installed");
}

TEST_F(CommandsTest, ADryRunNamesTheAgentThatARunWouldChoose) {
  AddItems(1);
  Sh("mkdir $SCRATCH/bin; ln -s $(command -v git) $SCRATCH/bin; touch $SCRATCH/codex;"
     "chmod +x $SCRATCH/codex");
  env()["PATH"] = scratch() + "/bin";
  const Output without = Platy({"run", "--dry-run"});
  EXPECT_EQ(without.exit_status, 0);
  EXPECT_THAT(without.err, HasSubstr("would be refused: no coding agent is installed"));

  env()["PATH"] += ":" + scratch();
  const Output with = Platy({"run", "--dry-run"});
  EXPECT_THAT(with.out, HasSubstr("Agent: codex;"));
  EXPECT_THAT(with.err, Not(HasSubstr("no coding agent")));
}

TEST_F(CommandsTest, TheReasonQuotesTheErrorAndNotMakesLastWords) {
  AddItems(1);
  Write("Makefile", "check:\n\t@test ! -e T-001.txt || { echo 2 dates are wrong; false; }\n");
  Configure(kWriteOwnFile, {{"verify", {"make -w check"}}, {"max_attempts", 1}});
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["failed"]),
              StartsWith("`make -w check` failed with status 2: 2 dates are wrong"));
}

TEST_F(CommandsTest, ABrokenItemIsNamedAndBlocksOnlyItsDependants) {
  AddItem("T-001", "priority: soon");
  AddItem("T-002", "depends_on: T-001");
  AddItem("T-003");
  Configure();
  Json report = Ask({"run"}, 1);
  EXPECT_EQ(report["landed"], Json({"T-003"}));
  EXPECT_THAT(IdsOf(report["blocked"]), ElementsAre("T-001", "T-002"));
  EXPECT_THAT(FirstReason(report["blocked"]), StartsWith("backlog/items/T-001.md:7: priority"));
}

TEST_F(CommandsTest, LookingShowsWhatIsGoingOnAndWhatWentWrong) {
  AddItems(2);
  Configure("echo thinking; echo draft > draft; " + PauseAt("agent") + "; echo gave up; exit 3",
            {{"workers", 1}, {"max_attempts", 1}});
  const Running run = Start({"run"});
  AwaitPause("agent");
  const Running logs = Start({"logs", "T-001", "-f"});
  WaitUntil("the activity shows",
            [&] { return absl::StrContains(Platy({"status"}).out, "thinking"); });
  EXPECT_EQ(Ask({"why", "T-002"})["reason"], "waits for a free worker");
  EXPECT_EQ(Tool("inspect_work_queue")["data"]["active_item_ids"], Json({"T-001", "T-002"}));
  Resume("agent");
  EXPECT_THAT(run.Wait().out,
              HasSubstr("T-001  the agent exited with status 3: gave up (after 1 attempt)"));
  EXPECT_THAT(logs.Wait().out, HasSubstr("thinking\ngave up\n"));
  EXPECT_THAT(Platy({"why", "T-001"}).out,
              AllOf(HasSubstr("failed: "), HasSubstr("refs/platy/work/T-001-T001/")));
  EXPECT_EQ(Try({"git", "apply"}, Platy({"diff", "T-001"}).out).exit_status, 0);
  EXPECT_EQ(Read("draft"), "draft\n");
  EXPECT_THAT(mcp::Dump(Tool("read_item_log", {{"item_id", "T-001"}})), HasSubstr("gave up"));
  EXPECT_EQ(Ask({"cancel", "T-001"}, 1)["status"], "skipped");
}

TEST_F(CommandsTest, EventsAreInOrderAndPageAcrossARestart) {
  AddItems(2);
  Configure();
  Ask({"run", "T-001"});
  Platy({"stop"});
  Ask({"run"});
  int64_t cursor = 0;
  std::vector<std::string> of_second;
  for (bool more = true; more;) {
    Json page = Tool("list_events", {{"cursor", cursor}, {"limit", 3}})["data"];
    for (Json& event : page["events"]) {
      EXPECT_EQ(event["sequence"], ++cursor);
      if (event["item_id"] == "T-002") of_second.push_back(event["type"]);
    }
    more = page["has_more"];
  }
  EXPECT_THAT(of_second, ElementsAre("attempt_started", "work_submitted", "verification_started",
                                     "task_landed"));
}

TEST_F(CommandsTest, ManyCommandsAtOnceStartOneCoordinatorAndGetDistinctIds) {
  Configure();
  std::vector<Running> commands;
  commands.reserve(12);
  for (int i = 0; i < 12; ++i) commands.push_back(Start({"add", "One of many"}));
  for (const Running& command : commands) EXPECT_EQ(command.Wait().exit_status, 0) << command.err();
  EXPECT_THAT(ListDir(root() + "/backlog/items"), SizeIs(12));
  EXPECT_THAT(Processes(), SizeIs(1));
}

TEST_F(CommandsTest, AForegroundCoordinatorReplacesOneStartedOnDemand) {
  Configure();
  Ask({"status"});
  const Running coordinator = Start({"coordinator"});
  WaitUntil("it serves", [&] { return absl::StrContains(coordinator.err(), "Serving"); });
  ExpectAdvice({"coordinator"}, "has a coordinator already");
  Platy({"stop"});
  EXPECT_EQ(coordinator.Wait().exit_status, 0);
}

TEST_F(CommandsTest, OnATerminalARunShowsABarAndALineForEachAgent) {
  AddItems(2);
  Configure("echo pondering $PLATY_ITEM_ID; " + PauseAt("agent") + ";" + kWriteOwnFile);
  env()["TERM"] = "xterm";
  EXPECT_THAT(Sh("(until grep -qs 'pondering T-001' $SCRATCH/screen && grep -q 'pondering T-002' "
                 "$SCRATCH/screen;"
                 " do sleep 0.02; done; touch $SCRATCH/agent.go) & script -qefc '\"" +
                 kBinary + "\" run' $SCRATCH/screen"),
              AllOf(HasSubstr("░"), HasSubstr("0/2 landed, 2 running"), HasSubstr("attempt 1"),
                    HasSubstr("on main (2)")));
}

TEST_F(CommandsTest, TheDemoLandsEverythingAfterAQuestionACaughtShortcutAndAConflict) {
  env()["DEMO_PAUSE"] = "0";
  env()["TMPDIR"] = scratch();
  const Output output = Try({kSourceDir + "/examples/demo/demo.sh", kBinary, "scripted"});
  EXPECT_EQ(output.exit_status, 0) << output.out << output.err;
  EXPECT_THAT(output.out,
              AllOf(HasSubstr("SCRIPTED"), HasSubstr("Landed on main (7)"),
                    HasSubstr("a table or a list?"), HasSubstr("Platypus-Closes: TAL-008")));
  EXPECT_THAT(output.err,
              AllOf(HasSubstr("TAL-003 it passes only with its changes to protected files"),
                    HasSubstr("TAL-003 goes back to its agent: the reviewer asks"),
                    HasSubstr("conflicts with main in: src/main.c")));
}

}  // namespace
}  // namespace platy
