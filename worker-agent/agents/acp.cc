// Any agent that speaks version 1 of the Agent Client Protocol: JSON-RPC, one message a line. The
// reply to a prompt ends the turn. Platy offers no files and no terminal, so it uses its own.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/version.h"
#include "worker-agent/agents/acp_permissions.h"
#include "worker-agent/agents/acp_programs.h"
#include "worker-agent/agents/adapters.h"

namespace platy {
namespace {

constexpr char kAuthenticationRequired[] = "-32000";
constexpr size_t kRecordBytes = 64 << 10;
constexpr size_t kLongestMessage = 1 << 20;
constexpr size_t kCallsRemembered = 1000;
// An agent may forget all of a turn that was cut short, the brief included. Gemini does.
constexpr char kCutShort[] = "(The turn was cut short here.)\n";
constexpr char kCancelled[] = R"({"outcome":{"outcome":"cancelled"}})";

// The result that picks the first of these kinds that is on offer.
std::string Choosing(const JsonValue& options, std::initializer_list<const char*> kinds) {
  for (const char* kind : kinds) {
    for (const JsonValue& option : options.items()) {
      if (option["kind"].text() != kind) continue;
      return absl::Substitute(R"({"outcome":{"outcome":"selected","optionId":$0}})",
                              Quote(option["optionId"].text()));
    }
  }
  return kCancelled;
}

class AcpAgent : public Agent {
 public:
  using Agent::Agent;

  absl::StatusOr<Launch> Start(const std::string& prompt,
                               const v1::Conversation& earlier) override {
    prompt_ = prompt;
    earlier_ = earlier;
    record_ = earlier.transcript();
    Call(
        "initialize",
        absl::Substitute(
            R"({"protocolVersion":1,"clientCapabilities":{},"clientInfo":{"name":"platy","version":$0}})",
            Quote(kVersion)));
    Launch launch = {CommandWith(program_.arguments), program_.variables, /*listens=*/true};
    std::erase_if(launch.more_env,
                  [&](const auto& entry) { return setup().env.count(entry.first) != 0; });
    if (!program_.model_variable.empty() && !setup().settings.model().empty()) {
      launch.more_env[program_.model_variable] = setup().settings.model();
    }
    return launch;
  }

  void OnExit(int /*exit_status*/) override { EndMessage(); }

  bool Interrupt() override {
    interrupted_ = true;
    Cancel();
    return in_turn();
  }

  // The protocol cannot move a session to another folder or machine, so Platy keeps a record too.
  absl::StatusOr<v1::Conversation> SaveConversation() override {
    v1::Conversation conversation;
    conversation.set_id(session_id_);
    conversation.set_transcript(Tail(record_ + (unfinished_ ? kCutShort : ""), kRecordBytes));
    return conversation;
  }

 private:
  struct Request {
    std::string call_id;
    // The results that grant and refuse it.
    std::string yes, no;
  };

  bool in_turn() const { return awaited_ == "session/prompt"; }

  // One call is open at a time.
  void Call(const std::string& method, const std::string& params) {
    awaited_ = method;
    Send(absl::Substitute(R"({"jsonrpc":"2.0","id":$0,"method":"$1","params":$2})", ++call_id_,
                          method, params));
  }

  void Reply(const std::string& id, const std::string& result) {
    Send(absl::Substitute(R"({"jsonrpc":"2.0","id":$0,"result":$1})", id, result));
  }

  void OnEvent(const JsonValue& event) override {
    const std::string method = event["method"].text();
    const JsonValue id = event["id"];
    const JsonValue params = event["params"];
    if (method.empty()) {
      if (id.count() == call_id_ && !awaited_.empty()) OnReply(std::exchange(awaited_, ""), event);
    } else if (!id.exists()) {
      // Loading a session replays its history, which is no news.
      if (method == "session/update" && in_turn()) OnUpdate(params["update"]);
      if (method == "$/cancel_request") Drop(params["requestId"].json());
    } else if (method == "session/request_permission") {
      OnPermissionRequest(id.json(), params);
    } else {
      Send(absl::Substitute(
          R"({"jsonrpc":"2.0","id":$0,"error":{"code":-32601,"message":"Method not found"}})",
          id.json()));
    }
  }

  void OnReply(const std::string& method, const JsonValue& reply) {
    const JsonValue result = reply["result"];
    if (reply["error"].exists()) return OnError(method, reply["error"]);
    if (method == "initialize") return OnInitialized(result);
    if (method == "session/prompt") return OnTurnEnded(result);
    if (method == "session/set_config_option") return SendBrief();
    resumed_ = method != "session/new";
    session_id_ = resumed_ ? earlier_.id() : result["sessionId"].text();
    Log(absl::StrCat("ACP session ", session_id_));
    ChooseModel(result["configOptions"]);
  }

  void OnError(const std::string& method, const JsonValue& error) {
    EndMessage();
    std::string message = error["message"].text();
    if (const JsonValue data = error["data"]; data.exists()) {
      absl::StrAppend(&message, ": ", Or(data.text(), Or(data["details"].text(), data.json())));
    }
    if (method == "session/load" || method == "session/resume") {
      Log("it cannot take its session up here, and gets a record of it instead: " + message);
      return OpenSession("session/new");
    }
    // Some agents answer a cancel with an error.
    if (method == "session/prompt" && cancelling_ && !interrupted_) return PromptWithGuidance();
    // `authenticate` is never called: it may open a browser, or replace the user's sign-in.
    if (error["code"].json() == kAuthenticationRequired) {
      return Fail(v1::FAILURE_KIND_SIGN_IN, message);
    }
    if (method == "session/set_config_option") return RefuseModel(message);
    // The protocol has no code for a limit. Gemini passes the HTTP status on.
    const int64_t code = error["code"].count();
    FailRequest(code >= 400 && code < 600 ? code : 0, message);
  }

  void OnInitialized(const JsonValue& result) {
    if (result["protocolVersion"].count() != 1) {
      return Fail(
          v1::FAILURE_KIND_AGENT_UNUSABLE,
          absl::StrCat("it speaks version ", result["protocolVersion"].json(),
                       " of the Agent Client Protocol; install a release that speaks version 1"));
    }
    const JsonValue can = result["agentCapabilities"];
    if (earlier_.id().empty()) return OpenSession("session/new");
    if (can["sessionCapabilities"]["resume"].exists()) return OpenSession("session/resume");
    OpenSession(can["loadSession"].is(true) ? "session/load" : "session/new");
  }

  void OpenSession(const std::string& method) {
    std::string server;
    if (const std::vector<std::string>& command = setup().mcp_server; !command.empty()) {
      // A server may get only the variables that are named here, and its checks need them all.
      std::vector<std::string> variables;
      for (const auto& [name, value] : setup().env) {
        variables.push_back(
            absl::Substitute(R"({"name":$0,"value":$1})", Quote(name), Quote(value)));
      }
      server = absl::Substitute(R"({"name":"platy","command":$0,"args":$1,"env":[$2]})",
                                Quote(command[0]), QuoteList({command.begin() + 1, command.end()}),
                                absl::StrJoin(variables, ","));
    }
    Call(method, absl::Substitute(
                     R"({$0"cwd":$1,"mcpServers":[$2]})",
                     method == "session/new" ? "" : R"("sessionId":)" + Quote(earlier_.id()) + ",",
                     Quote(setup().worktree), server));
  }

  void ChooseModel(const JsonValue& options) {
    const std::string& model = setup().settings.model();
    if (model.empty() || !program_.model_variable.empty()) return SendBrief();
    for (const JsonValue& option : options.items()) {
      if (option["category"].text() != "model") continue;
      return Call("session/set_config_option",
                  absl::Substitute(R"({"sessionId":$0,"configId":$1,"value":$2})",
                                   Quote(session_id_), Quote(option["id"].text()), Quote(model)));
    }
    RefuseModel("it offers no choice; remove `model`, and name the model in its `command`");
  }

  void RefuseModel(const std::string& why) {
    Fail(v1::FAILURE_KIND_AGENT_UNUSABLE,
         absl::StrCat("the model \"", setup().settings.model(), "\" cannot be set: ", why));
  }

  std::string RecordAndBrief() const {
    if (record_.empty()) return prompt_;
    return absl::StrCat(
        "This is the end of a record of what you have said and done so far.\n\n<record>\n", record_,
        "</record>\n\n", prompt_);
  }

  void SendBrief() {
    Prompt(resumed_ && !absl::EndsWith(record_, kCutShort) ? prompt_ : RecordAndBrief());
  }

  void Prompt(const std::string& text) {
    unfinished_ = true;
    cancelling_ = false;
    spoke_last_ = false;
    calls_.clear();
    Call("session/prompt",
         absl::Substitute(R"({"sessionId":$0,"prompt":[{"type":"text","text":$1}]})",
                          Quote(session_id_), Quote(text)));
  }

  void PromptWithGuidance() {
    const std::string guidance = absl::StrJoin(unread(), "\n\n");
    NoteRead(guidance);
    Prompt(absl::StrCat(unfinished_ ? RecordAndBrief() + "\n\n" : "",
                        "A person adds this. Go on with the task, taking it into account.\n\n",
                        guidance));
    Record("guidance: " + guidance);
  }

  void OnTurnEnded(const JsonValue& result) {
    EndMessage();
    CountTurn(result["usage"]);
    while (!requests_.empty()) Drop(requests_.begin()->first);
    const std::string reason = result["stopReason"].text();
    if (reason == "cancelled" && cancelling_ && !interrupted_) return PromptWithGuidance();
    if (reason != "end_turn" || interrupted_) {
      return Fail(v1::FAILURE_KIND_AGENT,
                  absl::StrCat("it stopped for the reason \"", reason, "\""));
    }
    unfinished_ = false;
    progress().began = true;
    if (!unread().empty()) return PromptWithGuidance();
    if (program_.hides_bad_replies && !spoke_last_ && !std::exchange(asked_to_go_on_, true)) {
      return Prompt("Your last reply was empty. Go on with the task, or say that it is done.");
    }
    Succeed();
  }

  // These counts replace the estimate of the turn. Some agents count cached input apart.
  void CountTurn(const JsonValue& counts) {
    const int64_t estimate = std::exchange(estimate_, 0);
    if (!counts.exists()) return;
    v1::Usage& usage = progress().usage;
    usage.set_input_tokens(std::max<int64_t>(usage.input_tokens() - estimate, 0));
    const int64_t output = counts["outputTokens"].count() + counts["thoughtTokens"].count();
    AddTokens(std::max(counts["inputTokens"].count(), counts["totalTokens"].count() - output),
              counts["cachedReadTokens"].count(), output);
  }

  void OnUpdate(const JsonValue& update) {
    const std::string type = update["sessionUpdate"].text();
    if (type == "agent_message_chunk") return OnChunk(update);
    if (type == "tool_call" || type == "tool_call_update") return OnToolCall(update);
    if (type != "usage_update") return;
    if (program_.updates_usage_for_each_request) {
      const int64_t before = progress().usage.input_tokens();
      AddTokens(update["used"].count(), 0, 0);
      estimate_ += progress().usage.input_tokens() - before;
    }
    if (update["cost"]["currency"].text() != "USD") return;
    // The total is the session's, unless the agent has started it from zero again.
    const double total = update["cost"]["amount"].number();
    if (!charged_before_) {
      charged_before_ = resumed_ && total >= earlier_.charged_usd() ? earlier_.charged_usd() : 0;
    }
    progress().usage.set_cost_usd(std::max(total - *charged_before_, progress().usage.cost_usd()));
  }

  void OnChunk(const JsonValue& chunk) {
    const std::string id = chunk["messageId"].text();
    if (std::exchange(message_id_, id) != id || message_.size() > kLongestMessage) EndMessage();
    message_ += chunk["content"]["text"].text();
    progress().began = true;
  }

  // A message is logged whole, since a secret may lie across two chunks.
  void EndMessage() {
    if (message_.empty()) return;
    spoke_last_ = true;
    Log(progress().answer = std::exchange(message_, ""));
    Record(progress().answer);
  }

  void OnToolCall(const JsonValue& update) {
    const std::string id = update["toolCallId"].text();
    const std::string status = update["status"].text();
    if (update["sessionUpdate"].text() == "tool_call" || calls_.count(id) != 0) NoteCall(update);
    if (status != "completed" && status != "failed") return;
    for (const JsonValue& part : update["content"].items()) {
      const std::string output = part["content"]["text"].text();
      LogOutput(output);
      Record(output);
    }
    calls_.erase(id);
    CancelForGuidance();
  }

  const AcpToolCall& NoteCall(const JsonValue& fields) {
    EndMessage();
    spoke_last_ = false;
    progress().began = true;
    if (calls_.size() > kCallsRemembered) calls_.clear();
    const auto [entry, is_new] = calls_.try_emplace(fields["toolCallId"].text());
    AcpToolCall& call = entry->second;
    call.Update(fields);
    if (is_new) {
      LogCall(call.kind, call.Describe());
      Record(absl::StrCat("> ", call.kind, " ", call.Describe()));
    }
    return call;
  }

  void Record(absl::string_view text) {
    if (text.empty()) return;
    absl::StrAppend(&record_, Tail(text, kRecordBytes / 16), "\n");
    if (record_.size() > 2 * kRecordBytes) record_ = Tail(record_, kRecordBytes);
  }

  void OnPermissionRequest(const std::string& id, const JsonValue& params) {
    if (cancelling_) return Reply(id, kCancelled);
    const AcpToolCall call = NoteCall(params["toolCall"]);
    const Request request = {params["toolCall"]["toolCallId"].text(),
                             Choosing(params["options"], {"allow_once", "allow_always"}),
                             Choosing(params["options"], {"reject_once", "reject_always"})};
    switch (PermissionFor(call, setup())) {
      case Permission::kAllow:
        return Reply(id, request.yes);
      case Permission::kRefuse:
        Log("rejected: this task may not use such a tool");
        calls_.erase(request.call_id);
        return Reply(id, request.no);
      case Permission::kAsk:
        requests_[id] = request;
        return Ask(id, call.kind, call.Describe());
    }
  }

  void SendAnswer(const v1::ToolAnswer& answer) override {
    const auto entry = requests_.extract(answer.id());
    if (entry.empty()) return;
    Reply(answer.id(), answer.approved() ? entry.mapped().yes : entry.mapped().no);
    if (answer.approved()) return;
    calls_.erase(entry.mapped().call_id);
    // A refusal has no room for a reason. Only a person's is worth interrupting the turn for.
    if (setup().settings.ask() != v1::ASKING_NEVER)
      Say("Your request was rejected: " + answer.reason());
    CancelForGuidance();
  }

  void Drop(const std::string& id) {
    const auto entry = requests_.extract(id);
    if (entry.empty()) return;
    Withdraw(entry.key());
    Reply(entry.key(), kCancelled);
  }

  bool SendGuidance(const std::string& /*text*/) override {
    if (!in_turn() || interrupted_) return false;
    if (calls_.empty()) Cancel();
    return true;
  }

  // A turn takes no more input, so guidance ends it and starts the next. A running tool finishes
  // first.
  void CancelForGuidance() {
    if (calls_.empty() && !unread().empty()) Cancel();
  }

  void Cancel() {
    if (!in_turn() || std::exchange(cancelling_, true)) return;
    Send(
        absl::Substitute(R"({"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":$0}})",
                         Quote(session_id_)));
    while (!requests_.empty()) Drop(requests_.begin()->first);
  }

  const AcpProgram program_ = AcpProgramOf(setup().settings);
  std::string prompt_;
  v1::Conversation earlier_;
  std::string session_id_;
  bool resumed_ = false;
  // Of the open call. The method is empty if there is none.
  int call_id_ = 0;
  std::string awaited_;
  // The newest turn has not reached its end.
  bool unfinished_ = false;
  bool cancelling_ = false;
  bool interrupted_ = false;
  // The message that is coming in.
  std::string message_;
  std::string message_id_;
  // No tool call has followed the turn's last message.
  bool spoke_last_ = false;
  bool asked_to_go_on_ = false;
  std::string record_;
  // The tokens of this turn so far, counted as input.
  int64_t estimate_ = 0;
  std::optional<double> charged_before_;
  // Those that are open, by their ids.
  std::map<std::string, AcpToolCall> calls_;
  std::map<std::string, Request> requests_;
};

}  // namespace

std::unique_ptr<Agent> NewAcpAgent(AgentSetup setup) {
  return std::make_unique<AcpAgent>(std::move(setup));
}

}  // namespace platy
