// Landing by pushing.
#include "absl/strings/match.h"
#include "tests/support/test_fleet.h"

namespace platy {
namespace {

class RemoteTest : public testing::Test, protected TestFleet {
 protected:
  void Prepare(int items, const std::string& verify = "true") {
    AddItems(items);
    Configure(kWriteOwnFile, {{"remote", "origin"}, {"verify", verify}});
    AddOrigin();
  }
  std::string OnOrigin(const std::string& command) {
    return Sh("git -C $SCRATCH/origin " + command);
  }
};

TEST_F(RemoteTest, WhatOthersPushIsFetchedAndTheCandidateIsBuiltAgain) {
  Prepare(1, "[ -n \"$PLATY_ITEM_ID\" ] || exit 0; " + PauseAt("verifier") +
                 "; git rev-parse HEAD >> $SCRATCH/verified");
  const Running run = Start({"run"});
  AwaitPause("verifier");
  CloneOn("colleague");
  Sh("cd $SCRATCH/colleague; touch theirs; git add -A; git commit -qm Theirs; git push -q");
  Resume("verifier");
  EXPECT_THAT(run.Wait().err, HasSubstr("the branch moved"));
  EXPECT_THAT(ClosedOnOrigin(), ElementsAre("T-001"));
  EXPECT_THAT(Note("verified"), testing::EndsWith(OnOrigin("rev-parse main") + "\n"));
  EXPECT_EQ(Sh("git rev-parse main; ls theirs; git status --porcelain"),
            OnOrigin("rev-parse main") + "\ntheirs");
}

TEST_F(RemoteTest, ARefusedPushKeepsTheWorkAndSaysWhy) {
  Prepare(1);
  Must(WriteFile(scratch() + "/origin/hooks/pre-receive",
                 "#!/bin/sh\necho main is protected >&2; exit 1", 0755));
  const Json report = Ask({"run"}, 1);
  EXPECT_THAT(FirstReason(report["blocked"]),
              AllOf(HasSubstr("origin refused the push"), HasSubstr("main is protected")));
  EXPECT_THAT(Closed(), IsEmpty());
  EXPECT_THAT(Platy({"diff", "T-001"}).out, HasSubstr("+T-001"));

  Sh("rm $SCRATCH/origin/hooks/pre-receive");
  EXPECT_THAT(Ask({"run"})["landed"], ElementsAre("T-001"));
  EXPECT_THAT(Ask({"why", "T-001"})["attempts"], SizeIs(1));
}

TEST_F(RemoteTest, ARunWaitsForARemoteThatHasGoneAway) {
  Prepare(1, PauseAt("verifier"));
  const Running run = Start({"run"});
  AwaitPause("verifier");
  Sh("mv $SCRATCH/origin $SCRATCH/away");
  Resume("verifier");
  AwaitSaying(run, "the remote origin cannot be read");
  EXPECT_THAT(Platy({"run"}).err, HasSubstr("the remote origin cannot be read"));
  Sh("mv $SCRATCH/away $SCRATCH/origin");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_THAT(ClosedOnOrigin(), ElementsAre("T-001"));
}

TEST_F(RemoteTest, TheUsersOwnCommitsAreNeitherPublishedNorMoved) {
  Prepare(2);
  const std::string own =
      Sh("touch private; git add -A; git commit -qm Private; git rev-parse HEAD");
  EXPECT_THAT(Ask({"run"})["warnings"], Contains(HasSubstr("has commits that are not on origin")));
  EXPECT_THAT(ClosedOnOrigin(), ElementsAre("T-001", "T-002"));
  EXPECT_THAT(OnOrigin("ls-tree --name-only main"), Not(HasSubstr("private")));
  EXPECT_EQ(Sh("git rev-parse main"), own);
  EXPECT_EQ(Ask({"status"})["closed_count"], 2);
}

TEST_F(RemoteTest, ItemsThatAnotherCloneHasLandedAreNotWorkedAgain) {
  Prepare(2);
  CloneOn("colleague");
  EXPECT_THAT(AskOn("colleague", {"run", "T-001"})["landed"], ElementsAre("T-001"));
  EXPECT_THAT(Ask({"run"})["landed"], ElementsAre("T-002"));
  EXPECT_THAT(Closed(), ElementsAre("T-001", "T-002"));

  Sh("git remote remove origin");
  EXPECT_THAT(Platy({"run"}).err, HasSubstr("git remote add origin URL"));
}

TEST_F(RemoteTest, LandedWorkThatWasNeverPushedHasToBePushedFirst) {
  Prepare(2);
  Sh("git commit -q --allow-empty -m 'By hand' -m 'Platypus-Closes: T-001'");
  EXPECT_THAT(Platy({"run"}).err, HasSubstr("main has landed work that is not on origin"));
  Sh("git push -q origin main");
  EXPECT_THAT(Ask({"run"})["landed"], ElementsAre("T-002"));
}

}  // namespace
}  // namespace platy
