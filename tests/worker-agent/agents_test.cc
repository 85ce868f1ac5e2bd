#include "tests/support/checks.h"
#include "tests/support/proto_text.h"
#include "tests/support/test_project.h"
#include "worker-agent/agents/agent.h"
#include "worker-agent/secrets.h"

namespace platy {
namespace {

std::unique_ptr<Agent> Play(v1::AgentKind kind, std::initializer_list<std::string> events,
                            AgentSetup setup = {}) {
  setup.settings.set_kind(kind);
  std::unique_ptr<Agent> agent = NewAgent(std::move(setup));
  for (const std::string& event : events) agent->OnLine(event);
  return agent;
}

TEST(AdapterTest, ClaudeIsJudgedByItsResultAndSurvivesAnyOtherLine) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  const std::string result =
      R"({"is_error":false,"result":"Done","total_cost_usd":0.5,"type":"result",)"
      R"("usage":{"input_tokens":3,"cache_read_input_tokens":4,"output_tokens":5}})";
  const auto agent = Play(
      v1::AGENT_KIND_CLAUDE,
      {R"({"type":"novel"})", "not json", R"({"type":"assistant","message":7})",
       R"({"type":"assistant","message":{"content":[{"type":"tool_use","input":)" + deep + "}]}}",
       result});
  const AgentProgress& progress = agent->progress();
  EXPECT_TRUE(progress.concluded);
  EXPECT_EQ(progress.failure.kind(), v1::FAILURE_KIND_UNSPECIFIED);
  EXPECT_EQ(progress.answer, "Done");
  EXPECT_EQ(ProtoText(progress.usage),
            "input_tokens: 7 output_tokens: 5 cost_usd: 0.5 cached_input_tokens: 4");

  const auto failed =
      Play(v1::AGENT_KIND_CLAUDE,
           {R"({"type":"result","subtype":"success","is_error":true,"result":"API Error: 500"})"});
  EXPECT_EQ(failed->progress().failure.summary(), "Claude Code failed: API Error: 500");
}

TEST(AdapterTest, GuidanceThatComesTooLateForATurnGetsAnother) {
  const auto agent =
      Play(v1::AGENT_KIND_CODEX, {R"({"method":"turn/started","params":{"turn":{"id":"1"}}})"});
  const std::string done =
      R"({"method":"turn/completed","params":{"turn":{"status":"completed"}}})";
  EXPECT_TRUE(agent->Say("one more thing"));
  agent->progress().input.clear();
  agent->OnLine(done);
  EXPECT_FALSE(agent->progress().concluded);
  EXPECT_THAT(agent->progress().input, AllOf(HasSubstr("turn/start"), HasSubstr("one more thing")));
  agent->OnLine(
      R"({"method":"item/started","params":{"item":{"type":"userMessage","content":[{"text":"one more thing"}]}}})");
  agent->OnLine(done);
  EXPECT_TRUE(agent->progress().concluded);
  EXPECT_FALSE(agent->Say("too late"));
}

TEST(AdapterTest, ARateLimitIsToldFromAnAccountWithoutCredit) {
  const v1::Failure limited =
      Play(
          v1::AGENT_KIND_OPENCODE,
          {R"({"type":"error","error":{"data":{"statusCode":429,"responseHeaders":{"retry-after":"7"}}}})"})
          ->progress()
          .failure;
  EXPECT_EQ(limited.kind(), v1::FAILURE_KIND_RATE_LIMIT);
  EXPECT_EQ(limited.retry_after_ms(), 7000);
  const v1::Failure unpaid =
      Play(
          v1::AGENT_KIND_OPENCODE,
          {R"({"type":"error","error":{"data":{"statusCode":429,"message":"insufficient_quota"}}})"})
          ->progress()
          .failure;
  EXPECT_EQ(unpaid.kind(), v1::FAILURE_KIND_SIGN_IN);
}

TEST(AdapterTest, AnAgentThatMayNeverAskIsRefusedAtOnce) {
  AgentSetup setup;
  setup.settings.set_ask(v1::ASKING_NEVER);
  const auto agent =
      Play(v1::AGENT_KIND_CLAUDE,
           {R"({"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool"}})"},
           setup);
  EXPECT_THAT(agent->progress().requests, IsEmpty());
  EXPECT_THAT(agent->progress().input, HasSubstr(R"("behavior":"deny")"));
}

TEST(AdapterTest, AReadOnlyTaskGetsOnlyToolsThatRead) {
  AgentSetup setup;
  const TestProject project;
  setup.scratch = project.scratch();
  setup.limits.set_no_edits(true);
  setup.limits.set_no_shell(true);
  setup.limits.set_no_web(true);
  EXPECT_THAT(Must(Play(v1::AGENT_KIND_CLAUDE, {}, setup)->Start("", {})).argv,
              Contains("Read,Glob,Grep"));
  EXPECT_THAT(
      Must(Play(v1::AGENT_KIND_OPENCODE, {}, setup)->Start("", {})).more_env["OPENCODE_PERMISSION"],
      HasSubstr(R"("edit":"deny","bash":"deny")"));
  EXPECT_THAT(Play(v1::AGENT_KIND_CODEX, {R"({"id":"initialize 1"})"}, setup)->progress().input,
              HasSubstr(R"("sandbox":"read-only")"));
}

TEST(SecretsTest, MasksLongValuesFromFilesAndTheEnvironment) {
  Secrets secrets;
  secrets.AddFrom(
      "# a comment\r\nexport DB='hunter2hunter2' # mine\r\nDEBUG=1\nkey: yaml-secret\n");
  secrets.AddFrom(Environment{{"MY_TOKEN", "tok-12345678"}, {"HOME", "/home/someone"}});
  EXPECT_EQ(secrets.Mask("hunter2hunter2 yaml-secret tok-12345678 1 /home/someone"),
            "[masked] [masked] [masked] 1 /home/someone");
}

TEST(SecretsTest, ASecretThatIsShortOrMadeOfWordsIsStillOne) {
  for (const char* line :
       {"DB_PASSWORD=Tr0ub4!", "SIGNING_KEY_PROD=correct-horse", "WALLET=one two three four"}) {
    Secrets secrets;
    secrets.AddFrom(line);
    EXPECT_THAT(secrets.Mask(line), HasSubstr("[masked]")) << line;
    EXPECT_TRUE(Secrets::MayBeIn(line)) << line;
  }
}

}  // namespace
}  // namespace platy
