// What agents do to files, and what users' checkouts hold, beyond plain edits.
#include "tests/support/test_project.h"

namespace platy {
namespace {

class FileFaultsTest : public testing::Test, protected TestProject {
 protected:
  void Land(const std::string& agent, const Json& run = Json::object()) {
    AddItems(1);
    Configure(agent, run);
    EXPECT_EQ(Ask({"run"})["landed"], Json({"T-001"}));
  }
  std::string Changes() { return Sh("git diff --name-status --no-renames main^ main"); }
};

TEST_F(FileFaultsTest, AnAgentGetsToRepairTheSetUpThatItsWorkHasBroken) {
  Write("deps.sh", "true\n");
  Land(
      "if [ $PLATY_ATTEMPT = 1 ]; then echo if; else grep -q 'The set-up fails'; echo :; fi > "
      "deps.sh",
      {{"setup", "sh deps.sh"}, {"verify", "true"}});
  EXPECT_EQ(Read("deps.sh"), ":\n");
}

TEST_F(FileFaultsTest, ARepositoryInsideTheWorktreeIsKeptAndItsFolderCanBeUsedAgain) {
  Land(R"(if [ $PLATY_ATTEMPT = 1 ]; then
      touch other; git init -q lib; cd lib; echo precious > a; git add a; git commit -qm A
    else echo plain > lib/a; fi)");
  EXPECT_EQ(Changes(), "A\tlib/a\nA\tother");
  EXPECT_EQ(Sh("git -C $(cat .git/platy-workers/home)/1/kept/T-001* show HEAD:a"), "precious");
}

TEST_F(FileFaultsTest, IgnoredFilesAreTrackedAsTheAgentLeftThem) {
  Sh("echo 1 > local.cfg; echo 2 > a; echo 3 > old.log; git add -A; printf 'dist/\\n*.log\\n' > "
     ".gitignore");
  Land("git rm -q --cached local.cfg; echo local.cfg >> .gitignore; mkdir dist; git mv a dist/a");
  EXPECT_EQ(Changes(), "M\t.gitignore\nD\ta\nA\tdist/a\nD\tlocal.cfg");
}

TEST_F(FileFaultsTest, ACopiedFileReachesNoCommitUnderAnotherName) {
  Write("config/app.yml", "debug: true\n");
  Write("config/local.yml", "debug: true\n");
  Write("config/secret", "hunter2 is the word\n");
  Write(".gitignore", "/config/secret\n/config/local.yml\n");
  Land("git mv config settings; git add -A; git commit -qm Move",
       {{"copy", {"config/secret", "config/local.yml"}}});
  EXPECT_THAT(Changes(), AllOf(HasSubstr("A\tsettings/app.yml"), Not(HasSubstr("secret"))));
  EXPECT_THAT(Sh("git log --all -m -p"), Not(HasSubstr("hunter2")));
}

TEST_F(FileFaultsTest, ALinkBecomesAFolder) {
  Sh("mkdir real; echo 1 > real/a; ln -s real link");
  Land("rm link; cp -r real link");
  EXPECT_EQ(Sh("git status --porcelain; test ! -L link; cat link/a"), "1");
}

TEST_F(FileFaultsTest, NothingIsRemovedThroughALinkOfTheUsers) {
  Write("dir/a", "1\n");
  AddItems(1);
  Configure("rm dir/a");
  Sh("mv dir $SCRATCH/out; ln -s $SCRATCH/out dir");
  Ask({"run"});
  EXPECT_EQ(Note("out/a"), "1\n");
}

TEST_F(FileFaultsTest, TheUsersSettingsNeitherBlockACrlfFileNorDropAnExecutableBit) {
  Sh(R"(printf 'a\r\n' > w.txt; git add w.txt; git commit -qm W
    git config --global core.autocrlf input; git config --global core.fileMode false)");
  Land(R"(printf 'b\r\n' >> w.txt; echo : > t.sh; chmod +x t.sh)", {{"verify", "./t.sh"}});
  EXPECT_EQ(Read("w.txt"), "a\r\nb\r\n");
}

TEST_F(FileFaultsTest, ACloneThatHangsEndsWithTheTimeout) {
  AddItems(1);
  Configure(kWriteOwnFile, {{"timeout", "100ms"}, {"max_attempts", 1}});
  Sh(R"(git config -f .gitmodules submodule.lib.path lib; git config -f .gitmodules submodule.lib.url hang::lib
    git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; mkdir lib
    git add .gitmodules; git commit -qm Lib; git config --global protocol.hang.allow always)");
  Must(WriteFile(scratch() + "/bin/git-remote-hang", "#!/bin/sh\n" + PauseAt("clone"), 0755));
  env()["PATH"] += ":" + scratch() + "/bin";
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["failed"]), HasSubstr("outlasted run.timeout"));
  EXPECT_THAT(Processes("hang::lib"), IsEmpty());
}

}  // namespace
}  // namespace platy
