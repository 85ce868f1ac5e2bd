// What is peculiar to one real agent CLI, pinned in tests/node, against a scripted model on
// loopback.
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

constexpr char kGoal[] = "The goal of T-001";

Json Use(const std::string& when, const std::string& tool, const Json& input) {
  return {{"when", when}, {"tool", tool}, {"input", input}, {"times", 1}};
}

Json InBackground(const std::string& command) {
  return Use(kGoal, "Bash", {{"command", command}, {"run_in_background", true}});
}

class RealAgentCaseTest : public testing::Test, protected TestProject {
 protected:
  // The agent works by its name, since the pinned CLIs come first on PATH.
  void Prepare(const std::string& agent, const std::vector<Json>& turns,
               Json run = {{"max_attempts", 1}}) {
    AddItems(1);
    env()["TMPDIR"] = scratch();
    env()["PATH"] = kSourceDir + "/tests/node/bin:" + env()["PATH"];
    Try({"sh", "-c", R"(node "$0" "$1" >"$SCRATCH/model" 2>&1 &)",
         kSourceDir + "/tests/node/with_mock_model.js", mcp::Dump({{"turns", turns}})});
    WaitUntil("the model serves", [&] { return absl::EndsWith(Note("model"), "\n"); });
    const Json needed = Must(mcp::ParseJson(Note("model")));
    for (const auto& [name, value] : needed.items()) env()[name] = value;
    run["agent"] = agent;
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
    return report["usage"];
  }

  // The scripted model takes 100 tokens and gives 20 for each.
  void ExpectEveryRequestCounted(const Json& usage) {
    EXPECT_EQ(usage["input_tokens"], 100 * Requests().size()) << Log();
    EXPECT_EQ(usage["output_tokens"], 20 * Requests().size());
  }

  // Lets the background work go on once the agent's own turn is over.
  Json RunPastTheFirstTurn() {
    const Running run = Start({"run", "--json"});
    AwaitPause("busy");
    WaitUntil("the turn ends",
              [&] { return absl::StrContains(Log(), "The scripted model is done."); });
    Resume("busy");
    return ExpectLanded(run.Wait());
  }

  std::string AwaitRequest(const std::string& id) {
    std::string reason;
    WaitUntil("the agent asks " + id, [&] {
      return absl::StrContains(reason = Ask({"why", "T-001"})["reason"], "platy approve " + id);
    });
    return reason;
  }
};

// The work takes longer than the seconds that an agent has to exit after its result.
TEST_F(RealAgentCaseTest, ClaudesBackgroundCommandAndTheTurnAfterItLand) {
  Prepare("claude", {InBackground("sleep 8; echo late > late"),
                     Shell("completed (exit code 0)", "cp late later")});
  ExpectEveryRequestCounted(ExpectLanded(Platy({"run", "--json"})));
  EXPECT_EQ(Sh("git show main:later"), "late");
}

TEST_F(RealAgentCaseTest, ClaudesBackgroundSubAgentLandsAtItsWholeCost) {
  Prepare("claude",
          {Use(kGoal, "Agent",
               {{"description", "d"}, {"prompt", "sub-task"}, {"run_in_background", true}}),
           Use("sub-task", "Bash", {{"command", PauseAt("busy") + "; echo late > late"}})});
  const Json usage = RunPastTheFirstTurn();
  ExpectEveryRequestCounted(usage);
  // The price of one request to the pinned version's default model.
  EXPECT_NEAR(usage["cost_usd"], 0.0008 * static_cast<double>(Requests().size()), 1e-9);
  EXPECT_EQ(Sh("git show main:late"), "late");
}

TEST_F(RealAgentCaseTest, ClaudesServerThatNeverEndsIsEnded) {
  Prepare("claude", {InBackground("touch served; sleep 6000")},
          {{"max_attempts", 1}, {"stall_timeout", "10s"}});
  ExpectLanded(Platy({"run", "--json"}));
  EXPECT_THAT(Requests().back(), HasSubstr("These background tasks are still running"));
  EXPECT_THAT(Processes("6000"), IsEmpty());
}

TEST_F(RealAgentCaseTest, CodexsSubAgentLandsAndIsCounted) {
  Json spawn = Use(kGoal, "spawn_agent", {{"message", "sub-task"}});
  spawn["namespace"] = "multi_agent_v1";
  Prepare(
      "codex",
      {spawn, Use("sub-task", "exec_command",
                  {{"cmd", PauseAt("busy") + "; echo late > late"}, {"yield_time_ms", 30'000}})});
  // PauseAt writes there.
  Sh(R"(printf '[sandbox_workspace_write]\nwritable_roots = ["%s"]\n' "$SCRATCH" >> ~/.codex/config.toml)");
  ExpectEveryRequestCounted(RunPastTheFirstTurn());
  EXPECT_EQ(Sh("git show main:late"), "late");
  EXPECT_THAT(Requests().back(),
              AllOf(HasSubstr("sub-agents have ended"), Not(HasSubstr("create_goal"))));
}

TEST_F(RealAgentCaseTest, OpenCodeIsPausedInsteadOfSleepingOutALimit) {
  Prepare("opencode", {{{"status", 429}, {"headers", {{"retry-after", "3600"}}}}});
  const Running run = Start({"run"});
  WaitUntil("the model is asked", [&] { return !Requests().empty(); });
  WaitUntil("it is paused", [&] {
    return absl::StrContains(Ask({"why", "T-001"})["reason"].get<std::string>(),
                             "the rate limit of OpenCode");
  });
}

TEST_F(RealAgentCaseTest, OpenCodeRecoversFromAFullContext) {
  const Json overflow = {
      {"when", "first-words"},
      {"times", 1},
      {"status", 400},
      {"error", {{"code", "context_length_exceeded"}, {"message", "prompt is too long"}}}};
  Prepare("opencode",
          {overflow, Use(kGoal, "bash", {{"command", "echo first-words"}}),
           Use("Continue if you have next steps", "bash", {{"command", "touch done"}})});
  ExpectLanded(Platy({"run", "--json"}));
  EXPECT_THAT(Log(), HasSubstr("prompt is too long"));
}

using RealAgentGeminiTest = RealAgentCaseTest;

TEST_F(RealAgentGeminiTest, UsesPlatysToolsIsToldWhatFailedRepairsAndLands) {
  Prepare(
      "gemini",
      {Shell("did not land", "sed -i s/helo/hello/ hello.txt"),
       Shell(kGoal, "echo helo > hello.txt; echo first-words"),
       {{"when", "first-words"}, {"mcp", "report_progress"}, {"input", {{"summary", "half way"}}}}},
      {{"verify", "! grep -s helo hello.txt"}});
  ExpectEveryRequestCounted(ExpectLanded(Platy({"run", "--json"})));
  EXPECT_EQ(Sh("git show main:hello.txt"), "hello");
  EXPECT_THAT(Requests().back(), AllOf(HasSubstr("first-words"), Not(HasSubstr("<record>"))));
  EXPECT_THAT(Platy({"events", "T-001"}).out, HasSubstr("half way")) << Log();
  EXPECT_EQ(Ask({"why", "T-001"})["attempts"][1]["answer"], "The scripted model is done.");
}

TEST_F(RealAgentGeminiTest, InterruptAndResumeKeepWorkAndARecordOnAnotherWorker) {
  Prepare("gemini", {Shell("goes on after a break", "cat draft > final"),
                     Shell("remember-me", PauseAt("busy")),
                     Shell(kGoal, "echo precious > draft; echo remember-me")});
  const Running first = Start({"run"});
  AwaitPause("busy");
  Ask({"interrupt", "T-001"});
  first.Wait();
  Ask({"resume", "T-001"});
  Start({"worker", "--dir", scratch() + "/elsewhere"});
  ExpectLanded(Platy({"run", "--workers", "0", "--json"}));
  EXPECT_EQ(Sh("git show main:final"), "precious");
  EXPECT_THAT(Requests().back(), HasSubstr("remember-me"));
}

TEST_F(RealAgentGeminiTest, GuidanceReachesItAndRequestsWaitForAPerson) {
  Prepare("gemini",
          {Shell("make it blue", "touch blue"), Shell("use the other name", PauseAt("busy")),
           Shell(kGoal, "touch unwanted")},
          {{"max_attempts", 1}, {"ask", "always"}});
  const Running run = Start({"run", "--json"});
  WaitUntil("the run has started", [&] { return !run.err().empty(); });
  EXPECT_THAT(AwaitRequest("APR-001"), HasSubstr("touch unwanted"));
  Ask({"reject", "T-001", "use the other name"});
  AwaitRequest("APR-002");
  Ask({"approve", "APR-002"});
  AwaitPause("busy");
  EXPECT_EQ(
      Tool("say_to_agent", {{"item_id", "T-001"}, {"text", "make it blue"}})["data"]["delivered"],
      true);
  Resume("busy");
  EXPECT_THAT(AwaitRequest("APR-003"), HasSubstr("touch blue"));
  Ask({"approve", "APR-003"});
  ExpectLanded(run.Wait());
  EXPECT_THAT(Requests().back(), HasSubstr(kGoal));
  EXPECT_THAT(Sh("git ls-tree --name-only main"),
              AllOf(HasSubstr("blue"), Not(HasSubstr("unwanted"))));
}

TEST_F(RealAgentGeminiTest, ABadKeyStopsAtOnceWithAdvice) {
  Prepare("gemini",
          {{{"status", 400}, {"error", {{"code", 400}, {"message", "API key not valid."}}}}},
          Json::object());
  EXPECT_THAT(FirstReason(Ask({"run"}, 1)["failed"]),
              AllOf(HasSubstr("platy config login gemini"), HasSubstr("after 1 attempt")));
}

TEST_F(RealAgentGeminiTest, ABudgetStopsItWithinItsTurn) {
  std::vector<Json> turns;
  // It ends a turn by itself if one call is repeated.
  for (int i = 0; i < 20; ++i)
    turns.push_back(
        Use("", "run_shell_command", {{"command", "echo more >> work" + std::to_string(i)}}));
  Prepare("gemini", turns, {{"task_budget_tokens", 400}});
  const Json report = Ask({"run"}, 1);
  EXPECT_THAT(FirstReason(report["blocked"]), HasSubstr("task_budget_tokens is 400")) << Log();
  EXPECT_LE(Requests().size(), 6);
  EXPECT_THAT(Platy({"diff", "T-001"}).out, HasSubstr("+more"));
}

}  // namespace
}  // namespace platy
