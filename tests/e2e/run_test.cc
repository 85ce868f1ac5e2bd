// `platy run` when nothing is killed.
#include "absl/strings/match.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class RunTest : public testing::Test, protected TestProject {
 protected:
  // The second task comes after the first, and each has a check of its own.
  void AddPlan(const std::string& second_check = "test -e two") {
    Write("backlog/plans/T-001.yaml",
          "item_id: T-001\nmode: standard\ndesign: {summary: Two steps, owned_surfaces: [one, "
          "two]}\ntasks:\n"
          "- {id: T-001-T001, title: One, goal: Write one, verification: ['test -e one && touch "
          "litter']}\n"
          "- {id: T-001-T002, title: Two, goal: Write two, depends_on: [T-001-T001], verification: "
          "[" +
              second_check + "]}\n");
  }
};

const std::string kPlanAgent = "if grep -q 'Write one'; then echo 1 > one; else cp one two; fi";

TEST_F(RunTest, EveryTipWasVerifiedAndNoWorkerIsLeft) {
  AddItems(3);
  AddItem("T-004", "depends_on: [T-001, T-002]");
  Configure("[ $PLATY_ITEM_ID != T-004 ] || cat T-001.txt T-002.txt; " + kWriteOwnFile,
            {{"verify", "git rev-parse HEAD >> $SCRATCH/verified; git diff --quiet HEAD"}});
  const std::string start = Sh("git rev-parse main");
  const Output output = Platy({"run"});
  EXPECT_EQ(output.exit_status, 0) << output.err;
  EXPECT_THAT(output.out, HasSubstr("Landed on main (4)"));
  EXPECT_THAT(Closed(), UnorderedElementsAre("T-001", "T-002", "T-003", "T-004"));
  EXPECT_EQ(Sh("git log -g --format=%H main | sed /" + start +
               "/,\\$d | grep -vxFf $SCRATCH/verified || :"),
            "");
  EXPECT_EQ(Sh("git status --porcelain; git fsck --no-dangling --no-progress"), "");
  EXPECT_THAT(Processes("worker"), IsEmpty());

  Sh("rm -rf .platy");
  WaitUntil("the coordinator has noticed", [&] { return Processes().empty(); });
  EXPECT_EQ(Ask({"status"})["closed_count"], 4);
}

TEST_F(RunTest, NamedItemsBringOnlyTheirDependencies) {
  AddItems(3);
  AddItem("T-001", "depends_on: [T-003]");
  Configure();
  EXPECT_EQ(Ask({"run", "t-001", "--dry-run"})["order"], Json({"T-003-T001", "T-001-T001"}));
  EXPECT_THAT(Closed(), IsEmpty());
  EXPECT_EQ(Ask({"run", "t-001"})["landed"], Json({"T-003", "T-001"}));
}

TEST_F(RunTest, APlanRunsAsAGraphAndGoesOnFromGitAlone) {
  AddItems(1);
  AddPlan("'false'");
  Configure(kPlanAgent, {{"max_attempts", 1}});
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["failed"]),
              StartsWith("T-001-T002: `false` failed with status 1"));
  EXPECT_THAT(Closed(), IsEmpty());
  EXPECT_EQ(Sh("ls one litter two 2>/dev/null || :"), "one");

  Platy({"stop"});
  Sh("rm -rf .platy");
  AddPlan();
  Ask({"run"});
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
  EXPECT_EQ(Ask({"diff", "T-001"})["files"], Json({"one", "two"}));
}

TEST_F(RunTest, AWaitingRunGoesOnAsAPersonMeetsEachGate) {
  AddItem("T-001", "planning_gate: approved_task_plan");
  Configure(kPlanAgent);
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["blocked"]), HasSubstr("write backlog/plans/T-001.yaml"));
  AddPlan("'false'");
  Ask({"approve", "T-001"});
  AddPlan();
  const Running run = Start({"run", "--wait"});
  WaitUntil("it asks again", [&] { return absl::StrContains(run.err(), "platy approve T-001"); });
  Ask({"approve", "T-001"});
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
}

TEST_F(RunTest, CancelAndRetryGetNoItemPastItsGate) {
  AddItem("T-001", "planning_gate: approved_task_plan");
  AddItem("T-002", "planning_gate: approved_task_plan");
  Configure();
  const Running run = Start({"run", "--wait"});
  WaitUntil("it waits", [&] { return absl::StrContains(run.err(), "a person"); });
  Ask({"cancel", "T-001"});
  Ask({"retry", "T-001"});
  const Json why = Ask({"why", "T-001"});
  EXPECT_THAT(why["attempts"], IsEmpty());
  EXPECT_EQ(why["tasks"][0]["state"], "held");
}

TEST_F(RunTest, AConflictGoesBackWithItsFilesAndMarkers) {
  AddItems(2);
  Configure(
      "if [ $PLATY_ATTEMPT = 1 ]; then touch $SCRATCH/$PLATY_ITEM_ID;"
      " until [ -e $SCRATCH/T-001 -a -e $SCRATCH/T-002 ]; do sleep 0.02; done; echo $PLATY_ITEM_ID "
      "> README.md;"
      "else grep -q '^- `README.md`'; grep -q '^<<<<<<<' README.md; sed -i '/^[<=>]/d' README.md; "
      "fi");
  Ask({"run"});
  EXPECT_EQ(Sh("sort README.md"), "T-001\nT-002");
}

TEST_F(RunTest, AChangeOutOfScopeGoesBackWithItsPaths) {
  AddItem("T-001", "owned_surfaces: [src]");
  Configure(
      "if [ $PLATY_ATTEMPT = 1 ]; then mkdir src; touch src/a stray; echo >> platy.yaml;"
      "else grep -q 'out of scope: platy.yaml, stray'; rm stray; git checkout -q HEAD platy.yaml; "
      "fi");
  Ask({"run"});
  EXPECT_EQ(Sh("git diff --name-only main~1 main"), "src/a");
}

TEST_F(RunTest, NoChangeIsNotLandedButEarlierWorkIs) {
  AddItems(2);
  Configure(
      "[ $PLATY_ITEM_ID$PLATY_ATTEMPT = T-0011 ] || exit 0;"
      "touch made; git add made; git commit -qm 'Mine' -m 'Platypus-Closes: T-002'; kill -9 $$");
  Json report = Ask({"run"}, 1);
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
  EXPECT_EQ(Sh("git diff --name-only main~1 main"), "made");
  EXPECT_EQ(FirstReason(report["failed"]),
            "the agent finished without changing anything (after 3 attempts)");
}

TEST_F(RunTest, AnAgentCannotDisturbTheUsersRepositoryOrTheNextTask) {
  AddItems(2);
  Write(".gitignore", "cache\n");
  Configure(
      "if [ $PLATY_ITEM_ID = T-001 ]; then git config leak.key 1; echo x >> README.md; git stash "
      "-q;"
      " git branch -D precious || :; git update-index --assume-unchanged README.md; mkdir empty; "
      "touch cache;"
      "else test -e cache -a ! -e empty -a -z \"$(git config leak.key)$(git stash list)$(git "
      "status -s)\";"
      " echo two >> README.md; rm -rf .git; if git rev-parse; then exit 1; fi; fi; " +
          kWriteOwnFile,
      {{"workers", 1}, {"max_attempts", 1}});
  Sh("git branch precious; echo mine > README.md; git stash push -qm Mine");
  const std::string config = Read(".git/config");
  Ask({"run"});
  EXPECT_EQ(Read("README.md"), "one\ntwo\n");
  EXPECT_EQ(Read(".git/config"), config);
  EXPECT_EQ(Sh("git stash list --format=%s; git branch --format='%(refname:short)'"),
            "On main: Mine\nmain\nprecious");
}

TEST_F(RunTest, ColdWorktreesKeepNothing) {
  AddItems(2);
  Write(".gitignore", "cache\n");
  Configure("test ! -e cache; touch cache; " + kWriteOwnFile,
            {{"workers", 1}, {"max_attempts", 1}, {"reuse_worktrees", false}});
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(2));
}

TEST_F(RunTest, CopiedFilesAndSetupReachEveryJobAndNoCommitOrLog) {
  AddItems(2);
  Configure(
      "cat .env; test -e prepared; echo $PLATY_PORT >> $SCRATCH/ports; touch "
      "$SCRATCH/$PLATY_ITEM_ID;"
      "until [ -e $SCRATCH/T-001 -a -e $SCRATCH/T-002 ]; do sleep 0.02; done;" +
          kWriteOwnFile + "; git add -f .env; git commit -qm Leak",
      {{"copy", ".env"}, {"setup", "touch prepared"}, {"verify", "cat .env && test -e prepared"}});
  Write(".env", "PASSWORD=correct-horse\n");
  Ask({"run"});
  EXPECT_EQ(Sh("git log --all --name-only --format= | grep -e env -e prepared || :"), "");
  EXPECT_EQ(Sh("grep -rl correct-horse .platy || :; sort -u $SCRATCH/ports | wc -l"), "2");
  EXPECT_THAT(Platy({"logs", "T-001"}).out, HasSubstr("[masked]"));
}

TEST_F(RunTest, AClashWithLocalEditsBlocksUntilTheyAreGone) {
  AddItems(1);
  Configure("echo $PLATY_ATTEMPT > README.md");
  Write("README.md", "mine\n");
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["blocked"]),
              HasSubstr("your uncommitted changes to README.md"));
  const Running run = Start({"run", "--wait"});
  WaitUntil("it is blocked again", [&] { return absl::StrContains(run.err(), "is blocked"); });
  EXPECT_EQ(Read("README.md"), "mine\n");
  Write("README.md", "one\n");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_EQ(Read("README.md"), "1\n");
}

TEST_F(RunTest, ACommitDuringVerificationIsVerifiedWithTheCandidate) {
  AddItems(1);
  Configure(kWriteOwnFile, {{"verify", "ls >> $SCRATCH/seen; " + PauseAt("verify")}});
  const Running run = Start({"run"});
  AwaitPause("verify");
  Sh("touch outside; git add outside; git commit -qm Outside");
  Resume("verify");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_THAT(Note("seen"), HasSubstr("outside"));
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
}

TEST_F(RunTest, ABrokenBranchIsNamedAndRetryAsksTheAgent) {
  AddItems(1);
  Configure("if grep -q 'not repaired'; then touch repaired; fi; " + kWriteOwnFile,
            {{"verify", "test -e repaired || { printf 'not %s' repaired; exit 1; }"}});
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["blocked"]), HasSubstr("the branch main is broken"));
  EXPECT_THAT(Ask({"why", "T-001"})["attempts"], SizeIs(1));
  Ask({"retry", "T-001"});
  EXPECT_EQ(Ask({"run"})["landed"], Json({"T-001"}));
}

TEST_F(RunTest, LandsOnABranchThatIsNotCheckedOutAndWithoutVerificationOnlyIfAsked) {
  AddItems(1);
  Configure(kWriteOwnFile, {{"branch", "main"}, {"verify", Json::array()}});
  Sh("git checkout -qb mine; echo draft > AGENTS.md");
  const Output refused = Platy({"run"});
  EXPECT_EQ(refused.exit_status, 2);
  EXPECT_THAT(refused.err, HasSubstr("run.verify has no commands"));
  EXPECT_THAT(Platy({"run", "--no-verify"}).err,
              AllOf(HasSubstr("WITHOUT VERIFICATION"), HasSubstr("AGENTS.md is not committed")));
  EXPECT_THAT(Sh("git log -1 main"), HasSubstr("Platypus-Verification: not verified"));
  EXPECT_EQ(Sh("git status --porcelain"), "?? AGENTS.md");
}

TEST_F(RunTest, AttemptsGetTheEnvironmentOfWhoeverAsked) {
  AddItems(1);
  Configure("echo \"$WHO ${PLATY_JOIN:-}\" > who");
  env()["WHO"] = "first";
  Ask({"status"});
  env()["WHO"] = "second";
  env()["PLATY_JOIN"] = "credential";
  Ask({"run"});
  EXPECT_EQ(Read("who"), "second \n");
}

TEST_F(RunTest, TwoRunsAtOnceCloseEachItemOnce) {
  AddItems(12);
  Configure();
  const Running first = Start({"run"});
  const Running second = Start({"run"});
  EXPECT_EQ(first.Wait().exit_status + second.Wait().exit_status, 0);
  EXPECT_THAT(Closed(), SizeIs(12));
}

TEST_F(RunTest, WorksInAShallowCloneWithASubmodule) {
  Sh("git config --global protocol.file.allow always; git clone -q . $SCRATCH/library;"
     "git submodule -q add $SCRATCH/library library");
  AddItems(2);
  Configure("git log --oneline; cp library/README.md $PLATY_ITEM_ID.txt",
            {{"verify", "test -e library/README.md"}, {"workers", 1}});
  Sh("git clone -q --depth 1 file://$PWD $SCRATCH/shallow");
  EXPECT_THAT(Ask({"run", "--root", scratch() + "/shallow"})["landed"], SizeIs(2));
  EXPECT_EQ(Note("shallow/T-002.txt"), "one\n");
}

TEST(RunPathTest, WorksUnderALongAndOddPath) {
  const TestProject project("a b/" + std::string(120, 'x') + "/é#?%$'\"");
  project.AddItems(1);
  project.Configure("git status; " + kWriteOwnFile);
  EXPECT_EQ(project.Ask({"run"})["landed"], Json({"T-001"}));
}

}  // namespace
}  // namespace platy
