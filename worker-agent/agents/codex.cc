// Codex, through `codex app-server`: JSON-RPC, one message a line. `codex exec` refuses every
// request for approval, takes no guidance and reports tokens only at the end.
#include <sys/stat.h>

#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/base/version.h"
#include "worker-agent/agents/adapters.h"

namespace platy {
namespace {

std::string Input(const std::string& text) {
  return absl::Substitute(R"([{"type":"text","text":$0}])", Quote(text));
}

int64_t HttpStatusOf(const JsonValue& error) {
  const JsonValue info = error["codexErrorInfo"];
  const std::string name = info.text();
  const std::string message = error["message"].text();
  if (name == "unauthorized" || absl::StrContains(message, "status 401") ||
      absl::StrContains(message, "Missing environment variable")) {
    return 401;
  }
  if (absl::EndsWith(name, "SpendLimitExceeded") || absl::StartsWith(message, "Quota exceeded")) {
    return 402;
  }
  if (name == "usageLimitExceeded" || name == "rateLimitExceeded") return 429;
  if (name == "serverOverloaded") return 529;
  const std::vector<JsonValue> details = info.items();
  return details.empty() ? 0 : details[0]["httpStatusCode"].count();
}

class CodexAgent : public Agent {
 public:
  using Agent::Agent;
  ~CodexAgent() override {
    if (!temp_.empty()) RemoveTree(temp_).IgnoreError();
  }

  absl::StatusOr<Launch> Start(const std::string& prompt,
                               const v1::Conversation& earlier) override {
    prompt_ = prompt;
    if (!earlier.transcript().empty()) {
      RETURN_IF_ERROR(WriteTranscript(Home(), absl::StrCat(Home(), "/sessions/", earlier.path()),
                                      earlier.transcript()));
      earlier_id_ = earlier.id();
    }
    Call("initialize",
         absl::Substitute(R"({"clientInfo":{"name":"platy","version":$0}})", Quote(kVersion)));
    Launch launch = {CommandWith({"app-server"}), {}, /*listens=*/true};
    if (setup().confined) return launch;
    // An interrupted command leaves an empty .git in each folder that Codex lets it write, so /tmp
    // must not be one. The path stays short, for the sockets that tests put there.
    temp_ = (GetEnv("TMPDIR").empty() ? "/tmp" : GetEnv("TMPDIR")) + "/platy-" + RandomId();
    if (mkdir(temp_.c_str(), 0700) != 0) return FileError("create", temp_);
    launch.more_env["TMPDIR"] = temp_;
    return launch;
  }

  bool Interrupt() override {
    if (turn_id_.empty()) return false;
    Call("turn/interrupt",
         absl::Substitute(R"({"threadId":$0,"turnId":$1})", Quote(thread_id_), Quote(turn_id_)));
    return true;
  }

  absl::StatusOr<v1::Conversation> SaveConversation() override {
    v1::Conversation conversation;
    const size_t folder = rollout_.rfind("/sessions/");
    if (folder == std::string::npos || !Exists(rollout_)) return conversation;
    conversation.set_id(thread_id_);
    conversation.set_path(rollout_.substr(rollout_.find('/', folder + 1) + 1));
    ASSIGN_OR_RETURN(*conversation.mutable_transcript(), ReadTranscript(Home(), rollout_));
    return conversation;
  }

 private:
  std::string Home() const { return HomeFolder("CODEX_HOME", ".codex"); }

  // The id carries the method, so that a reply says what it answers.
  void Call(const std::string& method, const std::string& params) {
    Send(absl::Substitute(R"({"id":"$0 $1","method":"$0","params":$2})", method, ++calls_, params));
  }

  void OpenThread() {
    const v1::Agent& settings = setup().settings;
    const v1::ToolLimits& limits = setup().limits;
    // Codex reads through its shell, so that cannot be taken away. Sandboxes do not nest
    // everywhere.
    const char* sandbox = setup().confined                         ? "danger-full-access"
                          : limits.no_edits() && limits.no_shell() ? "read-only"
                                                                   : "workspace-write";
    // Tests need loopback, and builds their registries.
    std::string config = R"("sandbox_workspace_write.network_access":true,)"
                         R"("sandbox_workspace_write.exclude_slash_tmp":true)";
    // A goal would have it start turns by itself, after the one that Platy takes for its last.
    config += R"(,"features.goals":false)";
    if (limits.no_web()) config += R"(,"web_search":"disabled")";
    if (const std::vector<std::string>& server = setup().mcp_server; !server.empty()) {
      // A server gets only the variables that are named here, and its checks need them all.
      std::vector<std::string> variables;
      for (const auto& [name, value] : setup().env) variables.push_back(name);
      absl::SubstituteAndAppend(
          &config,
          R"(,"mcp_servers.platy":{"command":$0,"args":$1,"env_vars":$2,"default_tools_approval_mode":"approve"})",
          Quote(server[0]), QuoteList({server.begin() + 1, server.end()}), QuoteList(variables));
    }
    std::string params = absl::Substitute(
        R"({"cwd":$0,"sandbox":"$1","approvalPolicy":"$2","approvalsReviewer":"user","config":{$3})",
        Quote(setup().worktree), sandbox,
        settings.ask() == v1::ASKING_ALWAYS  ? "untrusted"
        : settings.ask() == v1::ASKING_NEVER ? "never"
                                             : "on-request",
        config);
    if (!settings.model().empty()) params += R"(,"model":)" + Quote(settings.model());
    if (!earlier_id_.empty()) params += R"(,"excludeTurns":true,"threadId":)" + Quote(earlier_id_);
    Call(earlier_id_.empty() ? "thread/start" : "thread/resume", params + "}");
  }

  void StartTurn(const std::string& text) {
    Call("turn/start",
         absl::Substitute(R"({"threadId":$0,"input":$1})", Quote(thread_id_), Input(text)));
  }

  void OnEvent(const JsonValue& event) override {
    const std::string method = event["method"].text();
    const JsonValue params = event["params"];
    if (method.empty()) return OnReply(event["id"].text(), event);
    if (event["id"].exists()) return OnRequest(event["id"].json(), method, params);
    if (method == "serverRequest/resolved") return Withdraw(params["requestId"].json());
    if (method == "item/started") return OnItemStarted(params["item"]);
    if (method == "thread/tokenUsage/updated") return OnTokens(params);
    if (method == "account/rateLimits/updated") return OnLimits(params["rateLimits"]);
    if (method == "warning") return Log(params["message"].text());
    if (const std::string thread = params["threadId"].text(); thread != thread_id_) {
      return OnSubAgent(thread, method);
    }
    if (method == "item/completed") return OnItemCompleted(params["item"]);
    if (method == "error") return OnError(params["error"]);
    if (method == "turn/started") {
      turn_id_ = params["turn"]["id"].text();
      awaits_sub_agents_ = false;
    }
    if (method == "turn/completed") OnTurnCompleted(params["turn"]);
  }

  // A sub-agent goes on after the turn that started it has ended.
  void OnSubAgent(const std::string& thread, const std::string& method) {
    if (method == "turn/started") sub_agents_[thread] = true;
    if (method == "turn/completed" || method == "thread/closed") sub_agents_[thread] = false;
    if (!HasBusySubAgent() && std::exchange(awaits_sub_agents_, false)) {
      StartTurn(
          "Your sub-agents have ended. Check their work, finish, and give your final answer.");
    }
  }

  bool HasBusySubAgent() const {
    return absl::c_any_of(sub_agents_, [](const auto& entry) { return entry.second; });
  }

  void OnReply(const std::string& id, const JsonValue& reply) {
    // A steer fails when the turn has just ended. Its text then starts the next.
    if (absl::StartsWith(id, "turn/steer") || absl::StartsWith(id, "turn/interrupt")) return;
    if (const JsonValue error = reply["error"]; error.exists()) {
      FailRequest(HttpStatusOf(error), error["message"].text());
    } else if (absl::StartsWith(id, "initialize")) {
      Send(R"({"method":"initialized"})");
      OpenThread();
    } else if (absl::StartsWith(id, "thread/")) {
      const JsonValue result = reply["result"];
      thread_id_ = result["thread"]["id"].text();
      rollout_ = result["thread"]["path"].text();
      Log(absl::StrCat("Codex thread ", thread_id_, ", model ", result["model"].text()));
      StartTurn(prompt_);
    }
  }

  void OnRequest(const std::string& id, const std::string& method, const JsonValue& params) {
    const auto ask = [&](const char* tool, const std::string& what, std::string yes,
                         const char* no) {
      replies_[id] = {std::move(yes), no};
      const std::string why = params["reason"].text();
      Ask(id, tool, why.empty() ? what : absl::StrCat(what, " (", why, ")"));
    };
    constexpr char kAccept[] = R"({"decision":"accept"})";
    constexpr char kDecline[] = R"({"decision":"decline"})";
    if (method == "item/commandExecution/requestApproval") {
      ask("shell", params["command"].text(), kAccept, kDecline);
    } else if (method == "item/fileChange/requestApproval") {
      ask("apply_patch", patched_files_, kAccept, kDecline);
    } else if (method == "item/permissions/requestApproval") {
      const std::string wanted = params["permissions"].json();
      ask("permissions", wanted, absl::Substitute(R"({"permissions":$0})", wanted),
          R"({"permissions":{}})");
    } else if (method == "mcpServer/elicitation/request") {
      ask("mcp", params["message"].text(), R"({"action":"accept","content":{}})",
          R"({"action":"decline"})");
    } else {
      Send(absl::Substitute(R"({"id":$0,"error":{"code":-32601,"message":"not supported"}})", id));
    }
  }

  void OnItemStarted(const JsonValue& item) {
    const std::string type = item["type"].text();
    if (type == "userMessage") NoteRead(TextOf(item["content"]));
    if (type == "commandExecution") LogCall("shell", item["command"].text());
    if (type == "mcpToolCall") LogCall(item["tool"].text(), item["arguments"].json());
    if (type != "fileChange") return;
    std::vector<std::string> paths;
    for (const JsonValue& change : item["changes"].items()) paths.push_back(change["path"].text());
    LogCall("apply_patch", patched_files_ = absl::StrJoin(paths, " "));
  }

  void OnItemCompleted(const JsonValue& item) {
    // The sub-agent's first turn may start only after this one has ended.
    if (item["tool"].text() == "spawnAgent" && item["status"].text() == "completed") {
      for (const JsonValue& thread : item["receiverThreadIds"].items())
        sub_agents_.try_emplace(thread.text(), true);
    }
    LogOutput(item["aggregatedOutput"].text());
    LogOutput(TextOf(item["result"]["content"]));
    if (item["type"].text() == "agentMessage") Log(progress().answer = item["text"].text());
  }

  // A resumed thread first repeats its old counts, and so does a request that fails.
  void OnTokens(const JsonValue& params) {
    const int64_t total = params["tokenUsage"]["total"]["totalTokens"].count();
    const bool is_news = std::exchange(totals_[params["threadId"].text()], total) != total;
    if (!is_news || (turn_id_.empty() && !awaits_sub_agents_)) return;
    const JsonValue last = params["tokenUsage"]["last"];
    AddTokens(last["inputTokens"].count(), last["cachedInputTokens"].count(),
              last["outputTokens"].count());
  }

  void OnLimits(const JsonValue& limits) {
    for (const JsonValue& window : {limits["primary"], limits["secondary"]}) {
      if (window["usedPercent"].number() < 100) continue;
      resets_at_ = std::max(resets_at_, absl::FromUnixSeconds(window["resetsAt"].count()));
    }
  }

  // It may yet recover, from a 401 too, by renewing its token. The end of the turn decides.
  void OnError(const JsonValue& error) {
    Log(absl::StrCat(error["message"].text(), " ", error["additionalDetails"].text()));
  }

  void OnTurnCompleted(const JsonValue& turn) {
    turn_id_.clear();
    if (turn["status"].text() != "completed") {
      const JsonValue error = turn["error"];
      FailRequest(HttpStatusOf(error), (error.exists() ? error["message"] : turn["status"]).text(),
                  std::max(resets_at_ - absl::Now(), absl::ZeroDuration()));
    } else if (!unread().empty()) {
      StartTurn(absl::StrJoin(unread(), "\n\n"));
    } else if (HasBusySubAgent()) {
      Log("waiting for its sub-agents");
      awaits_sub_agents_ = true;
    } else {
      Succeed();
    }
  }

  bool SendGuidance(const std::string& text) override {
    if (turn_id_.empty()) return false;
    Call("turn/steer", absl::Substitute(R"({"threadId":$0,"expectedTurnId":$1,"input":$2})",
                                        Quote(thread_id_), Quote(turn_id_), Input(text)));
    return true;
  }

  void SendAnswer(const v1::ToolAnswer& answer) override {
    // A refusal has no room for a reason.
    if (!answer.approved()) Say("Your request was rejected: " + answer.reason());
    const auto& [yes, no] = replies_[answer.id()];
    Send(absl::Substitute(R"({"id":$0,"result":$1})", answer.id(), answer.approved() ? yes : no));
    replies_.erase(answer.id());
  }

  std::string prompt_;
  std::string temp_;
  std::string earlier_id_;
  std::string thread_id_;
  std::string rollout_;
  // Empty between turns.
  std::string turn_id_;
  std::string patched_files_;
  int calls_ = 0;
  // The other threads, and whether each is at work.
  std::map<std::string, bool> sub_agents_;
  bool awaits_sub_agents_ = false;
  absl::Time resets_at_;
  // Tokens, by thread.
  std::map<std::string, int64_t> totals_;
  // For each open request: the results that grant and refuse it.
  std::map<std::string, std::pair<std::string, std::string>> replies_;
};

}  // namespace

std::unique_ptr<Agent> NewCodexAgent(AgentSetup setup) {
  return std::make_unique<CodexAgent>(std::move(setup));
}

}  // namespace platy
