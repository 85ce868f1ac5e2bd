// Pi, through `pi --mode rpc`. It exits 0 whatever happens, so its last message decides.
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "worker-agent/agents/adapters.h"
#include "worker-agent/agents/provider_errors.h"

namespace platy {
namespace {

// Pi has no flags for an MCP server or for approvals. Versions before 1.0 have no MCP at all.
constexpr char kExtension[] = R"(export default function (pi) {
  const [command, ...args] = $0;
  if (command) pi.registerMcpServer?.("platy", { command, args, exposure: "direct" });
  const askAbout = $1;
  pi.on("tool_call", async ({ toolName, input }, context) => {
    if (!askAbout.includes(toolName)) return undefined;
    const answer = await context.ui.input("platy:" + toolName, input.command ?? input.path);
    return answer === "approved" ? undefined : { block: true, reason: answer };
  });
}
)";

// For an older Pi to say that it retries or compacts, which it does at once.
constexpr absl::Duration kRecoveryPatience = absl::Seconds(3);

class PiAgent : public Agent {
 public:
  using Agent::Agent;

  absl::StatusOr<Launch> Start(const std::string& prompt,
                               const v1::Conversation& earlier) override {
    const std::string extension = setup().scratch + "/platy.js";
    const bool asks = setup().settings.ask() == v1::ASKING_ALWAYS;
    RETURN_IF_ERROR(
        WriteFile(extension, absl::Substitute(kExtension, QuoteList(setup().mcp_server),
                                              asks ? R"(["bash","edit","write"])" : "[]")));
    std::vector<std::string> argv =
        CommandWith({"--mode", "rpc", "--session", SessionPath(), "--extension", extension});
    if (!setup().settings.model().empty()) {
      argv.insert(argv.end(), {"--model", setup().settings.model()});
    }
    if (const v1::ToolLimits& limits = setup().limits; limits.no_edits() || limits.no_shell()) {
      argv.insert(argv.end(), {"--tools", absl::StrCat("read,grep,find,ls",
                                                       limits.no_edits() ? "" : ",edit,write",
                                                       limits.no_shell() ? "" : ",bash")});
    }
    if (!earlier.transcript().empty()) {
      RETURN_IF_ERROR(
          WriteTranscript(setup().scratch, SessionPath(), MovedHere(earlier.transcript())));
    }
    Send(absl::Substitute(R"({"id":"brief","type":"prompt","message":$0})", Quote(prompt)));
    return Launch{std::move(argv), {}, /*listens=*/true};
  }

  void OnExit(int /*exit_status*/) override {
    if (may_recover_) Judge();
  }

  bool Interrupt() override {
    Send(R"({"type":"abort"})");
    return started_;
  }

  absl::StatusOr<v1::Conversation> SaveConversation() override {
    v1::Conversation conversation;
    if (!Exists(SessionPath())) return conversation;
    ASSIGN_OR_RETURN(*conversation.mutable_transcript(),
                     ReadTranscript(setup().scratch, SessionPath()));
    return conversation;
  }

 private:
  std::string SessionPath() const { return setup().scratch + "/session.jsonl"; }

  // A session works in the directory that its first line names.
  std::string MovedHere(const std::string& transcript) const {
    const std::string header = transcript.substr(0, transcript.find('\n'));
    const std::optional<JsonValue> parsed = JsonValue::ParseObject(header);
    if (!parsed) return transcript;
    return absl::StrReplaceAll(header, {{(*parsed)["cwd"].json(), Quote(setup().worktree)}}) +
           transcript.substr(header.size());
  }

  void OnEvent(const JsonValue& event) override {
    const std::string type = event["type"].text();
    if (type == "message_end") return OnMessage(event["message"]);
    if (type == "extension_ui_request") return OnDialog(event);
    if (type == "tool_execution_start") LogCall(event["toolName"].text(), SubjectOf(event["args"]));
    if (type == "agent_start") started_ = true;
    if (type == "agent_start" || type == "auto_retry_start" || type == "compaction_start")
      ClearAlarm();
    if (type == "compaction_end") CountUsage(event["result"]["usage"]);
    const bool gives_up = (type == "auto_retry_end" && event["success"].is(false)) ||
                          (type == "compaction_end" && !event["willRetry"].is(true));
    if (gives_up && may_recover_) Judge();
    // Only the newer versions say whether they will retry, and when they have settled.
    if (type == "agent_settled") Judge();
    if (type == "agent_end" && !event["willRetry"].exists()) JudgeUnlessItRecovers();
    if (type == "response" && event["id"].text() == "brief" && event["success"].is(false)) {
      FailRequest(0, event["error"].text());
    }
  }

  void OnMessage(const JsonValue& message) {
    const std::string role = message["role"].text();
    const std::string text = TextOf(message["content"]);
    if (role == "user") NoteRead(text);
    if (role == "toolResult") LogOutput(text);
    if (role != "assistant") return;
    CountUsage(message["usage"]);
    may_recover_ = false;
    if (!text.empty()) Log(progress().answer = text);
    stop_reason_ = message["stopReason"].text();
    Log(error_ = message["errorMessage"].text());
  }

  void CountUsage(const JsonValue& usage) {
    const int64_t cached = usage["cacheRead"].count();
    AddTokens(usage["input"].count() + cached + usage["cacheWrite"].count(), cached,
              usage["output"].count());
    progress().usage.set_cost_usd(progress().usage.cost_usd() + usage["cost"]["total"].number());
  }

  void OnDialog(const JsonValue& event) {
    const std::string title = event["title"].text();
    if (absl::string_view tool = title; absl::ConsumePrefix(&tool, "platy:")) {
      Ask(event["id"].text(), std::string(tool), event["placeholder"].text());
    } else {
      Send(absl::Substitute(R"({"type":"extension_ui_response","id":$0,"cancelled":true})",
                            event["id"].json()));
    }
  }

  void JudgeUnlessItRecovers() {
    may_recover_ = stop_reason_ == "error" && ReadProviderError(0, error_) == ProviderError::kOther;
    if (!may_recover_) return Judge();
    SetAlarm(kRecoveryPatience);
  }

  void OnAlarm() override { Judge(); }

  void Judge() {
    if (stop_reason_ != "stop") {
      FailRequest(0, error_.empty()
                         ? absl::StrCat("it stopped for the reason \"", stop_reason_, "\"")
                         : error_);
    } else if (unread().empty()) {
      Succeed();
    }
  }

  bool SendGuidance(const std::string& text) override {
    if (!started_) return false;
    Send(absl::Substitute(R"({"type":"prompt","streamingBehavior":"steer","message":$0})",
                          Quote(text)));
    return true;
  }

  void SendAnswer(const v1::ToolAnswer& answer) override {
    Send(absl::Substitute(R"({"type":"extension_ui_response","id":$0,"value":$1})",
                          Quote(answer.id()),
                          Quote(answer.approved() ? "approved" : "rejected: " + answer.reason())));
  }

  bool started_ = false;
  bool may_recover_ = false;
  // Of the last assistant message.
  std::string stop_reason_;
  std::string error_;
};

}  // namespace

std::unique_ptr<Agent> NewPiAgent(AgentSetup setup) {
  return std::make_unique<PiAgent>(std::move(setup));
}

}  // namespace platy
