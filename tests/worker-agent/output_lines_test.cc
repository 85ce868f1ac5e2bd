#include "worker-agent/output_lines.h"

#include "tests/support/checks.h"

namespace platy {
namespace {

TEST(OutputLines, TheCauseIsFoundBehindWhatToolsAddToIt) {
  const std::string cause = "dates.c:3:9: error: 'year' undeclared";
  const std::string long_path(200, 'p');
  for (const std::string& after : std::vector<std::string>{
           "",
           "\r\n\r\n",
           "\n    3 |   return year;\n      |          ^~~~\ncompilation terminated.\n",
           "\n1 warning and 2 errors generated.\nninja: build stopped: subcommand failed.\n",
           "\nmake[1]: *** [Makefile:2: test] Error 1\nmake[1]: Leaving directory '/a/b'\n",
           "\nmake: *** [" + long_path + ":2: test] Error 1\n",
           "\n    at parse (/a/dates.js:3:9)\n    at node:internal/main:28:49\n\nNode.js v20.1.0\n",
           "\n\x1b[31m ELIFECYCLE \x1b[0m Test failed.\n==========\n",
           "\nFAIL\nexit status 1\n",
       }) {
    EXPECT_EQ(LastTellingLine("compiling\n" + cause + after), cause) << after;
  }
}

TEST(OutputLines, AToolsOwnComplaintIsTheCause) {
  for (const std::string line :
       {"make: *** No rule to make target 'test'. Stop.", "make: pytest: No such file or directory",
        "npm error Missing script: \"test\"", "FAILED (failures=1)", "at least one date is needed",
        "=== 1 failed in 0.1s ==="}) {
    EXPECT_EQ(LastTellingLine("compiling\n" + line + "\n"), line);
  }
}

TEST(OutputLines, WithNothingBetterTheLastLineStands) {
  EXPECT_EQ(LastTellingLine("\nmake: *** [Makefile:2: test] Error 1\n"),
            "make: *** [Makefile:2: test] Error 1");
  EXPECT_EQ(LastTellingLine(" \n"), "");
}

TEST(OutputLinesTest, AnErrorStandsForTheFieldsOrTheUsageThatFollowIt) {
  EXPECT_EQ(LastTellingLine("Error: Cannot find module 'a'\n    at load (node:x:1:2) {\n  code: "
                            "'MODULE_NOT_FOUND',\n  requireStack: []\n}\n\nNode.js v20.1.0\n"),
            "Error: Cannot find module 'a'");
  EXPECT_EQ(
      LastTellingLine(
          "error: unknown option `x'\nusage: git add [<options>]\n\n    -n, --dry-run   dry run\n"),
      "error: unknown option `x'");
  EXPECT_EQ(LastTellingLine("fatal: ambiguous argument 'a'\nUse '--' to separate paths, like "
                            "this:\n'git <command> -- [<file>...]'\n"),
            "fatal: ambiguous argument 'a'");
}

TEST(OutputLinesTest, TheCountsOfNodesTestRunnerGiveWayToTheFirstFailedTest) {
  EXPECT_EQ(LastTellingLine("ok 1 - reads\nnot ok 2 - later # TODO\n    not ok 3 - adds \\#1\n"
                            "not ok 1 - /a/sum.test.js\n1..1\n# fail 1\n# duration_ms 246.5\n"),
            "not ok 3 - adds \\#1");
  EXPECT_EQ(LastTellingLine("not ok 1 - later\n# fail 0\nlint: 2 problems\n"), "lint: 2 problems");
}

}  // namespace
}  // namespace platy
