// Secrets, and the plain text of filtered files, reach no commit.
#include <csignal>

#include "absl/strings/str_cat.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class SecretGateTest : public testing::Test, protected TestProject {
 protected:
  SecretGateTest() {
    AddItems(1);
    Write(".gitignore", ".env\n");
    Write(".env", "DB_PASSWORD=made-up-one\nDB_HOST=db.example.com\n");
    env()["SERVICE_API_KEY"] = "made-up-two";
  }

  // Every object that the repository has been sent, whether or not a ref leads to it.
  void ExpectNoObjectHolds(const std::string& text) {
    EXPECT_EQ(Sh("git cat-file --batch-all-objects --batch | grep -a -c " + text + " || :"), "0");
  }

  // The second attempt notes its brief and its files, and then does `second`.
  void LandAtSecondTry(const std::string& first, const std::string& second, Json run = {}) {
    run["copy"] = ".env";
    Configure(absl::StrCat("if [ $PLATY_ATTEMPT = 1 ]; then . ./.env; ", first,
                           "; else cat > $SCRATCH/brief; ", second, "; fi"),
              run);
    const Output output = Platy({"run"});
    EXPECT_EQ(output.exit_status, 0) << output.err;
    EXPECT_THAT(output.out + output.err + Note("brief"), Not(HasSubstr("made-up-")));
    ExpectNoObjectHolds("made-up-");
  }

  void Encrypt(const std::string& clean, const std::string& smudge) {
    Sh("git config filter.crypt.clean base64; git config filter.crypt.required true");
    Write(".gitattributes", "vault/** filter=crypt\n");
    Write("vault/old", "hush-hush one\n");
    Write("clean", clean);
    Write("smudge", smudge);
    Sh("git add -A; git config filter.crypt.clean 'sh clean';"
       "git config filter.crypt.smudge 'sh smudge'");
  }
};

TEST_F(SecretGateTest, ASecretIsTakenOutAndTheRestOfTheWorkIsSaved) {
  LandAtSecondTry(
      "echo \"a $DB_PASSWORD b $DB_HOST\" > settings; echo fine > other; touch "
      "$SERVICE_API_KEY.txt;"
      "printf '\\0%s' $SERVICE_API_KEY > binary; ln -s $DB_PASSWORD link",
      "cp settings $SCRATCH; echo clean > settings");
  EXPECT_EQ(Note("settings"), "a [secret removed: DB_PASSWORD in .env] b db.example.com\n");
  EXPECT_THAT(Note("brief"), AllOf(HasSubstr("settings holds the secret DB_PASSWORD in .env"),
                                   HasSubstr("binary holds the secret SERVICE_API_KEY"),
                                   HasSubstr("the name of [secret removed: SERVICE_API_KEY].txt")));
  EXPECT_EQ(Sh("git diff --name-only main^ main"), "other\nsettings");
}

TEST_F(SecretGateTest, AnAgentsOwnCommitsThatHoldOneAreNotKept) {
  Configure(
      "echo $SERVICE_API_KEY > a; git add a; git stash -q; git commit -q --allow-empty -m "
      "$SERVICE_API_KEY; git checkout -q main; touch b; git add b; git commit -qm Harmless");
  Ask({"run"});
  ExpectNoObjectHolds("made-up-");
  EXPECT_THAT(Sh("git log --glob=refs/platy/work --format=%s"), HasSubstr("Harmless"));
}

TEST_F(SecretGateTest, WhatTheBranchHoldsIsNoSecret) {
  Write(".env.example", "DB_PASSWORD=made-up-one\n");
  Configure(". ./.env; echo $DB_PASSWORD > compose.yml", {{"copy", ".env"}, {"max_attempts", 1}});
  Ask({"run"});
  EXPECT_EQ(Read("compose.yml"), "made-up-one\n");
}

TEST_F(SecretGateTest, TheTokenInAnInstallersSettingsIsOne) {
  Sh("echo '//registry.example.com/:_authToken=made-up-three' > ~/.npmrc");
  LandAtSecondTry("cat ~/.npmrc | tee .npmrc", "echo fund=false > .npmrc");
  EXPECT_THAT(Note("brief"), HasSubstr(".npmrc holds the secret _authToken in ~/.npmrc"));
}

TEST_F(SecretGateTest, ACopyOfAPrivateFileGoesBackAndIsNotDroppedInSilence) {
  LandAtSecondTry("cp .env .env.example; touch other", "echo DB_PASSWORD= > .env.example");
  EXPECT_THAT(Note("brief"), HasSubstr(".env.example is a copy of a private file"));
  EXPECT_EQ(Sh("git diff --name-only main^ main"), ".env.example\nother");
}

TEST_F(SecretGateTest, OrdinarySettingsMayBeCopiedAndAreNotMasked) {
  Write(".env", "PORT=3000\nNODE_ENV=development\nDB_HOST=localhost\nEMPTY_ONE=\n");
  Configure("cp .env .env.example; echo Listen on localhost in development.",
            {{"copy", ".env"}, {"max_attempts", 1}});
  Ask({"run"});
  EXPECT_EQ(Read(".env.example"), Read(".env"));
  EXPECT_THAT(Platy({"logs", "T-001"}).out, HasSubstr("Listen on localhost in development."));
}

TEST_F(SecretGateTest, APrivateKeyIsDroppedUnlessTheItemNamesItsPath) {
  const std::string key =
      R"(printf '%s\n' "-----BEGIN PRIVATE KEY-----" $(printf 'Ab1%.0s' $(seq 30)) > )";
  AddItem("T-001", "owned_surfaces: [fixture.pem, keys]");
  LandAtSecondTry("mkdir keys; " + key + "keys/id", "test ! -e keys/id; " + key + "fixture.pem");
  EXPECT_THAT(Note("brief"), HasSubstr("keys/id holds a private key"));
  EXPECT_THAT(Read("fixture.pem"), HasSubstr("Ab1Ab1"));
}

TEST_F(SecretGateTest, NeitherAPeriodicSnapshotNorARecoveredSlotHoldsOne) {
  Configure(
      "if [ -e draft ]; then cp draft $SCRATCH; echo done > draft; exit; fi;"
      "echo first $SERVICE_API_KEY > $SCRATCH/new; cp $SCRATCH/new draft; " +
          PauseAt("first") + "; echo second $SERVICE_API_KEY > draft; " + PauseAt("second"),
      {{"snapshot_interval", "100ms"}});
  const Running run = Start({"run"});
  WaitUntil("a snapshot has the draft", [&] {
    return !Sh("git log --glob=refs/platy/work -S first --oneline -- draft").empty();
  });
  Signal("worker-agent", SIGSTOP);
  Resume("first");
  AwaitPause("second");
  KillEverything();
  run.Wait();
  // The process that saves the work has never seen the secret.
  env().erase("SERVICE_API_KEY");
  Ask({"run"});
  EXPECT_EQ(Note("draft"), "second [secret removed: SERVICE_API_KEY]\n");
  ExpectNoObjectHolds("made-up-");
}

TEST_F(SecretGateTest, TheUsersFilterWorksAsOnTheirOwnCommits) {
  Encrypt("base64", "base64 -d");
  Configure("sed s/one/two/ vault/old > vault/new; git add -A; git commit -qm Mine",
            {{"verify", "grep -q one vault/old"}, {"max_attempts", 1}});
  Ask({"run"});
  EXPECT_EQ(Sh("git show main:vault/new | base64 -d"), "hush-hush two");
  ExpectNoObjectHolds("hush-hush");
}

TEST_F(SecretGateTest, AFilterThatAWorkerCannotRunRefusesOnlyChangesToItsFiles) {
  // As with git-crypt, the key is in the user's git folder.
  Write(".git/key", "");
  Encrypt("test -e .git/key && base64", "test -e .git/key && base64 -d");
  AddItem("T-002");
  Configure(kWriteOwnFile +
                "; [ $PLATY_ITEM_ID = T-001 ] || printf 'hush-%s' hush > vault/new;"
                "git add -A; git commit -qm Mine",
            {{"max_attempts", 1}});
  const Json report = Ask({"run"}, 1);
  EXPECT_EQ(report["landed"], Json({"T-001"}));
  EXPECT_THAT(FirstReason(report["failed"]), HasSubstr("vault/new needs the git filter crypt"));
  ExpectNoObjectHolds("hush-hush");
}

TEST_F(SecretGateTest, TheFirstFileOfAFilterThatCannotRunIsRefusedToo) {
  Sh("git config filter.crypt.clean false");
  Write(".git/info/attributes", "*.vault filter=crypt\n");
  LandAtSecondTry("touch other; printf 'hush-%s' hush > a.vault", "test ! -e a.vault -a -e other");
  EXPECT_THAT(Note("brief"), HasSubstr("a.vault needs the git filter crypt"));
  ExpectNoObjectHolds("hush-hush");
}

}  // namespace
}  // namespace platy
