#include "tests/support/test_project.h"

namespace platy {
namespace {

using testing::HasSubstr;
using testing::Not;

class CompletionTest : public testing::Test, public TestProject {
 protected:
  CompletionTest() {
    env()["PATH"] = DirName(kBinary) + ":" + env()["PATH"];
    AddItems(2);
  }

  // What bash offers for the last of these words, as it would split them.
  std::string Bash(const std::vector<std::string>& words) {
    std::vector<std::string> argv = {"bash", "-c", R"(
      source <(platy completions bash)
      compopt() { echo -n "$2"; }
      COMP_WORDS=(platy "$@") COMP_CWORD=$#
      _platy platy
      echo -n "${COMPREPLY[*]}")",
                                     "bash"};
    argv.insert(argv.end(), words.begin(), words.end());
    return Try(argv).out;
  }

  std::string Fish(const std::string& line) {
    return Try({"fish", "--no-config", "-c",
                "platy completions fish | source; complete --do-complete $argv[1]", line})
        .out;
  }
};

TEST_F(CompletionTest, BashFollowsTheGrammar) {
  EXPECT_EQ(Bash({"mile"}), "milestone");
  EXPECT_EQ(Bash({"--root", ".", "pddl", "so"}), "solve");
  EXPECT_EQ(Bash({"run", "--dry"}), "--dry-run");
  EXPECT_EQ(Bash({"mcp", "--tools", "core,pi"}), "core,pios");
  EXPECT_EQ(Bash({"mcp", "--tools", "=", "ch"}), "checks");
  EXPECT_EQ(Bash({"bootstrap", "c"}), "claude codex cursor");
  EXPECT_EQ(Bash({"check", "a.c", ""}), "default");
  EXPECT_EQ(Bash({"status", "--root", "="}), "dirnames");
  EXPECT_EQ(Bash({"run", "--workers", ""}), "");
  EXPECT_EQ(Bash({"agent-m"}), "");
  EXPECT_THAT(Bash({"mcp", "--"}), Not(HasSubstr("--as-platypus")));
}

TEST_F(CompletionTest, OffersItemsWithoutStartingAnything) {
  Write("backlog/items/$(touch oops).md", "");
  EXPECT_EQ(Bash({"why", ""}), "T-001 T-002 TOUCH-OOPS");
  EXPECT_EQ(Bash({"why", "T-001", ""}), "");
  EXPECT_EQ(Bash({"run", "T-001", "--wait", "T-"}), "T-001 T-002");
  EXPECT_EQ(Bash({"why", "--root", scratch(), ""}), "");
  EXPECT_FALSE(IsDir(root() + "/.platy"));
}

TEST_F(CompletionTest, FishGetsDescriptionsAndFiles) {
  EXPECT_EQ(Fish("platy add"), "add\tAdd an item to the backlog\n");
  EXPECT_EQ(Fish("platy mcp --tools=pi"), "--tools=pios\n");
  EXPECT_THAT(Fish("platy check READ"), HasSubstr("README.md"));
}

TEST_F(CompletionTest, ZshCompletesAtItsPrompt) {
  env()["TERM"] = "dumb";
  const Output output = Try({"zsh", "-f", "-c", R"(
    mkdir $SCRATCH/functions && platy completions zsh >$SCRATCH/functions/_platy
    zmodload zsh/zpty
    zpty shell zsh -f -i
    zpty -w shell 'fpath+=$SCRATCH/functions; autoload compinit; compinit -u -D; echo re${:-ad}y'
    zpty -r shell seen '*ready*'
    zpty -w shell $'platy pddl so\t--jso\t\C-aprint -r -- >$SCRATCH/line \C-e; echo do${:-n}e'
    zpty -r shell seen '*done*')"});
  EXPECT_EQ(Read("../scratch/line"), "platy pddl solve --json\n") << output.err;
}

}  // namespace
}  // namespace platy
