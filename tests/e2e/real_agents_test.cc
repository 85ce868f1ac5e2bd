// The real agent CLIs, pinned in tests/node, against a scripted model on loopback.
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

constexpr int kNeedsNewerNode = 77;

Json CallTool(const std::string& when, const std::string& tool, const Json& input) {
  return {{"when", when}, {"mcp", tool}, {"input", input}};
}

// The parameter names a program in tests/node/bin.
class RealAgentTest : public testing::TestWithParam<std::string>, protected TestProject {
 protected:
  void SetUp() override {
    env()["TMPDIR"] = scratch();
    if (GetParam() == "pi" && Try({Program(), "--version"}).exit_status == kNeedsNewerNode) {
      GTEST_SKIP() << "this Pi needs Node 22 or later; the older one is still tested";
    }
    AddItems(1);
  }

  static std::string Program() { return kSourceDir + "/tests/node/bin/" + GetParam(); }
  static std::string Kind() { return std::string(absl::StripPrefix(GetParam(), "old-")); }

  void Prepare(const std::vector<Json>& turns, Json run = Json::object(),
               Json agent = Json::object()) {
    const std::string script = mcp::Dump({{"turns", turns}});
    Try({"sh", "-c", R"(node "$0" "$1" >"$SCRATCH/model" 2>&1 &)",
         kSourceDir + "/tests/node/with_mock_model.js", script});
    WaitUntil("the model serves", [&] { return absl::EndsWith(Note("model"), "\n"); });
    const Json needed = Must(mcp::ParseJson(Note("model")));
    for (const auto& [name, value] : needed.items()) env()[name] = value;
    // PauseAt writes there.
    Sh(R"(printf '[sandbox_workspace_write]\nwritable_roots = ["%s"]\n' "$SCRATCH" >> ~/.codex/config.toml)");
    agent.update({{"kind", Kind()}, {"command", Program()}});
    run["agent"] = "pinned";
    run["agents"]["pinned"] = agent;
    Configure("", run);
  }

  std::vector<std::string> Requests() {
    return absl::StrSplit(ReadFile(env()["HOME"] + "/model-requests.jsonl").value_or(""), '\n',
                          absl::SkipEmpty());
  }

  std::string Log() { return Platy({"logs", "T-001"}).out; }

  Json ExpectLanded(const Output& run) {
    const Json report = Must(mcp::ParseJson(run.out));
    EXPECT_EQ(report["landed"], Json({"T-001"})) << report << Log();
    return report;
  }

  // Returns why the item waits, once that is for an approval.
  std::string AwaitRequest(const std::string& id) {
    std::string reason;
    WaitUntil("the agent asks " + id, [&] {
      return absl::StrContains(reason = Ask({"why", "T-001"})["reason"], "platy approve " + id);
    });
    return reason;
  }
};

class RealAgentEveryTest : public RealAgentTest {};
// Those that take guidance and answers while they run.
class RealAgentListeningTest : public RealAgentTest {};
class RealAgentClaudeAndCodexTest : public RealAgentTest {};

TEST_P(RealAgentEveryTest, EditsIsToldWhatFailedInTheSameConversationRepairsAndLands) {
  Prepare({Shell("did not land", "sed -i s/helo/hello/ hello.txt"),
           Shell("The goal of T-001", "echo helo > hello.txt; echo first-words-$MOCK_KEY")},
          {{"verify", "! grep -s helo hello.txt"}},
          Kind() == "codex" ? Json{{"price", {{"input", 3}, {"output", 15}}}} : Json::object());
  const Json usage = ExpectLanded(Platy({"run", "--json"}))["usage"];
  EXPECT_EQ(Sh("git show main:hello.txt"), "hello");
  EXPECT_THAT(Requests().back(), AllOf(HasSubstr("first-words"), HasSubstr("did not land")));
  EXPECT_EQ(usage["input_tokens"], 400);
  EXPECT_EQ(usage["output_tokens"], 80);

  // The second attempt is not charged for the first again.
  const Json attempts = Ask({"why", "T-001"})["attempts"];
  EXPECT_GT(attempts[0]["usage"]["cost_usd"], 0);
  EXPECT_NEAR(attempts[1]["usage"]["cost_usd"], attempts[0]["usage"]["cost_usd"], 1e-9);
  EXPECT_EQ(attempts[1]["answer"], "The scripted model is done.");
  EXPECT_THAT(Log(), AllOf(HasSubstr("sed -i"), HasSubstr("first-words-[masked]"),
                           HasSubstr("240 tokens")));
  EXPECT_THAT(Platy({"events"}).out,
              HasSubstr("240 tokens); the agent says: The scripted model is done."));
  EXPECT_THAT(ListDir(root() + "/.platy/conversations"), IsEmpty());
}

TEST_P(RealAgentEveryTest, InterruptAndResumeKeepWorkAndConversationOnAnotherWorker) {
  Prepare(
      {Shell("goes on after a break", "cat draft > final"), Shell("remember-me", PauseAt("busy")),
       Shell("The goal of T-001", "echo precious > draft; echo remember-me")},
      {{"max_attempts", 1}});
  const Running first = Start({"run", "--json"});
  AwaitPause("busy");
  Ask({"interrupt", "T-001"});
  EXPECT_THAT(FirstReason(Must(mcp::ParseJson(first.Wait().out))["blocked"]),
              HasSubstr("platy resume"));

  // A worker with another folder, on a machine that has never seen the conversation.
  Sh(R"(cd "$HOME"; rm -rf .claude/projects .codex/sessions .codex/*.sqlite* .local/share/opencode)");
  Ask({"resume", "T-001"});
  Start({"worker", "--dir", scratch() + "/elsewhere"});
  ExpectLanded(Platy({"run", "--workers", "0", "--json"}));
  EXPECT_EQ(Sh("git show main:final"), "precious");
  EXPECT_THAT(Requests().back(), HasSubstr("remember-me"));
}

TEST_P(RealAgentEveryTest, ABadKeyStopsAtOnceWithAdvice) {
  AddItems(2);
  Prepare({{{"status", 401}}}, {{"workers", 1}});
  const Json report = Ask({"run"}, 1);
  EXPECT_THAT(FirstReason(report["failed"]),
              AllOf(HasSubstr("platy config login " + Kind()), HasSubstr("after 1 attempt")));
  EXPECT_THAT(FirstReason(report["blocked"]), HasSubstr("was not started"));
}

TEST_P(RealAgentEveryTest, WorksInTheSandboxWithPlatysTools) {
  std::vector<Json> turns = {
      Shell("did not land", "echo again > again"),
      Shell("The goal of T-001",
            R"(echo in > inside; echo out > "$HOME/outside"; echo first-words)")};
  const bool has_mcp = GetParam() != "old-pi";
  if (has_mcp) {
    turns.push_back(
        CallTool("first-words", "validate_code", {{"file_path", "new.txt"}, {"content", "helo"}}));
    turns.push_back(CallTool("misspelt, says in", "report_progress", {{"summary", "half way"}}));
    turns.push_back(CallTool(
        "Noted.", "record_finding",
        {{"title", "dummy-key-for-the-mock"}, {"summary", "s"}, {"source_item_id", "T-999"}}));
  }
  Prepare(turns, {{"verify", "test ! -e inside -o -e again"}});
  // The checker reads a file that only the agent's worktree has.
  Json config = Must(mcp::ParseJson(Read("platy.yaml")));
  const char* checker =
      R"sh(grep -q helo "$0" || exit 0; echo "$0:1:1: error: misspelt, says $(cat inside)"; exit 1)sh";
  config["checks"].push_back({{"name", "spelling"},
                              {"files", {"*.txt"}},
                              {"format", "gcc"},
                              {"command", {"sh", "-c", checker, "{file}"}}});
  Write("platy.yaml", mcp::Dump(config));

  ExpectLanded(Platy({"run", "--json"}));
  EXPECT_FALSE(Exists(env()["HOME"] + "/outside"));
  EXPECT_THAT(Requests().back(), AllOf(HasSubstr("first-words"), Not(HasSubstr("start_run"))));
  if (!has_mcp) return;
  EXPECT_THAT(Platy({"events", "T-001"}).out,
              AllOf(HasSubstr("half way"), HasSubstr("T-001-F001: [masked]")))
      << Log();
}

TEST_P(RealAgentEveryTest, AsksAQuestionGoesOnWithTheAnswerAndIsReviewed) {
  const auto report = [](const std::string& when, const std::string& status,
                         const std::string& summary) {
    const Json result = {{"status", status}, {"summary", summary}};
    return GetParam() == "old-pi" ? Shell(when, "echo '" + mcp::Dump(result) + "' > $PLATY_RESULT")
                                  : CallTool(when, "report_result", result);
  };
  Prepare({report("`revise`", "approve", "It is teal"), Shell("Use teal", "echo teal > colour"),
           report("The goal of T-001", "question", "Which colour?")},
          {{"reviewer", "pinned"}, {"max_attempts", 1}});
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["blocked"]), HasSubstr("Which colour?")) << Log();
  Ask({"say", "T-001", "Use teal"});
  ExpectLanded(Platy({"run", "--json"}));
  EXPECT_EQ(Read("colour"), "teal\n");
  EXPECT_THAT(Platy({"why", "T-001"}).out, HasSubstr("approve: It is teal"));
}

TEST_P(RealAgentListeningTest, GuidanceReachesTheRunningAgent) {
  Prepare(
      {Shell("make it blue", "echo blue > colour"), Shell("The goal of T-001", PauseAt("busy"))},
      {{"max_attempts", 1}});
  const Running run = Start({"run", "--json"});
  AwaitPause("busy");
  EXPECT_EQ(
      Tool("say_to_agent", {{"item_id", "T-001"}, {"text", "make it blue"}})["data"]["delivered"],
      true);
  Resume("busy");
  ExpectLanded(run.Wait());
  EXPECT_EQ(Sh("git show main:colour"), "blue");
}

TEST_P(RealAgentListeningTest, ARequestPausesTheAgentUntilItIsRejectedOrApproved) {
  Prepare(
      {Shell("use the other name", "touch wanted"), Shell("The goal of T-001", "touch unwanted")},
      {{"max_attempts", 1}, {"ask", "always"}});
  const Running run = Start({"run", "--json"});
  WaitUntil("the run has started", [&] { return !run.err().empty(); });
  EXPECT_THAT(AwaitRequest("APR-001"), HasSubstr("touch unwanted"));
  Ask({"reject", "T-001", "use the other name"});
  EXPECT_THAT(AwaitRequest("APR-002"), HasSubstr("touch wanted"));
  Ask({"approve", "APR-002"});
  ExpectLanded(run.Wait());
  EXPECT_THAT(Sh("git ls-tree --name-only main"),
              AllOf(HasSubstr("wanted"), Not(HasSubstr("unwanted"))));
}

TEST_P(RealAgentClaudeAndCodexTest, WithoutTheSandboxItAsksOnlyToGoOutsideItsWorktree) {
  const std::string outside = env()["HOME"] + "/outside";
  const Json leave =
      Kind() == "claude"
          ? Json{{"tool", "Write"}, {"input", {{"file_path", outside}, {"content", "x"}}}}
          : Json{{"tool", "exec_command"},
                 {"input",
                  {{"cmd", "touch " + outside},
                   {"sandbox_permissions", "require_escalated"},
                   {"justification", "a test"}}}};
  Json second = leave;
  second["when"] = "inside-is-done";
  Prepare({Shell("The goal of T-001", "touch inside; echo inside-is-done"), second},
          {{"max_attempts", 1}, {"sandbox", false}});
  const Running run = Start({"run", "--json"});
  WaitUntil("the run has started", [&] { return !run.err().empty(); });
  EXPECT_THAT(AwaitRequest("APR-001"), HasSubstr(outside));
  EXPECT_FALSE(Exists(outside));
  Ask({"approve", "T-001"});
  ExpectLanded(run.Wait());
  EXPECT_TRUE(Exists(outside));
}

TEST_P(RealAgentClaudeAndCodexTest, ARateLimitPausesItUntilTheResetAndSpendsNoAttempt) {
  const int64_t reset = absl::ToUnixSeconds(absl::Now()) + 8;
  const Json limit = {
      {"status", 429},
      {"times", 1},
      {"error", {{"type", "usage_limit_reached"}, {"message", "no more"}, {"resets_at", reset}}},
      {"headers",
       {{"anthropic-ratelimit-unified-status", "rejected"},
        {"anthropic-ratelimit-unified-reset", absl::StrCat(reset)},
        {"anthropic-ratelimit-unified-representative-claim", "five_hour"},
        {"x-codex-primary-used-percent", "100"},
        {"x-codex-primary-reset-at", absl::StrCat(reset)}}}};
  Prepare({limit, Shell("The goal of T-001", "touch done")}, {{"max_attempts", 1}});
  // Only a subscription has a limit with a reset time.
  env()["CLAUDE_CODE_OAUTH_TOKEN"] = env().extract("ANTHROPIC_API_KEY").mapped();
  ExpectLanded(Platy({"run", "--json"}));
  const Json attempts = Ask({"why", "T-001"})["attempts"];
  EXPECT_EQ(attempts[0]["failure"]["kind"], "rate_limit");
  EXPECT_GE(attempts[1]["started_at"], reset * 1000 - 1);
}

TEST_P(RealAgentClaudeAndCodexTest, ABudgetStopsAnAgentThatWouldGoOnForEver) {
  Json endless = Shell("", "echo more >> work; sleep 0.2");
  endless["tokens"] = {10'000, 1000};
  Prepare({endless}, {{"task_budget_usd", 0.2}},
          Kind() == "codex" ? Json{{"price", {{"input", 3}, {"output", 15}}}} : Json::object());
  const Json report = Ask({"run"}, 1);
  EXPECT_THAT(FirstReason(report["blocked"]), HasSubstr("task_budget_usd is 0.2")) << Log();
  const double per_request = report["usage"]["cost_usd"].get<double>() * 10'000 /
                             report["usage"]["input_tokens"].get<double>();
  EXPECT_GE(report["usage"]["cost_usd"], 0.2);
  EXPECT_LE(report["usage"]["cost_usd"], 0.2 + 2 * per_request);
  EXPECT_THAT(Platy({"diff", "T-001"}).out, HasSubstr("+more"));
}

// PATH has the pinned CLIs, and the home is empty.
TEST(RealAgentConfigTest, SignInStaysWithTheCliAndTheModelWithTheUser) {
  TestProject project;
  project.env()["PATH"] = kSourceDir + "/tests/node/bin:" + project.env()["PATH"];
  for (const char* name : {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
                           "OPENCODE_DISABLE_MODELS_FETCH", "PI_OFFLINE"}) {
    project.env()[name] = "1";
  }
  project.env()["npm_config_offline"] = "true";
  Must(WriteFile(project.env()["HOME"] + "/.codex/config.toml",
                 "check_for_update_on_startup = false\nanalytics.enabled = "
                 "false\notel.metrics_exporter = \"none\"\n"));
  Json status = project.Ask({"config", "set-model", "small"});
  EXPECT_EQ(status["codexModel"], "small");
  EXPECT_EQ(status["codexAuth"], Json({{"configured", false}}));
  for (const Json& cli : status["agents"]) EXPECT_FALSE(cli.value("signedIn", false)) << cli;

  project.env()["ANTHROPIC_API_KEY"] = "dummy-key-that-is-never-sent";
  status = Must(mcp::ParseJson(
      project.Platy({"config", "set-openai-key", "--api-key-stdin"}, "sk-dummy-key-ending-wxyz\n")
          .out));
  EXPECT_EQ(status["codexAuth"]["openAIApiKey"]["last4"], "wxyz");
  for (const Json& cli : status["agents"]) EXPECT_TRUE(cli.value("signedIn", true)) << cli;
  EXPECT_EQ(project.Sh("cd; grep -rl sk-dummy ."), "./.codex/auth.json");
  EXPECT_EQ(project.Ask({"config", "clear-openai-key"})["codexAuth"]["configured"], false);
}

std::string NameOf(const testing::TestParamInfo<std::string>& info) {
  return info.param == "old-pi" ? "old_pi" : info.param;
}

INSTANTIATE_TEST_SUITE_P(, RealAgentEveryTest,
                         testing::Values("claude", "codex", "opencode", "pi", "old-pi"), NameOf);
INSTANTIATE_TEST_SUITE_P(, RealAgentListeningTest,
                         testing::Values("claude", "codex", "pi", "old-pi"), NameOf);
INSTANTIATE_TEST_SUITE_P(, RealAgentClaudeAndCodexTest, testing::Values("claude", "codex"), NameOf);

}  // namespace
}  // namespace platy
