// The adapter for the Agent Client Protocol, against a scripted agent.
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "common/base/agent_kinds.h"
#include "coordinator/backlog/config.h"
#include "tests/support/proto_text.h"
#include "tests/support/test_project.h"
#include "worker-agent/agents/agent.h"
#include "worker-agent/agents/state_folders.h"

namespace platy {
namespace {

constexpr char kEndTurn[] = R"({"stopReason":"end_turn"})";
constexpr char kCancelledTurn[] = R"({"stopReason":"cancelled"})";
constexpr char kModels[] = R"({"sessionId":"s","configOptions":[{"id":"m","category":"model"}]})";

class AcpTest : public testing::Test, protected TestProject {
 protected:
  AcpTest() {
    setup_.settings.set_kind(v1::AGENT_KIND_ACP);
    setup_.settings.set_ask(v1::ASKING_OUTSIDE);
    setup_.settings.add_command("scripted");
    setup_.worktree = root();
    setup_.env = {{"PATH", "/bin"}};
    setup_.mcp_server = {"/bin/platy", "agent-mcp"};
  }

  // Each of these returns what Platy has sent since the last.
  std::string Sent() {
    std::string sent = std::exchange(progress().input, "");
    all_sent_ += sent;
    return sent;
  }
  std::string Play(const std::string& message) {
    agent_->OnLine(message);
    return Sent();
  }
  // To the newest call.
  std::string Reply(const std::string& value, const char* key = "result") {
    return Play(absl::Substitute(R"({"id":$0,"$1":$2})", ++replies_, key, value));
  }
  std::string Update(const std::string& update) {
    return Play(absl::Substitute(R"({"method":"session/update","params":{"update":$0}})", update));
  }
  std::string Initialize(const std::string& capabilities = "{}",
                         const v1::Conversation& earlier = {}) {
    agent_ = NewAgent(setup_);
    replies_ = 0;
    launch_ = Must(agent_->Start("The brief", earlier));
    return Reply(absl::Substitute(R"({"protocolVersion":1,"agentCapabilities":$0})", capabilities));
  }
  std::string BeginTurn() {
    Initialize();
    return Reply(R"({"sessionId":"s"})");
  }
  void Speak(const std::string& text) {
    Update(absl::Substitute(R"({"sessionUpdate":"agent_message_chunk","content":{"text":$0}})",
                            Quote(text)));
  }
  std::string Request(const std::string& fields) {
    return Play(absl::Substitute(
        R"({"id":"p","method":"session/request_permission","params":{"toolCall":{"toolCallId":"t",$0},"options":[)"
        R"({"optionId":"ever","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}})",
        fields));
  }

  // "yes", "no" or "asks".
  std::string Decision(const std::string& fields) {
    BeginTurn();
    const std::string sent = Request(fields);
    if (!progress().requests.empty()) return "asks";
    return Must(mcp::ParseJson(sent))["result"]["outcome"]["optionId"];
  }

  static std::string Edit(const std::string& path) {
    return absl::Substitute(R"("kind":"edit","locations":[{"path":$0}])", Quote(path));
  }

  AgentProgress& progress() { return agent_->progress(); }

  AgentSetup setup_;
  std::unique_ptr<Agent> agent_;
  Launch launch_;
  int replies_ = 0;
  std::string all_sent_;
};

TEST_F(AcpTest, TheLastMessageIsTheAnswerAndOnlyEndTurnIsSuccess) {
  EXPECT_THAT(BeginTurn(), HasSubstr("The brief"));
  Speak("First");
  Update(R"({"sessionUpdate":"tool_call","toolCallId":"t","kind":"execute","title":"make"})");
  Speak("All ");
  Speak("done");
  Update(R"({"sessionUpdate":"usage_update","used":900,"cost":{"amount":0.5,"currency":"USD"}})");
  Reply(
      R"({"stopReason":"end_turn","usage":{"inputTokens":3,"cachedReadTokens":4,"outputTokens":5,"totalTokens":12}})");
  EXPECT_TRUE(progress().concluded);
  EXPECT_EQ(progress().failure.summary(), "");
  EXPECT_EQ(progress().answer, "All done");
  EXPECT_THAT(progress().log, HasSubstr("First\n> execute make\nAll done\n"));
  EXPECT_EQ(ProtoText(progress().usage),
            "input_tokens: 7 output_tokens: 5 cost_usd: 0.5 cached_input_tokens: 4");

  for (const char* reason : {"max_tokens", "refusal", "cancelled"}) {
    BeginTurn();
    Reply(absl::Substitute(R"({"stopReason":"$0"})", reason));
    EXPECT_THAT(progress().failure.summary(), HasSubstr(reason));
  }
}

TEST_F(AcpTest, ErrorsAreToldApart) {
  const std::pair<const char*, v1::FailureKind> cases[] = {
      {R"({"code":-32000,"message":"Authentication required"})", v1::FAILURE_KIND_SIGN_IN},
      {R"({"code":429,"message":"Later"})", v1::FAILURE_KIND_RATE_LIMIT},
      {R"({"code":-32603,"message":"Internal","data":{"details":"rate limit"}})",
       v1::FAILURE_KIND_RATE_LIMIT},
      {R"({"code":-32603,"message":"Internal"})", v1::FAILURE_KIND_AGENT}};
  for (const auto& [error, kind] : cases) {
    BeginTurn();
    Reply(error, "error");
    EXPECT_EQ(progress().failure.kind(), kind) << error;
  }
  agent_ = NewAgent(setup_);
  Must(agent_->Start("", {}));
  Play(R"({"id":1,"result":{"protocolVersion":2}})");
  EXPECT_EQ(progress().failure.kind(), v1::FAILURE_KIND_AGENT_UNUSABLE);
}

TEST_F(AcpTest, PermissionsFollowAskAndTheTasksLimits) {
  const std::string command = R"("kind":"execute","title":"platy_x")";
  Sh(R"(ln -s "$HOME" link)");
  EXPECT_EQ(Decision(Edit(root() + "/new/file")), "yes");
  EXPECT_EQ(Decision(command), "yes");
  for (const std::string& outside :
       {Edit("../x"), Edit(root() + "2/x"), Edit("link/x"), Edit("~/x"),
        std::string(R"("kind":"edit")"), std::string(R"("kind":"fetch")"),
        std::string(R"("title":"mcp__platypus__x")")}) {
    EXPECT_EQ(Decision(outside), "asks") << outside;
  }

  setup_.settings.set_ask(v1::ASKING_ALWAYS);
  EXPECT_EQ(Decision(Edit("file")), "asks");
  EXPECT_EQ(Decision(command), "asks");
  EXPECT_EQ(Decision(R"("kind":"read","rawInput":{"path":"file"})"), "yes");
  for (const char* title :
       {"mcp__platy__report_result", "platy-report_result", "report_result (platy MCP Server)"})
    EXPECT_EQ(Decision(absl::StrCat(R"("title":)", Quote(title))), "yes") << title;

  setup_.settings.set_ask(v1::ASKING_NEVER);
  EXPECT_EQ(Decision(Edit("file")), "yes");
  EXPECT_EQ(Decision(Edit("../x")), "no");
  setup_.limits.set_no_edits(true);
  setup_.limits.set_no_shell(true);
  EXPECT_EQ(Decision(Edit("file")), "no");
  EXPECT_EQ(Decision(command), "no");
}

TEST_F(AcpTest, GuidanceWaitsForTheRunningToolAndThenStartsAnotherTurn) {
  BeginTurn();
  Update(R"({"sessionUpdate":"tool_call","toolCallId":"t","status":"in_progress"})");
  EXPECT_TRUE(agent_->Say("make it blue"));
  EXPECT_EQ(Sent(), "");
  EXPECT_THAT(
      Update(R"({"sessionUpdate":"tool_call_update","toolCallId":"t","status":"completed"})"),
      HasSubstr("session/cancel"));
  EXPECT_THAT(Request(Edit("file")), HasSubstr("cancelled"));
  EXPECT_THAT(Reply(kCancelledTurn), AllOf(HasSubstr("The brief"), HasSubstr("make it blue")));

  // This turn ends before the cancel reaches it.
  EXPECT_TRUE(agent_->Say("and round"));
  EXPECT_THAT(Reply(kEndTurn), AllOf(HasSubstr("and round"), Not(HasSubstr("blue"))));
  EXPECT_FALSE(progress().concluded);
  Reply(kEndTurn);
  EXPECT_TRUE(progress().concluded);
  EXPECT_EQ(progress().failure.summary(), "");
}

TEST_F(AcpTest, AnInterruptCancelsOpenRequestsAndIsNoSuccess) {
  BeginTurn();
  Request(Edit("../x"));
  EXPECT_TRUE(agent_->Interrupt());
  EXPECT_THAT(Sent(), AllOf(HasSubstr("session/cancel"), HasSubstr(R"("outcome":"cancelled")")));
  EXPECT_THAT(progress().requests, IsEmpty());
  Reply(kEndTurn);
  EXPECT_EQ(progress().failure.kind(), v1::FAILURE_KIND_AGENT);
}

TEST_F(AcpTest, AConversationGoesOnInItsSessionOrElseFromARecord) {
  BeginTurn();
  Speak("remember me");
  Reply(kEndTurn);
  v1::Conversation earlier = Must(agent_->SaveConversation());
  earlier.set_charged_usd(2);

  EXPECT_THAT(Initialize(R"({"loadSession":true,"sessionCapabilities":{"resume":{}}})", earlier),
              HasSubstr("session/resume"));
  EXPECT_THAT(Initialize(R"({"loadSession":true})", earlier), HasSubstr("session/load"));
  Speak("replayed");
  EXPECT_THAT(Reply("null"), AllOf(HasSubstr("The brief"), Not(HasSubstr("remember me"))));
  Update(R"({"sessionUpdate":"usage_update","cost":{"amount":3,"currency":"USD"}})");
  Reply(kEndTurn);
  EXPECT_EQ(progress().answer, "");
  EXPECT_EQ(progress().usage.cost_usd(), 1);

  BeginTurn();
  Speak("cut short");
  Reply(kCancelledTurn);
  Initialize(R"({"loadSession":true})", Must(agent_->SaveConversation()));
  EXPECT_THAT(Reply("{}"), HasSubstr("cut short"));

  Initialize(R"({"loadSession":true})", earlier);
  EXPECT_THAT(Reply(R"({"code":-32002,"message":"Not found"})", "error"), HasSubstr("session/new"));
  EXPECT_THAT(Reply(R"({"sessionId":"s2"})"),
              AllOf(HasSubstr("remember me"), HasSubstr("The brief")));
}

TEST_F(AcpTest, AModelIsSetOrTheAgentIsRefused) {
  setup_.settings.set_model("large");
  Initialize();
  EXPECT_THAT(Reply(kModels), HasSubstr(R"("configId":"m","value":"large")"));
  EXPECT_THAT(Reply("{}"), HasSubstr("The brief"));
  EXPECT_EQ(BeginTurn(), "");
  EXPECT_THAT(progress().failure.summary(), HasSubstr("the model \"large\" cannot be set"));
}

TEST_F(AcpTest, GeminiIsCountedAsItWorksAndAskedOnceAboutAnEmptyReply) {
  setup_.settings.set_command(0, "/opt/bin/gemini");
  setup_.settings.set_model("large");
  BeginTurn();
  EXPECT_THAT(launch_.argv, ElementsAre("/opt/bin/gemini", "--acp"));
  EXPECT_EQ(launch_.more_env["GEMINI_MODEL"], "large");
  Update(R"({"sessionUpdate":"usage_update","used":120})");
  EXPECT_EQ(TokensOf(progress().usage), 120);
  EXPECT_THAT(Reply(R"({"stopReason":"end_turn","usage":{"inputTokens":100,"outputTokens":20}})"),
              HasSubstr("reply was empty"));
  EXPECT_EQ(ProtoText(progress().usage), "input_tokens: 100 output_tokens: 20");
  Reply(kEndTurn);
  EXPECT_TRUE(progress().concluded);
}

TEST(AcpConfigTest, ProgramsAreKnownByTheirCommandAndABudgetNeedsUsage) {
  const Config config = ParseConfig(R"(run:
  agents:
    copilot: {command: ./my-script}
    fetched: {kind: acp, command: npx -y @google/gemini-cli@0.72.0 --acp}
    goose: {kind: acp, command: [goose, acp], price: {input: 1, output: 1}}
)");
  EXPECT_THAT(config.problems, IsEmpty());
  EXPECT_EQ(config.agents.at("copilot").kind(), v1::AGENT_KIND_COMMAND);
  EXPECT_STREQ(FactsOf(config.agents.at("fetched")).title, "Gemini CLI");
  EXPECT_THAT(StateFoldersOf(config.agents.at("fetched")), SizeIs(1));
  EXPECT_THAT(ParseConfig("run: {agents: {x: {kind: acp}}}").run_problems,
              ElementsAre(HasSubstr("is needed with `kind: acp`")));

  v1::Budget tokens, dollars;
  tokens.set_tokens(1000);
  dollars.set_usd(1);
  EXPECT_EQ(ObjectionToBudget(config.agents.at("gemini"), tokens), "");
  EXPECT_THAT(ObjectionToBudget(config.agents.at("gemini"), dollars), HasSubstr("gemini.price"));
  EXPECT_EQ(ObjectionToBudget(config.agents.at("goose"), {}), "");
  for (const v1::Budget& budget : {tokens, dollars})
    EXPECT_THAT(ObjectionToBudget(config.agents.at("goose"), budget), HasSubstr("cannot be kept"));
}

// It needs the packages of tests/node.
using RealAgentAcpSchemaTest = AcpTest;

TEST_F(RealAgentAcpSchemaTest, EveryKindOfMessageThatPlatySendsIsValid) {
  v1::Conversation earlier;
  earlier.set_id("s");
  setup_.settings.set_model("large");
  Initialize(R"({"sessionCapabilities":{"resume":{}}})", earlier);
  Initialize(R"({"loadSession":true})", earlier);
  Reply(R"({"code":-32002})", "error");
  Reply(kModels);
  Reply("{}");
  Request(Edit("file"));
  Play(R"({"id":0,"method":"cursor/ask_question"})");
  Request(Edit("../x"));
  agent_->Interrupt();
  Sent();
  for (const char* part :
       {"initialize", "session/resume", "session/load", "session/new", "set_config_option",
        "session/prompt", "selected", "-32601", "session/cancel", "cancelled"}) {
    EXPECT_THAT(all_sent_, HasSubstr(part));
  }

  const std::vector<std::string> check = {"node", kSourceDir + "/tests/node/acp_schema.js", "cat"};
  const Output checked = Try(check, all_sent_);
  EXPECT_EQ(checked.out, all_sent_) << checked.err;
  const Output broken =
      Try(check, R"({"jsonrpc":"2.0","id":1,"method":"session/new","params":{"cwd":"/"}})");
  EXPECT_THAT(broken.err, HasSubstr("mcpServers"));
}

}  // namespace
}  // namespace platy
