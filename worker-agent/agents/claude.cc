#include "worker-agent/agents/claude.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"

namespace platy {
namespace {

using nlohmann::json;

constexpr size_t kToolOutputBytes = 2000;
constexpr size_t kAnswerBytes = 4000;

// Events change between versions, so a field that is missing or of another type reads as empty.
const json& Member(const json& object, const char* key) {
  static const json* const kNull = new json();
  const auto found = object.find(key);
  return found == object.end() ? *kNull : *found;
}

std::string Text(const json& object, const char* key) {
  const json& value = Member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

double Number(const json& object, const char* key) {
  const json& value = Member(object, key);
  return value.is_number() ? value.get<double>() : 0;
}

std::string AsLines(const std::string& text) {
  return text.empty() || text.back() == '\n' ? text : text + "\n";
}

std::string DescribeBlock(const json& block) {
  const std::string type = Text(block, "type");
  if (type == "text") return AsLines(Text(block, "text"));
  if (type == "tool_result") return AsLines(Tail(Text(block, "content"), kToolOutputBytes));
  if (type != "tool_use") return "";
  std::string subject;
  for (const char* key : {"command", "file_path", "pattern", "description"}) {
    if (subject.empty()) subject = Text(Member(block, "input"), key);
  }
  return absl::StrCat("> ", Text(block, "name"), " ", OneLine(subject), "\n");
}

class ClaudeAgent : public Agent {
 public:
  explicit ClaudeAgent(v1::Agent settings) : settings_(std::move(settings)) {}

  std::vector<std::string> CommandLine() const override {
    std::vector<std::string> argv(settings_.command().begin(), settings_.command().end());
    // Unlike bypassPermissions, this also works for root. Without --strict-mcp-config, a headless
    // run would start the repository's MCP servers unasked.
    argv.insert(argv.end(),
                {"-p", "--output-format", "stream-json", "--verbose", "--permission-mode",
                 "acceptEdits", "--allowedTools", "Bash", "--strict-mcp-config"});
    if (!settings_.model().empty()) argv.insert(argv.end(), {"--model", settings_.model()});
    return argv;
  }

  bool speaks_events() const override { return true; }
  bool concluded() const override { return concluded_; }

  std::string OnEvent(absl::string_view line) override {
    const json event = json::parse(line.begin(), line.end(), nullptr, /*allow_exceptions=*/false);
    if (!event.is_object()) return AsLines(std::string(line));
    const std::string type = Text(event, "type");
    const std::string subtype = Text(event, "subtype");
    if (type == "result") return OnResult(event);
    if (type == "system" && subtype == "init") {
      return absl::StrCat("Claude Code session ", Text(event, "session_id"), ", model ",
                          Text(event, "model"), "\n");
    }
    const bool refused = Text(event, "error") == "authentication_failed";
    if (type == "system" && subtype == "api_retry") {
      // One refusal can be a token being renewed. The CLI would go on trying for three minutes.
      if (refused && Number(event, "attempt") >= 2) concluded_ = signed_out_ = true;
      return absl::StrCat("the API request failed (", Text(event, "error"), "); retrying\n");
    }
    if (type != "assistant" && type != "user") return "";
    signed_out_ |= refused;
    std::string text;
    for (const json& block : Member(Member(event, "message"), "content"))
      text += DescribeBlock(block);
    return text;
  }

  AgentReport Report(int exit_status) const override {
    AgentReport report = report_;
    if (succeeded_) return report;
    report.failure.set_kind(signed_out_ ? v1::FAILURE_KIND_AGENT_UNUSABLE : v1::FAILURE_KIND_AGENT);
    report.failure.set_summary(
        signed_out_
            ? "Claude Code cannot sign in; run `claude` and log in, or set ANTHROPIC_API_KEY"
        : concluded_
            ? "Claude Code failed: " + error_
            : absl::StrCat("Claude Code exited with status ", exit_status, " and no result"));
    return report;
  }

 private:
  std::string OnResult(const json& event) {
    concluded_ = true;
    succeeded_ = Member(event, "is_error") == false;
    report_.answer = Tail(Text(event, "result"), kAnswerBytes);
    error_ = OneLine(report_.answer.empty() ? Text(event, "subtype") : report_.answer, 200);
    const json& usage = Member(event, "usage");
    report_.usage.set_input_tokens(static_cast<int64_t>(
        Number(usage, "input_tokens") + Number(usage, "cache_creation_input_tokens") +
        Number(usage, "cache_read_input_tokens")));
    report_.usage.set_output_tokens(static_cast<int64_t>(Number(usage, "output_tokens")));
    report_.usage.set_cost_usd(Number(event, "total_cost_usd"));
    std::string text;
    for (const json& denial : Member(event, "permission_denials")) {
      absl::StrAppend(&text, "permission was denied for ", Text(denial, "tool_name"), "\n");
    }
    return text;
  }

  const v1::Agent settings_;
  AgentReport report_;
  std::string error_;
  bool concluded_ = false;
  bool succeeded_ = false;
  bool signed_out_ = false;
};

}  // namespace

std::unique_ptr<Agent> NewClaudeAgent(const v1::Agent& settings) {
  return std::make_unique<ClaudeAgent>(settings);
}

}  // namespace platy
