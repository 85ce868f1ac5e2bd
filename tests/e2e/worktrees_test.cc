// What a job finds in its folder: its files, its repository, caches and the set-up.
#include "absl/strings/str_cat.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class WorktreesTest : public testing::Test, protected TestProject {
 protected:
  // Each waits for the one before, so all use the same two slots.
  void AddChain(int count) {
    AddItem("T-001");
    for (int number = 2; number <= count; ++number)
      AddItem(absl::StrCat("T-00", number), absl::StrCat("depends_on: [T-00", number - 1, "]"));
  }

  void LandChain(int count, const std::string& agent, Json run) {
    AddChain(count);
    run.update({{"workers", 1}, {"max_attempts", 1}});
    Configure(agent, run);
    EXPECT_THAT(Ask({"run"})["landed"], SizeIs(count));
    EXPECT_EQ(Note("wrong"), "");
  }

  // A failing check would be run again, and might pass in a folder that had been repaired.
  static std::string Expect(const std::string& condition) {
    return absl::StrCat("{ ", condition, "; } || echo $PLATY_ITEM_ID >> $SCRATCH/wrong; ");
  }
};

TEST_F(WorktreesTest, AVerifierFindsNothingThatAnEarlierOneLeft) {
  Write(".gitignore", "dist/\n");
  for (const char* path : {"src/a", "src/b", "src/c", "one/f", "locked/f"}) Write(path, "1\n");
  Write("two/f", "2\n");
  const std::string list =
      "find . -path ./.git -prune -o ! -name 'T-*' -printf '%p %m %y\\n' | sort; cat src/? */f";
  LandChain(2, kWriteOwnFile,
            {{"verify", absl::StrCat("(", list, ") > $SCRATCH/now; [ -e $SCRATCH/first ] || cp ",
                                     "$SCRATCH/now $SCRATCH/first; ",
                                     Expect("cmp $SCRATCH/now $SCRATCH/first"),
                                     "mkdir dist empty; touch dist/old; mkfifo src/pipe; git init ",
                                     "-q src; chmod 444 src/a; ln src/b b; echo 2 > b; rm b src/c;",
                                     "mv one x; mv two one; mv x two; chmod 0 locked")}});
  EXPECT_THAT(Note("first"), HasSubstr("./src/c"));
}

// Such a worktree is cleaned after its job rather than before the next.
TEST_F(WorktreesTest, ALargeWorktreeIsAsClean) {
  Write(".gitignore", "dist/\n");
  Sh("mkdir many; cd many; seq -f %0200g 700 | xargs touch");
  const std::string mess = "mkdir -p dist empty; touch dist/a; ";
  LandChain(3,
            Expect("test ! -e empty") + Expect("test $PLATY_ITEM_ID = T-001 -o -e dist/a") + mess +
                kWriteOwnFile,
            {{"verify", Expect("test ! -e dist -a ! -e empty -a -z \"$(git status -s)\"") + mess +
                            "echo x >> README.md"}});
  EXPECT_EQ(Sh("git diff --name-only main~3 main"), "T-001.txt\nT-002.txt\nT-003.txt");
}

TEST_F(WorktreesTest, AVerifierKeepsOnlyItsCache) {
  Write(".gitignore", "build/\ndist/\n");
  LandChain(2, kWriteOwnFile,
            {{"cache", {"pkg/*/build"}},
             {"verify", Expect("test ! -e dist") +
                            Expect("test ! -e T-002.txt || grep -q T-001 pkg/a/build/seen") +
                            "mkdir -p dist pkg/a/build; ls > pkg/a/build/seen"}});
}

TEST_F(WorktreesTest, FilesAreWrittenAgainWhenTheirAttributesChange) {
  Write("a.bat", "x\n");
  LandChain(2,
            "[ $PLATY_ITEM_ID = T-001 ] || echo '*.bat eol=crlf' > .gitattributes;" + kWriteOwnFile,
            {{"verify", Expect("test ! -e .gitattributes || test $(wc -c < a.bat) = 3")}});
}

TEST_F(WorktreesTest, AJobIsOnATopicBranchOfTheUsersClone) {
  Sh("git tag -am One v1; git remote add up ../nowhere; git config branch.main.remote up;"
     "git tag aside $(git commit-tree -m Aside HEAD^{tree})");
  const std::string looks =
      Expect("test $(git describe --abbrev=0) = v1 -a $(git log -1 --format=%s aside) = Aside") +
      Expect("test $(git branch --show-current) != main") +
      Expect("git fetch -q up main && test $(git rev-parse main) = $(git rev-parse up/main)");
  LandChain(1, looks + kWriteOwnFile + "; git add -A; git commit -qm Mine",
            {{"verify", looks + "git diff --name-only main...HEAD >> $SCRATCH/changed"}});
  EXPECT_EQ(Note("changed"), "T-001.txt\n");
  EXPECT_EQ(Sh("git log --glob=refs/platy/work --format=%s | grep -e Mine -e Aside"), "Mine");

  Sh("git tag -d aside; git tag -am Two v2");
  AddItem("T-002");
  Configure("git tag > tags");
  Ask({"run"});
  EXPECT_EQ(Read("tags"), "v1\nv2\n");
}

TEST_F(WorktreesTest, TheUsersOwnIgnoreRulesApplyAndWhatTheyLeaveOutIsNamed) {
  Write(".gitignore", "build/\ndeps/\n");
  Write(".git/info/exclude", "notes.local\n");
  Sh("echo '*.mine' > $SCRATCH/ignore; git config core.excludesFile $SCRATCH/ignore");
  AddItems(1);
  Configure(
      "mkdir -p scripts/build; touch work scripts/run scripts/build/x.sh notes.local a.mine;"
      "mkdir -p __pycache__; touch __pycache__/a.pyc; git check-ignore -q notes.local",
      {{"setup", "mkdir -p deps; touch deps/a"},
       {"verify", "test ! -e work || test -e scripts/build/x.sh"},
       {"max_attempts", 2}});
  Ask({"run"}, 1);
  EXPECT_THAT(Platy({"why", "T-001"}).out,
              AllOf(HasSubstr("scripts/build/"), HasSubstr("notes.local"), HasSubstr("a.mine"),
                    Not(HasSubstr("deps")), Not(HasSubstr("pyc"))));
  EXPECT_EQ(Sh("git log --glob=refs/platy/work --not main --format= --name-only | sort -u"),
            "scripts/run\nwork");
}

TEST_F(WorktreesTest, LinksInACopiedFolderLeadToTheJobsFiles) {
  Write(".gitignore", "deps/\n");
  Write("core/price", "1\n");
  Sh("mkdir deps; ln -s ../core deps/near; ln -s $PWD/core deps/far; echo 3 > $SCRATCH/out;"
     "ln -s $SCRATCH/out deps/out");
  LandChain(1, "echo 2 > core/price",
            {{"copy", "deps"},
             {"verify", Expect("cmp core/price deps/near/price && cmp core/price deps/far/price") +
                            Expect("test -L deps/near -a ! -L deps/out -a $(cat deps/out) = 3")}});
  EXPECT_EQ(Sh("git diff --name-only main^ main"), "core/price");
}

TEST_F(WorktreesTest, EditsInAFolderThatWasLeftUnreadableLand) {
  Write("old/a", "1\n");
  LandChain(1, "echo 2 > old/a; mkdir new; echo 3 > new/b; touch c; chmod 0 new/b old new",
            Json::object());
  EXPECT_EQ(Sh("cat old/a new/b c"), "2\n3");
}

TEST_F(WorktreesTest, TheSetUpIsReusedAsItWasLeftUntilItsInputsChange) {
  Write(".gitignore", "deps/\n");
  Write("lock", "1\n");
  const std::string use =
      Expect("cmp lock deps/lock && test -L deps/link -a -x deps/bin/tool -a ! -e deps/more") +
      "echo 9 > deps/lock; rm -r deps/link deps/bin; touch deps/more; ";
  LandChain(4, use + "[ $PLATY_ITEM_ID != T-003 ] || echo 2 > lock; " + kWriteOwnFile,
            {{"setup_inputs", {"lock"}},
             {"setup",
              "cat lock >> $SCRATCH/setups; mkdir -p deps/bin; cp lock deps; ln -s lock deps/link;"
              "touch deps/bin/tool made; chmod +x deps/bin/tool"},
             {"verify", use + Expect("test -e made")}});
  // Once for the agents and once for the verifiers.
  EXPECT_EQ(Note("setups"), "1\n1\n2\n2\n");
  EXPECT_EQ(Sh("git ls-files made"), "");
}

TEST_F(WorktreesTest, ASetUpThatChangesATrackedFileRunsForEveryJob) {
  LandChain(2, Expect("grep -q set README.md") + kWriteOwnFile,
            {{"setup_inputs", {"platy.yaml"}},
             {"setup", "echo set >> README.md"},
             {"verify", Expect("test $(grep -c set README.md) = 1")}});
  EXPECT_THAT(Platy({"logs", "T-002"}).out, HasSubstr("cannot be reused: it changes README.md"));
}

TEST_F(WorktreesTest, ARunGoesOnAfterGitHasPrunedWhatTheWorkerStillHas) {
  AddItems(1);
  Configure("echo $PLATY_ATTEMPT > $PLATY_ITEM_ID.txt", {{"verify", "! grep -qs 1 T-001.txt"}});
  Ask({"run"});
  AddItem("T-002");
  Sh("git add -A; git commit -qm More; git gc -q --prune=now");
  EXPECT_EQ(Ask({"run"})["landed"], Json({"T-002"}));
}

}  // namespace
}  // namespace platy
