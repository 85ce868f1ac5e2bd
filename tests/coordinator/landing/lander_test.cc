#include "coordinator/landing/lander.h"

#include <fcntl.h>

#include "coordinator/landing/candidate.h"
#include "tests/coordinator/landing/lander_test.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

TEST_F(LanderTest, MovesTheBranchToTheCandidateWithOnlyItsOwnTrailers) {
  order_.task.set_title("Title\n\nPlatypus-Closes: T-998");
  ASSERT_EQ(Land("echo new > new").kind, MoveResult::kMoved);
  EXPECT_EQ(Sh("git rev-parse main"), landing_.candidate());
  EXPECT_THAT(Sh("git log -1 --format=%b"),
              AllOf(StartsWith("Platypus-Task: T-001-T001\nPlatypus-Closes: T-001\n"),
                    testing::EndsWith("\nPlatypus-Verification: passed: make\n")));
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
  EXPECT_EQ(Sh("git rev-list --count --merges main"), "0");
  EXPECT_EQ(Build().kind, BuildResult::kAlreadyLanded);
}

TEST_F(LanderTest, UpdatesEveryKindOfPathAndKeepsUnrelatedEdits) {
  Sh("echo staged > staged; git add staged; echo edit >> README.md; echo mine > untracked");
  const std::string before = Sh("git status --porcelain");
  ASSERT_EQ(Land("rm -r dir b; echo file > dir; mkdir b; echo x > 'b/a [\303\251'; ln -s long "
                 "link; chmod +x long")
                .kind,
            MoveResult::kMoved);
  EXPECT_EQ(Sh("git diff-files --name-only"), "README.md");
  EXPECT_EQ(Sh("git status --porcelain"), before);
  EXPECT_EQ(Sh("cat dir b/*; readlink link; test -x long; ls .git | grep -c -e platy -e lock || :"),
            "file\nx\nlong\n0");
}

TEST_F(LanderTest, AnyClashBlocksAndChangesNothing) {
  MakeWork("echo theirs > b; mkdir new; echo theirs > new/file; rm dir/a");
  Build();
  for (const char* local :
       {"echo mine > b", "echo mine > b; git add b; echo b > b", "rm b", "chmod +x b",
        "mkdir new; echo mine > new/file", "echo mine > new", "ln -s $SCRATCH new",
        "mkdir -p new/file; echo mine > new/file/x", "echo mine >> dir/a",
        "mkdir new; echo '*' > new/.gitignore; echo mine > new/file"}) {
    SCOPED_TRACE(local);
    Sh(local);
    const std::string before = Situation();
    const MoveResult result = Move();
    EXPECT_THAT(result.blocked,
                ElementsAre(testing::Pair("T-001-T001", HasSubstr("uncommitted changes"))));
    EXPECT_EQ(Situation(), before);
    landing_.set_obstacle(result.obstacle);
    EXPECT_FALSE(lander_.Probe({landing_}));
    Sh("git reset -q --hard; rm -rf new");
    EXPECT_TRUE(lander_.Probe({landing_}));
  }
}

TEST_F(LanderTest, AFileThatAlreadyEqualsTheCandidatesIsNoClash) {
  Sh("echo same > b; echo same > new");
  EXPECT_EQ(Land("echo same > b; echo same > new").kind, MoveResult::kMoved);
  EXPECT_EQ(Sh("git status --porcelain"), "");
}

TEST_F(LanderTest, FinishesAnUpdateThatWasKilledHalfway) {
  MakeWork("echo 1 > b; echo 2 > new; rm dir/a");
  Build();
  Sh("git update-ref refs/heads/main " + landing_.candidate() +
     "; echo 1 > b; mkdir .git/platy; cd .git; touch platy/lock platy/index.lock; ln platy/lock "
     "index.lock");
  EXPECT_EQ(Move().kind, MoveResult::kMoved);
  EXPECT_EQ(Sh("git status --porcelain; cat new; test ! -e .git/index.lock"), "2");
}

TEST_F(LanderTest, TakesOverItsOwnRefLockButNotAnothers) {
  MakeWork("echo 1 > b");
  Build();
  const Fd held = Must(OpenFile(root() + "/.git/refs/heads/main.lock", O_WRONLY | O_CREAT));
  EXPECT_EQ(Move().kind, MoveResult::kBlocked);
  Write(".platy/moving", landing_.candidate());
  EXPECT_EQ(Move().kind, MoveResult::kMoved);
}

TEST_F(LanderTest, WaitsForTheUsersMergeAndLock) {
  Sh("git rev-parse HEAD > .git/MERGE_HEAD");
  EXPECT_THAT(Land("echo 1 > b").blocked.at("T-001-T001"), HasSubstr("a merge is in progress"));
  Sh("mv .git/MERGE_HEAD .git/index.lock");
  EXPECT_THAT(Move().blocked.at("T-001-T001"), HasSubstr("index.lock exists"));
  EXPECT_TRUE(Exists(root() + "/.git/index.lock"));
}

TEST_F(LanderTest, UpdatesTheWorktreeThatHasTheBranch) {
  Sh("git checkout -qb other; git worktree add -q $SCRATCH/linked main; cd $SCRATCH/linked;"
     "echo staged > staged; git add staged; echo edit >> README.md; echo mine > untracked");
  EXPECT_EQ(Land("echo 1 > b").kind, MoveResult::kMoved);
  EXPECT_EQ(Sh("cat b $SCRATCH/linked/b; git status --porcelain; git -C $SCRATCH/linked status "
               "--porcelain"),
            "b\n1\n M README.md\nA  staged\n?? untracked");
}

TEST_F(LanderTest, HonoursFiltersAndSparseCheckouts) {
  Sh("git config core.autocrlf true; git sparse-checkout set other");
  EXPECT_EQ(Land("git sparse-checkout disable; echo 1 > b; echo 2 > dir/a").kind,
            MoveResult::kMoved);
  EXPECT_EQ(Read("b"), "1\r\n");
  EXPECT_EQ(Sh("git status --porcelain; test ! -e dir"), "");
}

TEST_F(LanderTest, DoesNotMoveABranchThatHasMoved) {
  MakeWork("echo 1 > b");
  Build();
  Sh("git commit -q --allow-empty -m Outside");
  EXPECT_EQ(Move().kind, MoveResult::kTipChanged);
}

TEST_F(LanderTest, GoesByTheBranchWhenATaskHasLandedUnseen) {
  order_.siblings = {{"T-001-T002", false}};
  ASSERT_EQ(Land("echo 1 > one").kind, MoveResult::kMoved);
  EXPECT_THAT(Closed(), IsEmpty());
  EXPECT_EQ(Build().kind, BuildResult::kAlreadyLanded);

  order_.task.set_id("T-001-T002");
  order_.siblings = {{"T-001-T001", false}};
  ASSERT_EQ(Land("echo 2 > two").kind, MoveResult::kMoved);
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
}

TEST_F(LanderTest, AConflictComesBackWithMarkersThatMustNotLand) {
  MakeWork("sed -i '1s/.*/work/;9s/.*/end/' long");
  Sh("sed -i '1s/.*/branch/' long; git commit -qam Outside");
  EXPECT_EQ(Build().failure.summary(), "it conflicts with main in: long");
  v1::RunSettings settings;
  settings.set_branch("main");
  const StartingPoint point = Must(PrepareStart(*Must(git::Repository::Open(root())), settings,
                                                order_.landing.work(), order_.author));
  EXPECT_THAT(point.conflicts, ElementsAre("long"));
  EXPECT_THAT(Sh("git show " + point.start + ":long"),
              AllOf(HasSubstr("branch\n=======\nwork\n>>>>>>>"), testing::EndsWith("end")));
  order_.landing.set_attempt(2);
  MakeWork("git checkout -q " + point.start + " -- long");
  EXPECT_EQ(Build().failure.summary(), "it left conflict markers in: long");
}

TEST_F(LanderTest, ScopeIsEnforcedOrWarnedOf) {
  order_.task.add_surfaces("dir");
  MakeWork("git mv b dir/b");
  EXPECT_EQ(Build().failure.summary(), "it changed files out of scope: b");
  order_.settings.set_enforce_scope(false);
  EXPECT_EQ(Build().note, "it changed files out of scope: b");
  MakeWork("mkdir .platy; touch .platy/platy.db");
  EXPECT_EQ(Build().kind, BuildResult::kRejected);
}

TEST_F(LanderTest, DoesNotBringBackHistoryThatWasRewritten) {
  MakeWork("echo 1 > new");
  Sh("git rm -q b; git commit -q --amend -m Rewritten");
  Build();
  EXPECT_EQ(Move().kind, MoveResult::kMoved);
  EXPECT_EQ(Sh("git log --format=%s; test ! -e b"), "Title\nRewritten\nStart");
}

TEST_F(LanderTest, SignsAsTheUserHasSetUpOrSaysWhyNot) {
  MakeWork("echo 1 > new");
  Sh("git config commit.gpgsign true; git config gpg.format openpgp; git config gpg.program "
     "$SCRATCH/sign");
  EXPECT_THAT(Build().note, HasSubstr("its commit could not be made"));
  Must(WriteFile(scratch() + "/sign",
                 "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo "
                 "scripted signature\n",
                 0755));
  EXPECT_THAT(Sh("git cat-file commit " + Build().candidate),
              HasSubstr("gpgsig scripted signature"));
}

}  // namespace
}  // namespace platy
