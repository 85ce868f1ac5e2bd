// OpenCode, through `opencode run`. It reads its prompt and nothing more, and has no closing event:
// it has succeeded if it exits after a step that ended with "stop". Compacting its context is such
// a step too, but others follow that one.
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "worker-agent/agents/adapters.h"
#include "worker-agent/agents/provider_errors.h"

namespace platy {
namespace {

// It prints nothing of the waits between its retries, or of its sub-agents. A plug-in hears of
// both.
constexpr char kPlugin[] = R"(export const Platy = async () => ({
  async event({ event: { type, properties: { status, part } = {} } }) {
    const print = (fields) => process.stdout.write(JSON.stringify(fields) + "\n");
    if (type === "session.status") print({ type: "platy_status", status });
    if (part?.type === "step-finish") print({ type: "platy_step", part });
  },
});
)";

// A limit is left to OpenCode if it passes within the first. A provider that asks for a wait longer
// than the second has a limit, whatever its words are.
constexpr absl::Duration kLongestLimitWait = absl::Seconds(10);
constexpr absl::Duration kLongestRetryWait = absl::Minutes(1);
// For its exit or its next step, after a "stop".
constexpr absl::Duration kExitPatience = absl::Seconds(20);

class OpenCodeAgent : public Agent {
 public:
  using Agent::Agent;

  absl::StatusOr<Launch> Start(const std::string&, const v1::Conversation& earlier) override {
    // A title saves a request to the model.
    std::vector<std::string> argv = CommandWith({"run", "--format", "json", "--title", "Platy"});
    if (!setup().settings.model().empty()) {
      argv.insert(argv.end(), {"--model", setup().settings.model()});
    }
    if (!earlier.transcript().empty()) {
      // A session is tied to its directory, and importing it is what moves it to this one.
      const std::string path = setup().scratch + "/earlier.json";
      RETURN_IF_ERROR(WriteTranscript(setup().scratch, path, earlier.transcript()));
      RETURN_IF_ERROR(setup().run(CommandWith({"import", path}), Variables()).status());
      argv.insert(argv.end(), {"--session", earlier.id()});
    }
    Launch launch = {std::move(argv), Variables()};
    RETURN_IF_ERROR(AddConfig(launch.more_env));
    return launch;
  }

  void OnExit(int /*exit_status*/) override {
    if (stopped_) Succeed();
    if (!overflow_.empty()) Fail(v1::FAILURE_KIND_AGENT, overflow_);
  }

  absl::StatusOr<v1::Conversation> SaveConversation() override {
    v1::Conversation conversation;
    if (session_id_.empty()) return conversation;
    conversation.set_id(session_id_);
    ASSIGN_OR_RETURN(*conversation.mutable_transcript(),
                     setup().run(CommandWith({"export", session_id_}), Variables()));
    return conversation;
  }

 private:
  Environment Variables() const {
    // What is set to ask ends a headless run. What is denied only fails the call.
    std::string denied = R"("external_directory":"deny","doom_loop":"deny","question":"deny")";
    if (setup().limits.no_edits()) denied += R"(,"edit":"deny")";
    if (setup().limits.no_shell()) denied += R"(,"bash":"deny")";
    if (setup().limits.no_web()) denied += R"(,"webfetch":"deny","websearch":"deny")";
    // A database of its own keeps parallel attempts from locking each other out.
    return {{"OPENCODE_DB", setup().scratch + "/opencode.db"},
            {"OPENCODE_PERMISSION", absl::StrCat("{", denied, "}")}};
  }

  // OpenCode merges what either of two variables gives it. The user's own value is left alone.
  absl::Status AddConfig(Environment& env) const {
    const std::string plugin = setup().scratch + "/platy.js";
    RETURN_IF_ERROR(WriteFile(plugin, kPlugin));
    std::string config = absl::Substitute(R"({"plugin":[$0])", Quote(plugin));
    if (!setup().mcp_server.empty()) {
      absl::SubstituteAndAppend(&config, R"(,"mcp":{"platy":{"type":"local","command":$0}})",
                                QuoteList(setup().mcp_server));
    }
    config += "}";
    if (setup().env.count("OPENCODE_CONFIG_CONTENT") == 0) {
      env["OPENCODE_CONFIG_CONTENT"] = config;
    } else if (setup().env.count("OPENCODE_CONFIG") == 0) {
      return WriteFile(env["OPENCODE_CONFIG"] = setup().scratch + "/opencode.json", config);
    }
    return absl::OkStatus();
  }

  void OnEvent(const JsonValue& event) override {
    if (session_id_.empty() && !(session_id_ = event["sessionID"].text()).empty()) {
      Log("OpenCode session " + session_id_);
    }
    const std::string type = event["type"].text();
    const JsonValue part = event["part"];
    if (type == "text") return Log(progress().answer = part["text"].text());
    if (type == "step_start") return GoOn();
    if (type == "step_finish") return OnStepFinish(part);
    if (type == "error") return OnError(event["error"]);
    if (type == "platy_status") return OnStatus(event["status"]);
    if (type == "platy_step" && part["sessionID"].text() != session_id_) return CountStep(part);
    if (type != "tool_use") return;
    LogCall(part["tool"].text(), SubjectOf(part["state"]["input"]));
    LogOutput(part["state"]["output"].text() + part["state"]["error"].text());
  }

  void GoOn() {
    stopped_ = false;
    ClearAlarm();
  }

  void OnAlarm() override { Succeed(); }

  void OnStatus(const JsonValue& status) {
    const std::string type = status["type"].text();
    // It is busy once more after its last step, and then idle.
    if (type == "busy") return ClearAlarm();
    if (type == "idle" && stopped_) return SetAlarm(kExitPatience);
    if (type != "retry") return;
    GoOn();
    const std::string message = status["message"].text();
    const absl::Duration wait = absl::FromUnixMillis(status["next"].count()) - absl::Now();
    Log(absl::StrCat("the API request failed (", message, ")"));
    if (wait > kLongestRetryWait ||
        (wait > kLongestLimitWait && ReadProviderError(0, message) != ProviderError::kOther)) {
      FailRequest(429, message, wait);
    }
  }

  void CountStep(const JsonValue& part) {
    const JsonValue tokens = part["tokens"];
    const int64_t cached = tokens["cache"]["read"].count();
    AddTokens(tokens["input"].count() + cached + tokens["cache"]["write"].count(), cached,
              tokens["output"].count() + tokens["reasoning"].count());
    progress().usage.set_cost_usd(progress().usage.cost_usd() + part["cost"].number());
  }

  void OnStepFinish(const JsonValue& part) {
    CountStep(part);
    // The step after an overflow is the one that compacts.
    const bool has_compacted = !std::exchange(overflow_, "").empty();
    stopped_ = part["reason"].text() == "stop";
    if (stopped_ && !has_compacted) SetAlarm(kExitPatience);
  }

  void OnError(const JsonValue& error) {
    const JsonValue data = error["data"];
    const std::string name = error["name"].text();
    const std::string message = data["message"].exists() ? data["message"].text() : name;
    Log(message);
    if (name == "ContextOverflowError") {
      overflow_ = message;
      return GoOn();
    }
    int seconds = 0;
    if (!absl::SimpleAtoi(data["responseHeaders"]["retry-after"].text(), &seconds)) seconds = 0;
    FailRequest(name == "ProviderAuthError" ? 401 : data["statusCode"].count(), message,
                absl::Seconds(seconds));
  }

  std::string session_id_;
  // Its last step ended with "stop".
  bool stopped_ = false;
  // The error of a full context, until it has recovered from that.
  std::string overflow_;
};

}  // namespace

std::unique_ptr<Agent> NewOpenCodeAgent(AgentSetup setup) {
  return std::make_unique<OpenCodeAgent>(std::move(setup));
}

}  // namespace platy
