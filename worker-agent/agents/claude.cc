// Claude Code, headless, with JSON lines in both directions. A run is judged by its `result` event:
// the exit status is 0 after an interrupt too, and an API failure still has the subtype "success".
// A `result` ends only a turn. A background task that ends later starts another.
#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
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
// Before it, a resumed conversation counts its cost from zero again, which would undo a budget.
constexpr char kLeastVersion[] = "2.1.277";
// How long background commands are waited for before the model is asked about them, and after.
constexpr absl::Duration kQuietWait = absl::Seconds(30);
constexpr absl::Duration kLastWait = absl::Minutes(30);
// From the end of a background task to the turn that it starts.
constexpr absl::Duration kWakeUp = absl::Seconds(10);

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
    // Nothing would be there to run a turn that is scheduled for later.
    add("--disallowedTools",
        "AskUserQuestion,CronCreate,EnterPlanMode,EnterWorktree,ScheduleWakeup");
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
    return Launch{
        std::move(argv), {{"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1"}}, /*listens=*/true};
  }

  void OnExit(int exit_status) override {
    if (exit_status == 0 && between_turns_ && unread().empty() && !interrupted_) Succeed();
  }

  // Only a turn that ends in good order reports its cost.
  bool Interrupt() override {
    interrupted_ = true;
    ClearAlarm();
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
  void OnEvent(const JsonValue& event) override {
    const std::string type = event["type"].text();
    if (type == "system") return OnSystem(event);
    if (type == "stream_event") return OnPartial(event["event"]);
    if (type == "assistant") return OnAssistant(event);
    if (type == "user") return OnUser(event);
    if (type == "control_request") return OnRequest(event["request_id"].text(), event["request"]);
    if (type == "control_cancel_request") return Withdraw(event["request_id"].text());
    if (type == "result") return OnResult(event);
    if (const JsonValue limit = event["rate_limit_info"]; limit["status"].text() == "rejected") {
      resets_at_ = absl::FromUnixSeconds(limit["resetsAt"].count());
    }
  }

  void OnSystem(const JsonValue& event) {
    const std::string subtype = event["subtype"].text();
    if (subtype == "init") return OnTurnStarted(event);
    if (subtype == "api_retry") return OnRetry(event);
    if (subtype == "session_state_changed") {
      is_busy_ = event["state"].text() != "idle";
      if (is_busy_) return ClearAlarm();
      return Settle();
    }
    const bool had_tasks = !background_.empty();
    if (subtype == "task_started" && !event["is_backgrounded"].is(false)) NoteTask(event);
    if (subtype == "task_notification") background_.erase(event["task_id"].text());
    if (subtype == "background_tasks_changed") {
      background_.clear();
      for (const JsonValue& task : event["tasks"].items()) NoteTask(task);
    }
    if (had_tasks && background_.empty() && between_turns_ && !is_busy_) SetAlarm(kWakeUp);
  }

  void NoteTask(const JsonValue& task) {
    background_[task["task_id"].text()] = task["description"].text();
  }

  void OnTurnStarted(const JsonValue& init) {
    ClearAlarm();
    between_turns_ = false;
    // It finishes a turn that was already queued, even though its input has been closed.
    if (progress().failure.kind() == v1::FAILURE_KIND_UNSPECIFIED) progress().concluded = false;
    if (!session_id_.empty()) return;
    session_id_ = init["session_id"].text();
    Log(absl::StrCat("Claude Code session ", session_id_, ", model ", init["model"].text()));
    RequireVersion(init["claude_code_version"].text(), kLeastVersion);
    if (progress().concluded) Interrupt();
  }

  // Succeeds if nothing is left that would start another turn. Guidance that came too late for the
  // last one does.
  void Settle() {
    if (!between_turns_ || is_busy_ || !unread().empty()) return;
    if (background_.empty()) return Succeed();
    if (interrupted_) return;
    LogCall("waits for its background tasks:", BackgroundTasks());
    SetAlarm(asked_about_tasks_ ? kLastWait : kQuietWait);
  }

  // A build and a server that never ends look alike, and only the model knows which it has.
  void OnAlarm() override {
    if (background_.empty()) return Succeed();
    if (std::exchange(asked_about_tasks_, true)) {
      LogCall("ends its background tasks:", BackgroundTasks());
      return Succeed();
    }
    SendGuidance(absl::StrCat(
        "These background tasks are still running: ", BackgroundTasks(),
        "\nStop each one that your work does not need to finish, such as a server. The others are "
        "waited for, but only for some minutes. Then end your turn with your final answer."));
    SetAlarm(kLastWait);
  }

  std::string BackgroundTasks() const {
    return absl::StrJoin(background_, "; ", absl::PairFormatter(": "));
  }

  void OnRetry(const JsonValue& event) {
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
  void OnPartial(const JsonValue& event) {
    const std::string type = event["type"].text();
    if (type == "message_start") {
      streaming_id_ = event["message"]["id"].text();
      CountMessage(streaming_id_, event["message"]["usage"]);
    } else if (type == "message_delta") {
      CountMessage(streaming_id_, event["usage"]);
    }
  }

  void OnAssistant(const JsonValue& event) {
    const JsonValue message = event["message"];
    last_error_ = event["error"].text();
    CountMessage(message["id"].text(), message["usage"]);
    for (const JsonValue& block : message["content"].items()) {
      Log(block["text"].text());
      if (block["type"].text() == "tool_use")
        LogCall(block["name"].text(), SubjectOf(block["input"]));
    }
  }

  void OnUser(const JsonValue& event) {
    const JsonValue content = event["message"]["content"];
    if (event["isReplay"].is(true)) return NoteRead(TextOf(content));
    for (const JsonValue& block : content.items()) LogOutput(TextOf(block["content"]));
  }

  void OnRequest(const std::string& id, const JsonValue& request) {
    if (request["subtype"].text() != "can_use_tool") {
      return Send(absl::Substitute(
          R"({"type":"control_response","response":{"subtype":"error","request_id":$0,"error":"not supported"}})",
          Quote(id)));
    }
    inputs_[id] = request["input"].json();
    Ask(id, request["tool_name"].text(), SubjectOf(request["input"]));
  }

  void OnResult(const JsonValue& event) {
    AddUsage(UsageOfResult(event), by_results_);
    RaiseTo(by_results_, progress().usage);
    if (TokensOf(by_results_) > 0) progress().began = true;
    // This total is that of the whole conversation.
    progress().usage.set_cost_usd(
        std::max(event["total_cost_usd"].number() - charged_before_, 0.0));
    const std::string said = event["result"].text();
    if (event["is_error"].is(false)) {
      progress().answer = said;
      between_turns_ = true;
      return Settle();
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

  static v1::Usage UsageOf(const JsonValue& counts) {
    v1::Usage usage;
    usage.set_cached_input_tokens(counts["cache_read_input_tokens"].count());
    usage.set_input_tokens(counts["input_tokens"].count() + usage.cached_input_tokens() +
                           counts["cache_creation_input_tokens"].count());
    usage.set_output_tokens(counts["output_tokens"].count());
    return usage;
  }

  // Only the counts by model include those of sub-agents.
  static v1::Usage UsageOfResult(const JsonValue& result) {
    v1::Usage usage;
    for (const JsonValue& counts : result["model_usage_since_last_result"].items()) {
      v1::Usage more;
      more.set_cached_input_tokens(counts["cacheReadInputTokens"].count());
      more.set_input_tokens(counts["inputTokens"].count() + more.cached_input_tokens() +
                            counts["cacheCreationInputTokens"].count());
      more.set_output_tokens(counts["outputTokens"].count());
      AddUsage(more, usage);
    }
    RaiseTo(UsageOf(result["usage"]), usage);
    return usage;
  }

  static void RaiseTo(const v1::Usage& floor, v1::Usage& usage) {
    usage.set_input_tokens(std::max(usage.input_tokens(), floor.input_tokens()));
    usage.set_cached_input_tokens(
        std::max(usage.cached_input_tokens(), floor.cached_input_tokens()));
    usage.set_output_tokens(std::max(usage.output_tokens(), floor.output_tokens()));
  }

  // Several events tell of one message, each with its counts so far.
  void CountMessage(const std::string& id, const JsonValue& counts) {
    if (id.empty() || by_message_.size() > kMessagesRemembered) by_message_.clear();
    v1::Usage& known = by_message_[id];
    const v1::Usage before = known;
    RaiseTo(UsageOf(counts), known);
    AddTokens(known.input_tokens() - before.input_tokens(),
              known.cached_input_tokens() - before.cached_input_tokens(),
              known.output_tokens() - before.output_tokens());
  }

  // Its last turn has succeeded, and no other has started.
  bool between_turns_ = false;
  // By its own account. It is busy while a sub-agent works, but not while only a command runs.
  bool is_busy_ = false;
  bool interrupted_ = false;
  bool asked_about_tasks_ = false;
  // Descriptions, by id.
  std::map<std::string, std::string> background_;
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
