// The real hosts, pinned in tests/node and set up by `platy bootstrap`, with a scripted model.
#include "tests/support/test_project.h"

namespace platy {
namespace {

// Calls a tool that changes something, and then says what only a good result leads to.
Json CreateAnItem(const char* kind, const char* tool) {
  Json turns = Must(mcp::ParseJson(R"([
      {"when": "Created T-002", "text": "The item is there."},
      {"when": "ADD-AN-ITEM", "times": 1, "input": {"items": [{"title": "From a host"}]}}])"));
  turns[1][kind] = tool;
  return {{"turns", turns}};
}

class RealAgentHostTest : public testing::Test, protected TestProject {
 protected:
  RealAgentHostTest() {
    env()["TMPDIR"] = scratch();
    env()["PLATY"] = kBinary;
    env()["HOSTS"] = kSourceDir + "/tests/node/bin";
    AddItems(1);
    Configure();
  }

  // What the shell commands print, on either stream.
  std::string WithModel(const Json& script, const std::string& commands,
                        const std::string& input = "") {
    const Output output = Try({"node", kSourceDir + "/tests/node/with_mock_model.js",
                               mcp::Dump(script), "sh", "-ec", commands},
                              input);
    EXPECT_EQ(output.exit_status, 0) << output.out << output.err;
    return output.out + output.err;
  }

  void ExpectAnItemFrom(const std::string& commands,
                        const Json& script = CreateAnItem("mcp", "create_backlog_items")) {
    EXPECT_THAT(WithModel(script, commands, "ADD-AN-ITEM"), HasSubstr("The item is there."));
    EXPECT_THAT(Read("backlog/items/T-002.md"), HasSubstr("From a host"));
  }

  std::string ModelRequests() { return Must(ReadFile(env()["HOME"] + "/model-requests.jsonl")); }
};

TEST_F(RealAgentHostTest, ClaudeCodeCallsAToolWithNoPermissionFlag) {
  ExpectAnItemFrom(R"("$PLATY" bootstrap claude; "$HOSTS/claude" -p)");
  EXPECT_THAT(ModelRequests(),
              AllOf(HasSubstr("Call inspect_session first"), HasSubstr("depends_on_keys")));
}

TEST_F(RealAgentHostTest, ClaudeCodeDoesSoWithGlobalSettingsAndAllTools) {
  ExpectAnItemFrom(
      R"("$PLATY" bootstrap claude --global; "$PLATY" bootstrap claude --global --tools all; "$HOSTS/claude" -p)");
}

TEST_F(RealAgentHostTest, CodexCallsAToolOnceTheProjectIsTrusted) {
  ExpectAnItemFrom(R"("$PLATY" bootstrap codex; "$HOSTS/codex" exec --trust -)");
}

TEST_F(RealAgentHostTest, AgentsOfARunThatCodexStartsGetTheirKey) {
  Configure("echo \"$ANTHROPIC_API_KEY\" | grep -q dummy; " + kWriteOwnFile);
  const Json script = Must(mcp::ParseJson(R"({"turns": [
      {"when": "START-A-RUN", "times": 1, "mcp": "start_run"}, {"times": 1, "mcp": "wait_run"}]})"));
  WithModel(script, R"("$PLATY" bootstrap codex --global; "$HOSTS/codex" exec -)", "START-A-RUN");
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
}

TEST_F(RealAgentHostTest, OpenCodeCallsATool) {
  ExpectAnItemFrom(
      R"("$PLATY" bootstrap opencode --tools all; "$HOSTS/opencode" run --title Test)");
}

class RealAgentPiPackageTest : public RealAgentHostTest,
                               public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    env()["PI"] = env()["HOSTS"] + "/" + GetParam();
    env()["TRUST"] = GetParam() == "pi" ? "--approve" : "";
    if (GetParam() == "pi" && Try({env()["PI"], "--version"}).exit_status == 77)
      GTEST_SKIP() << "this Pi needs Node 22";
  }
};

TEST_P(RealAgentPiPackageTest, RunsCommandsAndATypedTool) {
  Json script = CreateAnItem("tool", "platypus_create_backlog_items");
  script["turns"][1]["when"] = "I add: ADD-AN-ITEM";
  const std::string said = WithModel(script, R"("$PLATY" bootstrap pi
      "$PI" $TRUST -p /platy-ready "/platy-plan ADD-AN-ITEM" /platy-refresh)");
  EXPECT_THAT(said, AllOf(HasSubstr("T-001 Do T-001"), HasSubstr("Platy: 2 ready, 0 active")));
  EXPECT_THAT(ModelRequests(), AllOf(HasSubstr("Created T-002"), HasSubstr("Platy: 1 ready"),
                                     HasSubstr("platypus_start_run")));
}

TEST_P(RealAgentPiPackageTest, InstallsFromALocalPathAndDrawsItsWidget) {
  env()["PLATYPUS_MCP_BIN"] = kBinary;
  env()["PACKAGE"] = kSourceDir + "/mcp-bridge/pi";
  // Pi's RPC mode has a user interface, which it writes as JSON. It ends when its input does.
  const std::string said = WithModel(Json::object(), R"("$PI" install "$PACKAGE"
      { echo '{"type": "prompt", "message": "/platy-show"}'
        timeout 60 sh -c 'until grep -qs notify "$SCRATCH/ui"; do sleep 0.05; done'
      } | "$PI" --mode rpc > "$SCRATCH/ui"
      grep setWidget "$SCRATCH/ui")");
  EXPECT_THAT(said, HasSubstr("Platy: 1 ready, 0 active, 0 blocked, 0 closed"));
}

INSTANTIATE_TEST_SUITE_P(RealAgent, RealAgentPiPackageTest, testing::Values("pi", "old-pi"),
                         [](const auto& info) { return info.param == "pi" ? "Current" : "Old"; });

}  // namespace
}  // namespace platy
