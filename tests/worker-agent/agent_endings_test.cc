// When each CLI's run is over, and what its errors mean. The events are scripted.
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "tests/support/checks.h"
#include "worker-agent/agents/agent.h"
#include "worker-agent/agents/provider_errors.h"

namespace platy {
namespace {

constexpr char kInit[] = R"({"type":"system","subtype":"init","session_id":"s"})";
constexpr char kResult[] = R"({"type":"result","is_error":false,"total_cost_usd":1})";
constexpr char kOneTask[] =
    R"({"type":"system","subtype":"background_tasks_changed","tasks":[{"task_id":"b1","description":"serve"}]})";
constexpr char kNoTasks[] = R"({"type":"system","subtype":"background_tasks_changed","tasks":[]})";
constexpr char kBusy[] = R"({"type":"system","subtype":"session_state_changed","state":"running"})";
constexpr char kIdle[] = R"({"type":"system","subtype":"session_state_changed","state":"idle"})";
constexpr char kStepStart[] = R"({"type":"step_start","sessionID":"s"})";
constexpr char kStepStop[] = R"({"type":"step_finish","part":{"reason":"stop","cost":1}})";
constexpr char kOverflow[] = R"({"type":"error","error":{"name":"ContextOverflowError"}})";
constexpr char kTurnStarted[] = R"({"method":"turn/started","params":{"turn":{"id":"1"}}})";
constexpr char kTurnCompleted[] =
    R"({"method":"turn/completed","params":{"turn":{"status":"completed"}}})";
constexpr char kAgentEnd[] = R"({"type":"agent_end"})";

class AgentEndingTest : public testing::Test {
 protected:
  void Begin(v1::AgentKind kind) {
    AgentSetup setup;
    setup.settings.set_kind(kind);
    agent_ = NewAgent(std::move(setup));
  }

  // Returns "working", "succeeded" or the summary of the failure.
  std::string Play(std::initializer_list<std::string> events) {
    for (const std::string& event : events) agent_->OnLine(event);
    if (!progress().concluded) return "working";
    return progress().failure.summary().empty() ? "succeeded" : progress().failure.summary();
  }

  std::string Wait(absl::Duration time) {
    agent_->Tick(absl::Now() + time);
    return Play({});
  }

  std::string Exit() {
    agent_->OnExit(0);
    return Play({});
  }

  AgentProgress& progress() { return agent_->progress(); }

  static std::string PiSays(const std::string& reason, const std::string& error = "") {
    return absl::Substitute(
        R"({"type":"message_end","message":{"role":"assistant","stopReason":"$0","errorMessage":$1}})",
        reason, Quote(error));
  }

  static std::string OpenCodeRetries(const std::string& message, absl::Duration wait) {
    return absl::Substitute(
        R"({"type":"platy_status","status":{"type":"retry","message":$0,"next":$1}})",
        Quote(message), absl::ToUnixMillis(absl::Now() + wait));
  }

  std::unique_ptr<Agent> agent_;
};

TEST_F(AgentEndingTest, ClaudeEndsWithTheTurnThatItsLastBackgroundTaskStarts) {
  Begin(v1::AGENT_KIND_CLAUDE);
  EXPECT_EQ(Play({kBusy, kInit, kOneTask, kResult, kIdle, kNoTasks, kBusy, kInit}), "working");
  EXPECT_EQ(Wait(absl::Hours(1)), "working");
  EXPECT_EQ(
      Play({R"({"type":"result","is_error":false,"total_cost_usd":3,"result":"All"})", kIdle}),
      "succeeded");
  EXPECT_EQ(progress().usage.cost_usd(), 3);
  EXPECT_EQ(progress().answer, "All");
}

TEST_F(AgentEndingTest, ClaudeIsNotOverWhileATurnIsQueuedOrASubAgentWorks) {
  Begin(v1::AGENT_KIND_CLAUDE);
  EXPECT_EQ(Play({kBusy, kInit, kOneTask, kResult}), "working");
  EXPECT_EQ(Wait(absl::Hours(1)), "working");
  EXPECT_EQ(progress().input, "");
  EXPECT_EQ(Play({kNoTasks, kInit, kResult}), "working");
  EXPECT_EQ(Play({kIdle}), "succeeded");
}

TEST_F(AgentEndingTest, ClaudeIsAskedOnceAboutAServerWhichIsEndedBeforeItWouldStall) {
  Begin(v1::AGENT_KIND_CLAUDE);
  Play({kBusy, kInit, kOneTask, kResult, kIdle});
  EXPECT_EQ(Wait(absl::Minutes(1)), "working");
  EXPECT_THAT(progress().input, HasSubstr("still running: b1: serve"));
  Play({kBusy, kInit, kResult, kIdle});
  EXPECT_EQ(Wait(absl::Minutes(5)), "working");
  EXPECT_EQ(Wait(absl::Minutes(9)), "succeeded");
}

TEST_F(AgentEndingTest, AClaudeThatIsTooOldIsRefusedWithTheRemedy) {
  const auto start = [&](const char* version) {
    Begin(v1::AGENT_KIND_CLAUDE);
    return Play({absl::Substitute(
        R"({"type":"system","subtype":"init","session_id":"s","claude_code_version":"$0"})",
        version)});
  };
  for (const char* version : {"2.1.277", "2.1.1000", "2.2.0-beta", "10.0.0", "nightly"})
    EXPECT_EQ(start(version), "working") << version;
  for (const char* version : {"2.1.276", "2.1.30", "1.9.900"}) {
    EXPECT_THAT(start(version), AllOf(HasSubstr("too old"), HasSubstr("2.1.277"),
                                      HasSubstr("npm install -g @anthropic-ai/claude-code")));
    EXPECT_EQ(progress().failure.kind(), v1::FAILURE_KIND_AGENT_UNUSABLE);
  }
}

TEST_F(AgentEndingTest, CodexWaitsForItsSubAgentsAndCountsTheirTokens) {
  Begin(v1::AGENT_KIND_CODEX);
  EXPECT_EQ(
      Play(
          {kTurnStarted, R"({"method":"turn/started","params":{"threadId":"child"}})",
           kTurnCompleted,
           R"({"method":"thread/tokenUsage/updated","params":{"threadId":"child","tokenUsage":{"total":{"totalTokens":7},"last":{"inputTokens":7}}}})",
           R"({"method":"turn/completed","params":{"threadId":"child"}})"}),
      "working");
  EXPECT_THAT(progress().input, HasSubstr("turn/start"));
  EXPECT_EQ(Play({kTurnStarted, kTurnCompleted}), "succeeded");
  EXPECT_EQ(progress().usage.input_tokens(), 7);
}

TEST_F(AgentEndingTest, CodexRecoversFromRefusalsButNotFromAPlanThatLacksIt) {
  const std::string refused =
      R"({"method":"error","params":{"willRetry":true,"error":{"codexErrorInfo":"unauthorized"}}})";
  Begin(v1::AGENT_KIND_CODEX);
  EXPECT_EQ(Play({kTurnStarted, refused, refused, refused, kTurnCompleted}), "succeeded");

  const auto limited = [&](const std::string& message) {
    Begin(v1::AGENT_KIND_CODEX);
    Play({absl::Substitute(
        R"({"method":"turn/completed","params":{"turn":{"status":"failed","error":{"codexErrorInfo":"usageLimitExceeded","message":$0}}}})",
        Quote(message))});
    return progress().failure.kind();
  };
  EXPECT_EQ(limited("You've hit your usage limit. Upgrade to Plus to continue using Codex"),
            v1::FAILURE_KIND_RATE_LIMIT);
  EXPECT_EQ(limited("To use Codex with your ChatGPT plan, upgrade to Plus"),
            v1::FAILURE_KIND_SIGN_IN);
  EXPECT_THAT(progress().failure.summary(), HasSubstr("no credit or plan"));
}

TEST_F(AgentEndingTest, OpenCodeGoesOnAfterCompactingAFullContext) {
  Begin(v1::AGENT_KIND_OPENCODE);
  EXPECT_EQ(Play({kStepStart, kOverflow, kStepStart, kStepStop}), "working");
  EXPECT_EQ(Wait(absl::Hours(1)), "working");
  Play({kStepStart, kStepStop, R"({"type":"platy_step","part":{"sessionID":"s","cost":1}})",
        R"({"type":"platy_step","part":{"sessionID":"child","cost":5}})"});
  EXPECT_EQ(Exit(), "succeeded");
  EXPECT_EQ(progress().usage.cost_usd(), 7);

  Begin(v1::AGENT_KIND_OPENCODE);
  Play({kStepStart, kStepStop, kOverflow});
  EXPECT_EQ(Exit(), "OpenCode failed: ContextOverflowError");
}

TEST_F(AgentEndingTest, OpenCodeThatStopsAndNeverExitsSucceedsUnlessItIsBusy) {
  Begin(v1::AGENT_KIND_OPENCODE);
  Play({kStepStart, kStepStop, R"({"type":"platy_status","status":{"type":"busy"}})"});
  EXPECT_EQ(Wait(absl::Minutes(1)), "working");
  Play({kStepStart, kStepStop});
  EXPECT_EQ(Wait(absl::Minutes(1)), "succeeded");
}

TEST_F(AgentEndingTest, OpenCodeIsNotLeftToSleepOutALimit) {
  Begin(v1::AGENT_KIND_OPENCODE);
  EXPECT_EQ(Play({OpenCodeRetries("Too Many Requests", absl::Seconds(2)),
                  OpenCodeRetries("Bad Gateway", absl::Seconds(30))}),
            "working");
  EXPECT_THAT(Play({OpenCodeRetries("no more", absl::Hours(2))}), HasSubstr("rate-limited"));
  EXPECT_GT(progress().failure.retry_after_ms(), 3'600'000);
}

TEST_F(AgentEndingTest, AnOlderPiMayRetryOrCompactAfterAnError) {
  for (const char* recovery :
       {R"({"type":"auto_retry_start"})", R"({"type":"compaction_start"})"}) {
    Begin(v1::AGENT_KIND_PI);
    Play({PiSays("error", "Connection error."), kAgentEnd, recovery});
    EXPECT_EQ(Wait(absl::Hours(1)), "working");
    EXPECT_EQ(Play({PiSays("stop"), kAgentEnd}), "succeeded");
  }
  Begin(v1::AGENT_KIND_PI);
  Play({PiSays("error", "400 no such model"), kAgentEnd});
  EXPECT_EQ(Wait(absl::Minutes(1)), "Pi failed: 400 no such model");
}

TEST_F(AgentEndingTest, PiPausesForAsLongAsItsLimitSays) {
  Begin(v1::AGENT_KIND_PI);
  Play({PiSays("error", "You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min."),
        kAgentEnd});
  EXPECT_EQ(progress().failure.kind(), v1::FAILURE_KIND_RATE_LIMIT);
  EXPECT_EQ(progress().failure.retry_after_ms(), 42 * 60'000);
}

TEST(ProviderErrorTest, ProseIsReadAsWhatItIs) {
  const std::pair<const char*, ProviderError> cases[] = {
      {"429: slow down", ProviderError::kLimit},
      {"Mistral API error (429): {}", ProviderError::kLimit},
      {"You exceeded your current quota. RESOURCE_EXHAUSTED", ProviderError::kLimit},
      {"429 You exceeded your current quota, check your plan", ProviderError::kUnpaid},
      {"429: insufficient_quota", ProviderError::kUnpaid},
      {"Mistral API error (401): no", ProviderError::kBadKey},
      {"No API key found for anthropic", ProviderError::kBadKey},
      {"400 API key not valid. Please pass a valid API key.", ProviderError::kBadKey},
      {"400 unknown field rate_limit", ProviderError::kOther},
      {"the prompt has 429 tokens too many", ProviderError::kOther},
      {"4290 files", ProviderError::kOther}};
  for (const auto& [message, meaning] : cases)
    EXPECT_EQ(ReadProviderError(0, message), meaning) << message;

  EXPECT_EQ(WaitNamedIn("Please try again in 1m30s."), absl::Seconds(90));
  EXPECT_EQ(WaitNamedIn("try again in 2 days 3 hours"), absl::Hours(51));
  EXPECT_EQ(WaitNamedIn("Please retry in 250ms"), absl::Milliseconds(250));
  EXPECT_EQ(WaitNamedIn("Try again in a moment"), absl::ZeroDuration());
}

}  // namespace
}  // namespace platy
