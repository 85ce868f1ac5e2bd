#include "common/process/strict_shell.h"

#include <gtest/gtest.h>

#include "common/process/subprocess.h"

namespace platy {
namespace {

struct Case {
  const char* script;
  int exit_status;
  const char* out = "";
};

void ExpectAll(const std::vector<Case>& cases) {
  for (const Case& one : cases) {
    const absl::StatusOr<Output> output = RunCommand({StrictShell(one.script)});
    ASSERT_TRUE(output.ok());
    EXPECT_EQ(output->exit_status, one.exit_status) << one.script << "\n" << output->err;
    EXPECT_EQ(output->out, one.out) << one.script;
  }
}

TEST(StrictShellTest, StopsAtTheFirstLineOrStageThatFails) {
  ExpectAll({{"false\necho no", 1},
             {"false; echo no", 1},
             {"false | cat", 1},
             {"false && true\necho no", 1},
             {"! true\necho no", 1},
             {"no-such-program", 127},
             {"if true\necho no", 2},
             {"sh -c 'kill -PIPE $$'", 141}});
}

TEST(StrictShellTest, AStatementMaySpanLines) {
  ExpectAll({{"cat <<END\nfalse\nEND\necho \\\n b", 0, "false\nb\n"},
             {"# it's\nif true; then\n  A=1\nfi\n\necho $A &&\n  echo \"b\nc\" |\n  cat\n", 0,
              "1\nb\nc\n"},
             {"set +e\nfalse\necho $?", 0, "1\n"},
             {"set -u\nfalse || true\necho $#", 0, "0\n"}});
}

TEST(StrictShellTest, AReaderThatHasEnoughIsNoFailureAndHidesNone) {
  ExpectAll({{"yes | head -1; echo after", 0, "y\nafter\n"},
             {"a=$(yes | head -1)\necho $a", 0, "y\n"},
             {"yes | head -1; (false); echo no", 1, "y\n"},
             {"false | yes | head -1", 141, "y\n"},
             {"! yes | grep -q y", 141},
             {"yes | grep -q y && false", 141}});
}

}  // namespace

}  // namespace platy
