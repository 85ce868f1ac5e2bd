// Runs that are cancelled, interrupted, killed or flooded.
#include <csignal>

#include "absl/strings/match.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

// Leaves a draft and a descendant that is hard to end, and pauses. With the draft there, it
// finishes.
const std::string kStubbornAgent =
    "if [ -e draft ]; then touch final; exit; fi; echo precious > draft;"
    "(setsid sh -c 'trap \"\" TERM; touch $SCRATCH/agent.here; while :; do sleep 1; done' stubborn "
    "&); sleep 600";

class FaultsTest : public testing::Test, protected TestProject {
 protected:
  Running StartStubborn(const Json& run = Json::object(),
                        std::vector<std::string> command = {"run", "--json"}) {
    AddItems(1);
    Configure(kStubbornAgent, run);
    const Running running = Start(std::move(command));
    AwaitPause("agent");
    return running;
  }

  void ExpectTheDraftLanded() {
    EXPECT_EQ(Sh("git show main:draft main:final"), "precious");
    EXPECT_THAT(Closed(), ElementsAre("T-001"));
    EXPECT_THAT(Processes("stubborn"), IsEmpty());
  }
};

TEST_F(FaultsTest, CtrlCSavesTheWorkAndSpendsNoAttempt) {
  const Running run = StartStubborn({{"max_attempts", 1}});
  kill(run.pid(), SIGINT);
  const Output output = run.Wait();
  EXPECT_EQ(output.exit_status, 1);
  EXPECT_THAT(output.out, HasSubstr("its work is saved"));
  EXPECT_THAT(Processes(), SizeIs(1)) << "only the coordinator stays";
  Ask({"run"});
  ExpectTheDraftLanded();
}

TEST_F(FaultsTest, StopEndsEveryProcess) {
  const Running run = StartStubborn();
  EXPECT_EQ(Platy({"stop"}).out, "Stopped.\n");
  EXPECT_THAT(run.Wait().out, HasSubstr("platy stop"));
  WaitUntil("nothing is left", [&] { return Processes().empty(); });
  EXPECT_THAT(Platy({"diff", "T-001"}).out, HasSubstr("+precious"));
}

TEST_F(FaultsTest, AKilledCommandTakesItsAgentsAlong) {
  const Running run = StartStubborn();
  kill(run.pid(), SIGKILL);
  run.Wait();
  WaitUntil("only the coordinator is left", [&] { return Processes().size() == 1; });
  Ask({"run"});
  ExpectTheDraftLanded();
}

TEST_F(FaultsTest, CancelAndAKilledWorkerEndTheWholeTreeAndNoBystander) {
  // It differs from the agent's descendant only in who started it.
  Sh("setsid sh -c 'trap \"\" TERM; while :; do sleep 1; done' stubborn >/dev/null 2>&1 &");
  std::vector<pid_t> bystander;
  WaitUntil("the bystander runs", [&] { return (bystander = Processes("stubborn")).size() == 1; });
  const auto await_only_the_bystander = [&] {
    WaitUntil("only the bystander is left", [&] { return Processes("stubborn") == bystander; });
  };
  const Running run = StartStubborn();
  Ask({"cancel", "T-001"});
  run.Wait();
  await_only_the_bystander();

  Sh("rm $SCRATCH/agent.here");
  Ask({"retry", "T-001", "--fresh"});
  const Running worker = Start({"worker", "--slots", "1"});
  Start({"run", "--workers", "0"});
  AwaitPause("agent");
  kill(worker.pid(), SIGKILL);
  await_only_the_bystander();
}

TEST_F(FaultsTest, AKilledWorkerIsReplacedAndItsWorkGoesOn) {
  const Running run = StartStubborn();
  Signal("worker", SIGKILL);
  EXPECT_EQ(run.Wait().exit_status, 0);
  ExpectTheDraftLanded();
}

TEST_F(FaultsTest, AKilledWorkerAgentLeavesNoProcessAndLosesNoWork) {
  const Running run = StartStubborn();
  Signal("worker-agent", SIGKILL);
  EXPECT_EQ(run.Wait().exit_status, 0);
  ExpectTheDraftLanded();
}

TEST_F(FaultsTest, WhenAllOfPlatyIsKilledTheNextRunEndsTheAgentAndGoesOn) {
  const Running run = StartStubborn();
  for (const int signal : {SIGSTOP, SIGKILL}) {
    for (const pid_t pid : Processes(kBinary)) kill(pid, signal);
  }
  run.Wait();
  ASSERT_THAT(Processes("stubborn"), Not(IsEmpty()));
  Ask({"run"});
  ExpectTheDraftLanded();
}

TEST_F(FaultsTest, AWorkerDirectoryThatNobodyTakesAgainIsStillRecovered) {
  const std::string home = DirName(root()) + "/workers";
  Write(".git/platy-workers/home", home);
  Write("../workers/project", root());
  const std::string folder = home + "/1";
  Must(MakeDirs(folder));
  Fd first = Must(LockFile(folder + "/lock", absl::ZeroDuration()));
  const Running run = StartStubborn();
  for (const int signal : {SIGSTOP, SIGKILL}) {
    for (const pid_t pid : Processes(kBinary)) kill(pid, signal);
  }
  run.Wait();
  first.Close();
  Ask({"run"});
  ExpectTheDraftLanded();
}

TEST_F(FaultsTest, ATimeoutEndsTheTreeAndTheRetryGoesOn) {
  AddItems(1);
  Configure(kStubbornAgent, {{"stall_timeout", "1s"}});
  EXPECT_THAT(Platy({"run"}).err, HasSubstr("the agent stalled: no output for 1s"));
  ExpectTheDraftLanded();

  AddItem("T-002");
  Configure("while :; do echo busy; sleep 0.1; done", {{"timeout", "500ms"}, {"max_attempts", 1}});
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["failed"]),
              HasSubstr("timed out after 500ms (run.timeout)"));
}

TEST_F(FaultsTest, CancelKeepsEditsAndCommitsDespiteHooksAndSigning) {
  AddItems(1);
  Configure(
      "git checkout -q --detach; touch committed; git add committed;"
      "git commit -q --no-verify --no-gpg-sign -m Detached; echo edit >> README.md; touch "
      "untracked;" +
      PauseAt("agent"));
  Sh("mkdir $SCRATCH/hooks; for hook in pre-commit reference-transaction; do"
     " printf '#!/bin/sh\\n[ -n \"$PLATY_ITEM_ID\" ]' > $SCRATCH/hooks/$hook; done; chmod +x "
     "$SCRATCH/hooks/*;"
     "git config --global core.hooksPath $SCRATCH/hooks; git config --global commit.gpgsign true;"
     "git config --global gpg.program /nonexistent");
  const Running run = Start({"run"});
  AwaitPause("agent");
  Ask({"cancel", "T-001"});
  EXPECT_THAT(run.Wait().out, HasSubstr("was cancelled; its work is saved"));
  const std::string ref = Ask({"why", "T-001"})["tasks"][0]["saved_ref"];
  EXPECT_EQ(Sh("git diff --name-only main " + ref), "README.md\ncommitted\nuntracked");
  EXPECT_THAT(Sh("git log --format=%s " + ref), HasSubstr("Detached"));

  Ask({"retry", "T-001", "--fresh"});
  EXPECT_EQ(Ask({"diff", "T-001"})["patch"], "");
  EXPECT_EQ(Sh("git cat-file -t " + ref), "commit");
}

TEST_F(FaultsTest, CancelDuringVerificationLandsNothing) {
  AddItems(1);
  Configure(kWriteOwnFile, {{"verify", PauseAt("verify")}});
  const Running run = Start({"run"});
  AwaitPause("verify");
  Ask({"cancel", "T-001"});
  EXPECT_EQ(run.Wait().exit_status, 1);
  EXPECT_THAT(Closed(), IsEmpty());
  EXPECT_THAT(Processes(), SizeIs(1));
}

TEST_F(FaultsTest, AnAgentRidesOutAKilledCoordinator) {
  AddItems(1);
  Configure(PauseAt("agent") + ";" + kWriteOwnFile);
  const Running run = Start({"run"});
  AwaitPause("agent");
  Signal("coordinator", SIGKILL);
  Resume("agent");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_THAT(Ask({"why", "T-001"})["attempts"], SizeIs(1));
}

TEST_F(FaultsTest, ANewerBinaryTakesOverWithoutDisturbingTheRun) {
  AddItems(1);
  Configure(PauseAt("agent") + ";" + kWriteOwnFile);
  const Running run = Start({"run"});
  AwaitPause("agent");
  const auto coordinator = [&] { return LockHolder(root() + "/.platy/coordinator.lock"); };
  const std::optional<pid_t> old = coordinator();
  EXPECT_THAT(Sh("cp '" + kBinary + "' $SCRATCH/newer; $SCRATCH/newer status"),
              HasSubstr("1 running"));
  EXPECT_NE(coordinator(), old);
  Resume("agent");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_THAT(Ask({"why", "T-001"})["attempts"], SizeIs(1));
}

TEST_F(FaultsTest, APausedAttemptLosesItsLeaseAndItsWorkIsKeptAside) {
  AddItems(1);
  Configure("echo $PLATY_ATTEMPT > result; " + PauseAt("$PLATY_ATTEMPT"), {{"lease", "2s"}});
  const Running worker = Start({"worker", "--slots", "2", "--dir", scratch() + "/worker"});
  const Running run = Start({"run", "--workers", "0"});
  AwaitPause("1");
  // The branch's own verification has one too, for a moment.
  std::vector<pid_t> supervisors;
  WaitUntil("only the attempt runs",
            [&] { return (supervisors = Processes("worker-agent")).size() == 1; });
  const pid_t paused = supervisors[0];
  kill(paused, SIGSTOP);
  AwaitPause("2");
  Resume("1");
  kill(paused, SIGCONT);
  WaitUntil("it has handed in",
            [&] { return absl::StrContains(Platy({"events"}).out, "late_work_kept"); });
  Resume("2");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_EQ(Read("result"), "2\n");
  EXPECT_EQ(Sh("for c in $(git for-each-ref --format='%(objectname)' refs/platy/work); do git show "
               "$c:result; done | sort"),
            "1\n2");
  Platy({"stop"});
  EXPECT_EQ(worker.Wait().exit_status, 0);
}

TEST_F(FaultsTest, TwentyFloodsLoseNoLeaseStayBoundedAndCanBeCancelled) {
  constexpr int kAgents = 20;
  constexpr int64_t kMostKilobytes = 200 << 10;
  AddItems(kAgents);
  Configure("yes 'a line of no great interest'", {{"workers", kAgents}, {"lease", "10s"}});
  const Running run = Start({"run"});
  WaitUntil("every log has been cut", [&] {
    const std::vector<std::string> logs = ListDir(root() + "/.platy/logs");
    return std::count_if(logs.begin(), logs.end(), [](const std::string& name) {
             return absl::EndsWith(name, ".old");
           }) == kAgents;
  });
  EXPECT_EQ(Ask({"cancel", "T-001"})["summary"], "T-001 is cancelled; any work is saved.");
  for (const pid_t pid : Processes(kBinary)) {
    const std::string status = ReadFile(absl::StrCat("/proc/", pid, "/status")).value_or("");
    if (const size_t peak = status.find("VmHWM:"); peak != std::string::npos) {
      EXPECT_LT(std::stoll(status.substr(peak + 6)), kMostKilobytes);
    }
  }
  kill(run.pid(), SIGINT);
  EXPECT_THAT(run.Wait().err, Not(HasSubstr("lease expired")));
  EXPECT_EQ(Sh("find .platy -type f -size +5M"), "");
  EXPECT_LE(ListDir(root() + "/.platy/logs").size(), 2 * kAgents + 1);
}

TEST_F(FaultsTest, WorkThatCannotBeCommittedIsMovedAsideNotReset) {
  AddItems(1);
  Configure("echo precious > draft; git init -q nested", {{"max_attempts", 2}});
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["failed"]), HasSubstr("its files are in"));
  EXPECT_EQ(Sh("cat $(cat .git/platy-workers/home)/1/kept/*/draft"), "precious\nprecious");
}

}  // namespace
}  // namespace platy
