#include "tests/support/checks.h"
#include "worker-agent/agents/claude.h"
#include "worker-agent/secrets.h"

namespace platy {
namespace {

AgentReport Play(std::initializer_list<const char*> events, int exit_status) {
  const std::unique_ptr<Agent> agent = NewClaudeAgent({});
  for (const char* event : events) agent->OnEvent(event);
  return agent->Report(exit_status);
}

TEST(ClaudeTest, IsJudgedByItsResultAndNotItsExitStatus) {
  const AgentReport report =
      Play({R"({"type":"novel"})", "not json", R"({"type":"assistant","message":7})",
            R"({"is_error":false,"result":"Done","total_cost_usd":0.5,"type":"result",)"
            R"("usage":{"input_tokens":3,"cache_read_input_tokens":4,"output_tokens":5}})"},
           1);
  EXPECT_EQ(report.failure.kind(), v1::FAILURE_KIND_UNSPECIFIED);
  EXPECT_EQ(report.answer, "Done");
  EXPECT_EQ(report.usage.ShortDebugString(), "input_tokens: 7 output_tokens: 5 cost_usd: 0.5");

  EXPECT_EQ(Play({}, 0).failure.summary(), "Claude Code exited with status 0 and no result");
  EXPECT_EQ(
      Play({R"({"type":"result","subtype":"success","is_error":true,"result":"API Error: 429"})"},
           0)
          .failure.summary(),
      "Claude Code failed: API Error: 429");
}

TEST(SecretsTest, MasksLongValuesFromFilesAndTheEnvironment) {
  Secrets secrets;
  secrets.AddFrom(
      "# a comment\r\nexport DB='hunter2hunter2' # mine\r\nDEBUG=1\nkey: yaml-secret\n");
  secrets.AddFrom(Environment{{"MY_TOKEN", "tok-12345678"}, {"HOME", "/home/someone"}});
  EXPECT_EQ(secrets.Mask("hunter2hunter2 yaml-secret tok-12345678 1 /home/someone"),
            "[masked] [masked] [masked] 1 /home/someone");
}

}  // namespace
}  // namespace platy
