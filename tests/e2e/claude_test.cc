// The real Claude Code CLI, pinned in tests/node, against a scripted model on loopback.
#include <sys/utsname.h>

#include "tests/support/test_project.h"

namespace platy {
namespace {

class ClaudeCodeTest : public testing::Test, protected TestProject {
 protected:
  ClaudeCodeTest() {
    for (const char* name : {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY",
                             "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING"}) {
      env()[name] = "1";
    }
    env()["ANTHROPIC_API_KEY"] = "dummy-key-for-the-mock";
    env()["TMPDIR"] = scratch();
    AddItems(1);
  }

  void UseAgent(const Json& command, Json run = Json::object()) {
    run["agent"] = "pinned";
    run["agents"]["pinned"] = {{"kind", "claude"}, {"model", "sonnet"}, {"command", command}};
    Configure("", run);
  }

  static std::string PinnedCli() {
    utsname machine{};
    uname(&machine);
    return std::string(kSourceDir + "/tests/node/node_modules/@anthropic-ai/claude-code-linux-") +
           (std::string(machine.machine) == "x86_64" ? "x64" : "arm64") + "/claude";
  }

  Json RunWithModel(const std::string& script) {
    const Output output = Try(
        {"node", kSourceDir + "/tests/node/with_mock_model.js", script, kBinary, "run", "--json"});
    return Must(mcp::ParseJson(output.out));
  }
};

TEST_F(ClaudeCodeTest, EditsIsToldWhatFailedRepairsAndLands) {
  UseAgent(PinnedCli(), {{"verify", "! grep -s helo hello.txt"}});
  Json report = RunWithModel(R"({"turns": [
      {"when": "did not land", "tool": "Bash", "input": {"command": "sed -i s/helo/hello/ hello.txt"}},
      {"when": "The goal of T-001", "tool": "Write", "input": {"file_path": "hello.txt", "content": "helo\n"}}]})");
  ASSERT_EQ(report["landed"], Json({"T-001"})) << report << Platy({"logs", "T-001"}).out;
  EXPECT_EQ(Sh("git show main:hello.txt"), "hello");
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
  EXPECT_GT(report["usage"]["cost_usd"], 0);
  EXPECT_EQ(Ask({"why", "T-001"})["attempts"][1]["answer"], "The scripted model is done.");
  EXPECT_THAT(Platy({"logs", "T-001"}).out, HasSubstr("> Bash sed -i"));
}

TEST_F(ClaudeCodeTest, ABadKeyIsNotRetriedAndGetsAdvice) {
  UseAgent(PinnedCli());
  EXPECT_THAT(FirstReason(RunWithModel(R"({"status": 401})")["failed"]),
              AllOf(HasSubstr("cannot sign in"), HasSubstr("after 1 attempt")));
}

TEST_F(ClaudeCodeTest, AScriptedStandInThatReportsAndNeverExitsStillSucceeds) {
  UseAgent({"sh", "-c", R"(touch done; echo '{"type":"result","is_error":false}'; sleep 600)"});
  EXPECT_EQ(Ask({"run"})["landed"], Json({"T-001"}));
}

}  // namespace
}  // namespace platy
