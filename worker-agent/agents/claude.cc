// Claude Code, headless, with JSON lines in both directions. A run is judged by its `result` event:
// the exit status is 0 after an interrupt too, and an API failure still has the subtype "success".
#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "common/base/agent_kinds.h"
#include "worker-agent/agents/adapters.h"

namespace platy {
namespace {

// The CLI would go on trying for three minutes. One refusal can be a token being renewed.
constexpr int kMostRefusals = 2;
constexpr int kMostRateLimitRetries = 3;
constexpr absl::Duration kLongestRetryDelay = absl::Seconds(10);
constexpr size_t kMessagesRemembered = 1000;

class ClaudeAgent : public Agent {
 public:
  using Agent::Agent;

  absl::StatusOr<Launch> Start(const std::string& prompt,
                               const v1::Conversation& earlier) override {
    // Without --strict-mcp-config, a headless run would start the repository's MCP servers unasked.
    std::vector<std::string> argv =
        CommandWith({"-p", "--verbose", "--output-format", "stream-json", "--input-format",
                     "stream-json", "--include-partial-messages", "--replay-user-messages",
                     "--permission-prompt-tool", "stdio", "--strict-mcp-config"});
    const auto add = [&](const char* flag, const std::string& value) {
      argv.insert(argv.end(), {flag, value});
    };
    // Unlike bypassPermissions, this also works for root.
    add("--permission-mode", "acceptEdits");
    add("--allowedTools", "Bash,mcp__platy");
    add("--disallowedTools", "AskUserQuestion,EnterPlanMode,EnterWorktree");
    if (setup().settings.ask() == v1::ASKING_ALWAYS) {
      add("--settings", R"({"permissions":{"ask":["Bash","Edit","Write","NotebookEdit"]}})");
    }
    if (const v1::ToolLimits& limits = setup().limits; limits.ByteSizeLong() > 0) {
      add("--tools", absl::StrCat("Read,Glob,Grep", limits.no_edits() ? "" : ",Edit,Write",
                                  limits.no_shell() ? "" : ",Bash",
                                  limits.no_web() ? "" : ",WebFetch,WebSearch"));
    }
    if (const std::vector<std::string>& server = setup().mcp_server; !server.empty()) {
      add("--mcp-config",
          absl::Substitute(R"({"mcpServers":{"platy":{"command":$0,"args":$1,"alwaysLoad":true}}})",
                           Quote(server[0]), QuoteList({server.begin() + 1, server.end()})));
    }
    if (!setup().settings.model().empty()) add("--model", setup().settings.model());
    if (setup().dollars > 0) add("--max-budget-usd", absl::StrFormat("%.9f", setup().dollars));
    if (!earlier.transcript().empty()) {
      // It goes on in a file beside this one, named for the session.
      const std::string path = setup().scratch + "/earlier.jsonl";
      RETURN_IF_ERROR(WriteTranscript(setup().scratch, path, earlier.transcript()));
      add("--resume", path);
      charged_before_ = earlier.charged_usd();
    }
    SendGuidance(prompt);
    return Launch{std::move(argv), {}, /*listens=*/true};
  }

  // Only a turn that ends in good order reports its cost.
  bool Interrupt() override {
    Send(R"({"type":"control_request","request_id":"stop","request":{"subtype":"interrupt"}})");
    return !session_id_.empty();
  }

  absl::StatusOr<v1::Conversation> SaveConversation() override {
    v1::Conversation conversation;
    const std::string name = absl::StrCat("/", BaseName(session_id_), ".jsonl");
    const std::string projects = HomeFolder("CLAUDE_CONFIG_DIR", ".claude") + "/projects";
    std::vector<std::pair<std::string, std::string>> places = {{setup().scratch, name}};
    for (const std::string& project : ListDir(projects)) {
      places.emplace_back(projects, absl::StrCat("/", project, name));
    }
    for (const auto& [folder, path] : places) {
      if (!Exists(folder + path)) continue;
      ASSIGN_OR_RETURN(*conversation.mutable_transcript(), ReadTranscript(folder, folder + path));
      break;
    }
    return conversation;
  }

 private:
  void OnEvent(const Event& event) override {
    const std::string type = event["type"].text();
    if (type == "system") return OnSystem(event);
    if (type == "stream_event") return OnPartial(event["event"]);
    if (type == "assistant") return OnAssistant(event);
    if (type == "user") return OnUser(event);
    if (type == "control_request") return OnRequest(event["request_id"].text(), event["request"]);
    if (type == "control_cancel_request") return Withdraw(event["request_id"].text());
    if (type == "result") return OnResult(event);
    if (const Event limit = event["rate_limit_info"]; limit["status"].text() == "rejected") {
      resets_at_ = absl::FromUnixSeconds(limit["resetsAt"].count());
    }
  }

  void OnSystem(const Event& event) {
    const std::string subtype = event["subtype"].text();
    if (subtype == "init" && session_id_.empty()) {
      session_id_ = event["session_id"].text();
      Log(absl::StrCat("Claude Code session ", session_id_, ", model ", event["model"].text()));
    }
    if (subtype != "api_retry") return;
    const std::string error = event["error"].text();
    const int64_t attempt = event["attempt"].count();
    const absl::Duration delay = absl::Milliseconds(event["retry_delay_ms"].count());
    Log(absl::StrCat("the API request failed (", error, ")"));
    if (error == "authentication_failed" && attempt >= kMostRefusals) {
      Fail(v1::FAILURE_KIND_SIGN_IN, error);
    } else if (error == "rate_limit" && delay > kLongestRetryDelay) {
      FailRequest(429, "the API answers 429", delay);
    } else if (error == "rate_limit" && attempt >= kMostRateLimitRetries) {
      FailRequest(429, "the API answers 429");
    }
    if (progress().concluded) Interrupt();
  }

  // Only these events have the true count of output tokens before the result.
  void OnPartial(const Event& event) {
    const std::string type = event["type"].text();
    if (type == "message_start") {
      streaming_id_ = event["message"]["id"].text();
      CountMessage(streaming_id_, event["message"]["usage"]);
    } else if (type == "message_delta") {
      CountMessage(streaming_id_, event["usage"]);
    }
  }

  void OnAssistant(const Event& event) {
    const Event message = event["message"];
    last_error_ = event["error"].text();
    CountMessage(message["id"].text(), message["usage"]);
    for (const Event& block : message["content"].items()) {
      Log(block["text"].text());
      if (block["type"].text() == "tool_use")
        LogCall(block["name"].text(), SubjectOf(block["input"]));
    }
  }

  void OnUser(const Event& event) {
    const Event content = event["message"]["content"];
    if (event["isReplay"].is(true)) return NoteRead(TextOf(content));
    for (const Event& block : content.items()) LogOutput(TextOf(block["content"]));
  }

  void OnRequest(const std::string& id, const Event& request) {
    if (request["subtype"].text() != "can_use_tool") {
      return Send(absl::Substitute(
          R"({"type":"control_response","response":{"subtype":"error","request_id":$0,"error":"not supported"}})",
          Quote(id)));
    }
    inputs_[id] = request["input"].json();
    Ask(id, request["tool_name"].text(), SubjectOf(request["input"]));
  }

  void OnResult(const Event& event) {
    AddUsage(UsageOf(event["usage"]), by_results_);
    RaiseTo(by_results_, progress().usage);
    // This total is that of the whole conversation.
    progress().usage.set_cost_usd(
        std::max(event["total_cost_usd"].number() - charged_before_, 0.0));
    const std::string said = event["result"].text();
    if (event["is_error"].is(false)) {
      progress().answer = said;
      // Guidance that came too late for this turn starts another.
      if (unread().empty()) Succeed();
      return;
    }
    const std::string message =
        !said.empty() ? said : absl::StrCat(event["subtype"].text(), " ", event["errors"].json());
    if (event["subtype"].text() == "error_max_budget_usd") {
      Fail(v1::FAILURE_KIND_BUDGET, message);
    } else if (last_error_ == "authentication_failed" || last_error_ == "billing_error") {
      Fail(v1::FAILURE_KIND_SIGN_IN, message);
    } else {
      FailRequest(last_error_ == "rate_limit" ? 429 : event["api_error_status"].count(), message,
                  resets_at_ ? *resets_at_ - absl::Now() : absl::ZeroDuration());
    }
  }

  bool SendGuidance(const std::string& text) override {
    Send(
        absl::Substitute(R"({"type":"user","message":{"role":"user","content":$0}})", Quote(text)));
    return true;
  }

  void SendAnswer(const v1::ToolAnswer& answer) override {
    Send(absl::Substitute(
        R"({"type":"control_response","response":{"subtype":"success","request_id":$0,"response":$1}})",
        Quote(answer.id()),
        answer.approved()
            ? absl::Substitute(R"({"behavior":"allow","updatedInput":$0})", inputs_[answer.id()])
            : absl::Substitute(R"({"behavior":"deny","message":$0})", Quote(answer.reason()))));
    inputs_.erase(answer.id());
  }

  static v1::Usage UsageOf(const Event& counts) {
    v1::Usage usage;
    usage.set_cached_input_tokens(counts["cache_read_input_tokens"].count());
    usage.set_input_tokens(counts["input_tokens"].count() + usage.cached_input_tokens() +
                           counts["cache_creation_input_tokens"].count());
    usage.set_output_tokens(counts["output_tokens"].count());
    return usage;
  }

  static void RaiseTo(const v1::Usage& floor, v1::Usage& usage) {
    usage.set_input_tokens(std::max(usage.input_tokens(), floor.input_tokens()));
    usage.set_cached_input_tokens(
        std::max(usage.cached_input_tokens(), floor.cached_input_tokens()));
    usage.set_output_tokens(std::max(usage.output_tokens(), floor.output_tokens()));
  }

  // Several events tell of one message, each with its counts so far.
  void CountMessage(const std::string& id, const Event& counts) {
    if (id.empty() || by_message_.size() > kMessagesRemembered) by_message_.clear();
    v1::Usage& known = by_message_[id];
    const v1::Usage before = known;
    RaiseTo(UsageOf(counts), known);
    AddTokens(known.input_tokens() - before.input_tokens(),
              known.cached_input_tokens() - before.cached_input_tokens(),
              known.output_tokens() - before.output_tokens());
  }

  std::string session_id_;
  std::string streaming_id_;
  std::string last_error_;
  std::optional<absl::Time> resets_at_;
  double charged_before_ = 0;
  std::map<std::string, v1::Usage> by_message_;
  v1::Usage by_results_;
  // Of the open requests, as JSON.
  std::map<std::string, std::string> inputs_;
};

}  // namespace

std::unique_ptr<Agent> NewClaudeAgent(AgentSetup setup) {
  return std::make_unique<ClaudeAgent>(std::move(setup));
}

}  // namespace platy
