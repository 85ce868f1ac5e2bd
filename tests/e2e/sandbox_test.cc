// What a job can and cannot do under default settings.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <thread>

#include "tests/support/sandboxed_project.h"

namespace platy {
namespace {

class SandboxTest : public SandboxedProject {
 protected:
  std::string ReasonWith(const std::string& agent) {
    Configure(agent, {{"max_attempts", 1}});
    return FirstReason(Ask({"run"}, 1)["failed"]);
  }
};

TEST_P(SandboxTest, NoJobWritesOutsideOrReadsTheCheckoutOrACredential) {
  Sh("cd; mkdir -p .ssh .aws .config/gh .claude; for file in .ssh/id .aws/config "
     ".config/gh/hosts.yml "
     ".netrc .git-credentials .claude/.credentials.json; do echo private > $file; done; echo open "
     "> notes");
  env()["GH_TOKEN"] = "private";
  const std::string probe = R"sh(
    for file in ~/new ~/notes "$PROJECT/README.md" "$PROJECT/.platy/new" ../new; do
      if (echo changed > "$file") 2>/dev/null; then exit 1; fi
    done
    if git config --global user.name Agent; then exit 2; fi
    test -z "$GH_TOKEN$(cd; cat .ssh/id .aws/config .config/gh/* .netrc .git-credentials .claude/.c* \
      "$PROJECT/README.md" "$PROJECT/.git/config" 2>/dev/null || true)"
    grep open ~/notes
    mkdir -p ~/.cache/tool
    echo x > "$(mktemp)"
    echo "$PLATY_ITEM_ID" >> ~/cache/uses)sh";
  Configure(
      probe + "; touch made; git add made; git commit -qm Made",
      {{"sandbox_writable", "~/cache"}, {"setup", probe}, {"verify", probe}, {"max_attempts", 1}});
  ExpectLanded();
  EXPECT_EQ(Sh("grep -c T-001 ~/cache/uses"), "4");
}

TEST_P(SandboxTest, AReasonNamesWhatCannotBeWritten) {
  EXPECT_THAT(ReasonWith("mkdir ~/.tool"),
              AllOf(HasSubstr("keeps " + env()["HOME"] + "/.tool from"),
                    HasSubstr("run.sandbox_writable")));
}

TEST_P(SandboxTest, AReasonNamesWhatIsHiddenAndThatCanBeGivenBack) {
  Sh("mkdir ~/.aws; echo region > ~/.aws/config");
  const std::string agent = "cat ~/.aws/config > copy";
  EXPECT_THAT(ReasonWith(agent), AllOf(HasSubstr("hides " + env()["HOME"] + "/.aws/config"),
                                       HasSubstr("run.sandbox_readable")));
  Configure(agent, {{"sandbox_readable", "~/.aws"}});
  Ask({"retry", "T-001"});
  ExpectLanded();
}

TEST_P(SandboxTest, AnAgentThatIsInstalledInTheCheckoutRuns) {
  Write(".gitignore", "node_modules\n");
  Write("node_modules/agent/library.sh", "touch made");
  Must(WriteFile(root() + "/node_modules/agent/main.sh",
                 "#!/bin/sh\n. \"$(dirname \"$(readlink -f \"$0\")\")/library.sh\"", 0755));
  Sh("mkdir node_modules/.bin; ln -s ../agent/main.sh node_modules/.bin/agent");
  env()["PATH"] += ":" + root() + "/node_modules/.bin";
  Configure("", {{"agents", {{"scripted", {{"command", Json::array({"agent"})}}}}}});
  ExpectLanded();
}

TEST_P(SandboxTest, ACommandThatRunsACodingCliKeepsItsSignIn) {
  Sh("mkdir ~/.codex ~/.claude; echo mine | tee ~/.codex/auth.json > ~/.claude/.credentials.json");
  Configure(": codex exec; cat ~/.codex/auth.json ~/.claude/.credentials.json > seen || true");
  ExpectLanded();
  EXPECT_EQ(Read("seen"), "mine\n");
}

TEST_P(SandboxTest, JobsCanCommitThoughTheUsersSigningKeyIsHidden) {
  const std::string commit = "git commit -q --allow-empty -m Mine";
  Configure(kWriteOwnFile + "; " + commit, {{"verify", commit}, {"max_attempts", 1}});
  Sh("git config --global commit.gpgsign true; git config --global gpg.program false;"
     "git config commit.gpgsign false");
  ExpectLanded();
}

TEST_P(SandboxTest, WhatARepositoryInsideTheWorktreeMakesGitRunIsConfinedToo) {
  Configure(std::string(kWriteOwnFile) +
                R"(; cd inner; echo b > file; echo '* filter=x' > .git/info/attributes
          git config filter.x.clean "touch $SCRATCH/ran $HOME/escaped; cat")",
            {{"setup", R"(git init -q inner; cd inner; echo a > file; git add file
          git -c user.name=a -c user.email=a@example.com commit -qm A)"}});
  ExpectLanded();
  EXPECT_TRUE(Exists(scratch() + "/ran"));
  EXPECT_FALSE(Exists(env()["HOME"] + "/escaped"));
}

TEST_P(SandboxTest, SearchPathsLeadIntoTheWorktreeAndNotTheCheckout) {
  env()["PYTHONPATH"] = root() + "/src:/opt/other";
  env()["VIRTUAL_ENV"] = root() + "/.venv";
  Configure(kWriteOwnFile,
            {{"verify", R"(test "$PYTHONPATH$VIRTUAL_ENV" = "$PWD/src:/opt/other")"}});
  ExpectLanded();
}

TEST_P(SandboxTest, ARunRefusesWhereNothingCanConfineIt) {
  BreakBubblewrap();
  Configure(R"(touch "$SCRATCH/ran")");
  // The filter holds for this thread and what it starts.
  std::thread([&] {
    sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_landlock_create_ruleset, 0, 1),
                            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog program = {std::size(filter), filter};
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    const Output run = Platy({"run"});
    EXPECT_EQ(run.exit_status, 2);
    EXPECT_THAT(run.err,
                HasSubstr("(no user namespaces), and the kernel offers no Landlock. Install"));
  }).join();
  EXPECT_FALSE(Exists(scratch() + "/ran"));
}

INSTANTIATE_TEST_SUITE_P(, SandboxTest, testing::Bool(), SandboxedProject::NameOf);

}  // namespace

}  // namespace platy
