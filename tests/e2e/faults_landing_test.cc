// Landings that are killed, that collide, or that meet what other programs have left behind.
#include <csignal>

#include "tests/support/test_project.h"

namespace platy {
namespace {

// Shell that waits until two jobs have got to it.
std::string MeetAt(const std::string& name) {
  return absl::StrCat("mkdir -p $SCRATCH/", name, "; touch $SCRATCH/", name,
                      "/$PLATY_ITEM_ID; until [ $(ls $SCRATCH/", name,
                      " | wc -l) -ge 2 ]; do sleep 0.02; done");
}

class LandingFaultsTest : public testing::Test, protected TestProject {};

TEST_F(LandingFaultsTest, ACoordinatorKilledAfterMovingTheRefClosesTheItemOnce) {
  AddItems(1);
  Write(".gitattributes", "T-001.txt filter=slow\n");
  Configure();
  // The filter pauses when the checkout follows the moved branch.
  Must(WriteFile(scratch() + "/smudge",
                 "if [ -d .platy ]; then " + PauseAt("checkout") + "; fi; cat"));
  Sh("git config filter.slow.smudge 'sh $SCRATCH/smudge'");
  const Running run = Start({"run", "--json"});
  AwaitPause("checkout");
  ASSERT_THAT(Closed(), ElementsAre("T-001"));
  ASSERT_THAT(Platy({"events"}).out, Not(HasSubstr("task_landed")));
  // As a kill in the middle of building a candidate, or of keeping a snapshot, would leave.
  Write(".git/objects/tmp_object_git2_0123", "half");
  Write(".git/refs/platy/work/T-001-T001/0123.lock", "half");
  Signal("coordinator", SIGKILL);
  Resume("checkout");

  EXPECT_EQ(Must(mcp::ParseJson(run.Wait().out))["landed"], Json({"T-001"}));
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
  EXPECT_THAT(Ask({"why", "T-001"})["attempts"], SizeIs(1));
  EXPECT_EQ(Sh("cat T-001.txt; git status --porcelain; find .git -name '*.lock' -o -name 'tmp_*'"),
            "T-001");
}

TEST_F(LandingFaultsTest, TheNextCommandFindsAKilledLandingFinishedThoughItsFirstTryFails) {
  AddItems(1);
  Write(".gitattributes", "T-001.txt filter=frail\n");
  Configure();
  Must(WriteFile(scratch() + "/smudge", PauseAt("checkout") + "; ! mkdir $SCRATCH/failed && cat"));
  Sh(R"(git config filter.frail.smudge 'sh $SCRATCH/smudge'
    git config filter.frail.clean cat; git config filter.frail.required true)");
  const Running run = Start({"run"});
  AwaitPause("checkout");
  KillEverything();
  run.Wait();
  Resume("checkout");
  Ask({"run"});
  EXPECT_EQ(Read("T-001.txt"), "T-001\n");
  EXPECT_EQ(Sh("git status --porcelain"), "");
}

TEST_F(LandingFaultsTest, OfTwoThatPassAloneAndFailTogetherOneGoesBackAndTheBranchStaysGreen) {
  AddItems(2);
  const std::string verify = "[ $(cat *.port | sort | uniq -d | wc -l) = 0 ]";
  Configure(absl::StrCat("if [ $PLATY_ATTEMPT = 1 ]; then ", MeetAt("agents"),
                         "; echo 80; else grep -q 'the port is taken'; echo 81; fi > "
                         "$PLATY_ITEM_ID.port"),
            {{"verify", verify + " || { printf 'the port is %s' taken; exit 1; }"}});
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(2));
  EXPECT_EQ(Sh("sort *.port"), "80\n81");
  Sh("for tip in $(git log -g --format=%H main); do git checkout -q $tip; " + verify + "; done");
}

TEST_F(LandingFaultsTest, TwoVerificationsEachServeOnAPortOfTheirOwn) {
  AddItems(2);
  Write(".gitignore", ".env\nbuilt\n");
  const std::string serve =
      "test -e built && grep -q = .env || exit 1; git daemon --export-all --listen=127.0.0.1 "
      "--port=$PLATY_PORT --base-path=$PWD & "
      "until git ls-remote git://127.0.0.1:$PLATY_PORT/ HEAD > answer; do kill -0 $! || exit 1; "
      "sleep 0.02; done; grep $(git rev-parse HEAD) answer || exit 1; ";
  Configure(kWriteOwnFile, {{"copy", ".env"},
                            {"setup", "touch built"},
                            {"verify", serve + MeetAt("servers")},
                            {"max_attempts", 1}});
  Write(".env", "KEY=correct-horse\n");
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(2));
  EXPECT_THAT(Processes("--export-all"), IsEmpty());
  EXPECT_EQ(Sh("grep -rl correct-horse .platy || :; git log --all -p | grep correct-horse || :"),
            "");
}

TEST_F(LandingFaultsTest, ThirtyTwoTasksAtOnceFinishDespiteStaleLocksAndPolling) {
  AddItems(32);
  AddItem("X-001");
  Configure(kWriteOwnFile + "; git add -A; git commit -qm Mine", {{"max_attempts", 1}});
  Ask({"run", "X-001"});
  Platy({"stop"});
  Sh(R"sh(slots=$(dirname "$(find ~/.local/state/platy -name mirror.git)"); mkdir -p $slots/agent-1/work/.git $slots/mirror.git
    touch -d '1 minute ago' $slots/agent-1/index.lock $slots/agent-1/work/.git/index.lock \
      $slots/mirror.git/config.lock
    cd .git; touch -d '1 minute ago' index.lock HEAD.lock config.lock packed-refs.lock \
      refs/heads/main.lock)sh");
  const Running run = Start({"run", "--workers", "32"});
  for (Json status; status["closed_count"] != 33 && !Processes("run").empty();) {
    status = Ask({"status"});
  }
  const Output output = run.Wait();
  EXPECT_EQ(output.exit_status, 0) << output.out;
  EXPECT_THAT(Closed(), SizeIs(33));
  EXPECT_EQ(Sh("git status --porcelain"), "");
}

}  // namespace
}  // namespace platy
