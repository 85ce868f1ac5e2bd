// OpenCode, through `opencode run`. It reads its prompt and nothing more, and has no closing event:
// it has succeeded if its last step ended with "stop".
#include "absl/strings/numbers.h"
#include "worker-agent/agents/adapters.h"

namespace platy {
namespace {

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
    return Launch{std::move(argv), Variables()};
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
    Environment env = {{"OPENCODE_DB", setup().scratch + "/opencode.db"},
                       {"OPENCODE_PERMISSION", absl::StrCat("{", denied, "}")}};
    if (!setup().mcp_server.empty() && setup().env.count("OPENCODE_CONFIG_CONTENT") == 0) {
      env["OPENCODE_CONFIG_CONTENT"] = absl::Substitute(
          R"({"mcp":{"platy":{"type":"local","command":$0}}})", QuoteList(setup().mcp_server));
    }
    return env;
  }

  void OnEvent(const Event& event) override {
    if (session_id_.empty() && !(session_id_ = event["sessionID"].text()).empty()) {
      Log("OpenCode session " + session_id_);
    }
    const std::string type = event["type"].text();
    const Event part = event["part"];
    if (type == "text") return Log(progress().answer = part["text"].text());
    if (type == "step_finish") return OnStepFinish(part);
    if (type == "error") return OnError(event["error"]);
    // A step after a "stop", as when it has compacted its context, opens the run again.
    if (type == "step_start" && progress().failure.kind() == v1::FAILURE_KIND_UNSPECIFIED) {
      progress().concluded = false;
    }
    if (type != "tool_use") return;
    LogCall(part["tool"].text(), SubjectOf(part["state"]["input"]));
    LogOutput(part["state"]["output"].text() + part["state"]["error"].text());
  }

  void OnStepFinish(const Event& part) {
    const Event tokens = part["tokens"];
    const int64_t cached = tokens["cache"]["read"].count();
    AddTokens(tokens["input"].count() + cached + tokens["cache"]["write"].count(), cached,
              tokens["output"].count() + tokens["reasoning"].count());
    progress().usage.set_cost_usd(progress().usage.cost_usd() + part["cost"].number());
    if (part["reason"].text() == "stop") Succeed();
  }

  void OnError(const Event& error) {
    const Event data = error["data"];
    const std::string name = error["name"].text();
    const std::string message = data["message"].exists() ? data["message"].text() : name;
    Log(message);
    int seconds = 0;
    if (!absl::SimpleAtoi(data["responseHeaders"]["retry-after"].text(), &seconds)) seconds = 0;
    FailRequest(name == "ProviderAuthError" ? 401 : data["statusCode"].count(), message,
                absl::Seconds(seconds));
  }

  std::string session_id_;
};

}  // namespace

std::unique_ptr<Agent> NewOpenCodeAgent(AgentSetup setup) {
  return std::make_unique<OpenCodeAgent>(std::move(setup));
}

}  // namespace platy
