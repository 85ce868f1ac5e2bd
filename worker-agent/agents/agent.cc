#include "worker-agent/agents/agent.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "common/base/agent_kinds.h"
#include "worker-agent/agents/adapters.h"

namespace platy {
namespace {

constexpr size_t kToolOutputBytes = 2000;
// It must fit in a message, beside the files of `run.copy`.
constexpr size_t kLargestTranscript = 24 << 20;
constexpr size_t kMostOpenRequests = 64;

class CommandAgent : public Agent {
 public:
  using Agent::Agent;

  absl::StatusOr<Launch> Start(const std::string&, const v1::Conversation&) override {
    return Launch{CommandWith({})};
  }
  bool speaks_events() const override { return false; }
  void OnExit(int exit_status) override {
    if (exit_status == 0) Succeed();
  }

 private:
  void OnEvent(const Event&) override {}
};

absl::Status RequireInside(const std::string& folder, const std::string& path) {
  ASSIGN_OR_RETURN(const std::string real_folder, RealPath(folder));
  ASSIGN_OR_RETURN(const std::string real_path, RealPath(path));
  return absl::StartsWith(real_path + "/", real_folder + "/")
             ? absl::OkStatus()
             : absl::PermissionDeniedError(absl::StrCat(path, " leads out of ", folder));
}

}  // namespace

void Agent::OnLine(absl::string_view line) {
  const std::optional<Event> event = Event::Parse(line);
  event ? OnEvent(*event) : Log(line);
}

bool Agent::Say(const std::string& text) {
  if (progress_.concluded || !SendGuidance(text)) return false;
  unread_.push_back(text);
  LogCall("guidance:", text);
  return true;
}

void Agent::Answer(const v1::ToolAnswer& answer) {
  const size_t open = progress_.requests.size();
  Withdraw(answer.id());
  if (progress_.requests.size() == open) return;
  Log(answer.approved() ? "approved" : "rejected: " + answer.reason());
  SendAnswer(answer);
}

std::vector<std::string> Agent::CommandWith(const std::vector<std::string>& arguments) const {
  std::vector<std::string> argv(setup_.settings.command().begin(), setup_.settings.command().end());
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return argv;
}

std::string Agent::HomeFolder(const char* variable, const char* usual) const {
  Environment env = setup_.env;
  return !env[variable].empty() ? env[variable] : absl::StrCat(env["HOME"], "/", usual);
}

void Agent::Send(absl::string_view line) { absl::StrAppend(&progress_.input, line, "\n"); }

void Agent::Log(absl::string_view text) {
  if (text.empty()) return;
  absl::StrAppend(&progress_.log, text, text.back() == '\n' ? "" : "\n");
}

// Nothing is cut before it is masked, which would let a part of a secret through.
void Agent::LogCall(absl::string_view tool, absl::string_view subject) {
  Log(absl::StrCat("> ", tool, " ", subject));
}

void Agent::LogOutput(absl::string_view output) {
  if (output.size() > kToolOutputBytes) {
    output.remove_prefix(output.rfind('\n', output.size() - kToolOutputBytes) + 1);
  }
  Log(output);
}

void Agent::Ask(const std::string& id, const std::string& tool, const std::string& detail) {
  LogCall("asks to use " + tool + ":", detail);
  v1::ToolRequest& request = progress_.requests.emplace_back();
  request.set_id(id);
  request.set_tool(tool);
  request.set_detail(detail);
  if (setup_.settings.ask() != v1::ASKING_NEVER && progress_.requests.size() <= kMostOpenRequests) {
    return;
  }
  v1::ToolAnswer refusal;
  refusal.set_id(id);
  refusal.set_reason("nobody is here to allow that; do without it");
  Answer(refusal);
}

void Agent::Withdraw(const std::string& id) {
  std::erase_if(progress_.requests, [&](const auto& request) { return request.id() == id; });
}

void Agent::AddTokens(int64_t input, int64_t cached_input, int64_t output) {
  v1::Usage more;
  more.set_input_tokens(input);
  more.set_cached_input_tokens(cached_input);
  more.set_output_tokens(output);
  AddUsage(more, progress_.usage);
}

void Agent::NoteRead(absl::string_view message) {
  std::erase_if(unread_, [&](const std::string& text) { return absl::StrContains(message, text); });
}

void Agent::Succeed() { progress_.concluded = true; }

void Agent::Fail(v1::FailureKind kind, absl::string_view message) {
  if (std::exchange(progress_.concluded, true)) return;
  const AgentFacts& facts = FactsOf(setup_.settings.kind());
  progress_.failure.set_kind(kind);
  progress_.failure.set_summary(
      kind == v1::FAILURE_KIND_SIGN_IN
          ? absl::StrCat(facts.title, " cannot sign in; run `platy config login ", facts.program,
                         "`, or correct its key. It says: ", message)
          : absl::StrCat(
                facts.title,
                kind == v1::FAILURE_KIND_RATE_LIMIT ? " is rate-limited: " : " failed: ", message));
}

void Agent::FailRequest(int64_t http_status, absl::string_view message,
                        absl::Duration retry_after) {
  if (progress_.concluded) return;
  // An account without credit is refused like a burst of requests, but no wait mends it.
  const bool unpaid = http_status == 402 || absl::StrContains(message, "insufficient_quota") ||
                      absl::StrContains(message, "exceeded your current quota");
  if (http_status == 401 || unpaid) return Fail(v1::FAILURE_KIND_SIGN_IN, message);
  // 529 is an overloaded provider.
  if (http_status != 429 && http_status != 529) return Fail(v1::FAILURE_KIND_AGENT, message);
  Fail(v1::FAILURE_KIND_RATE_LIMIT, message);
  progress_.failure.set_retry_after_ms(absl::ToInt64Milliseconds(retry_after));
}

std::string SubjectOf(const Event& input) {
  for (const char* key : {"command", "file_path", "filePath", "path", "pattern", "url"}) {
    if (std::string subject = input[key].text(); !subject.empty()) return subject;
  }
  return input.json();
}

std::string TextOf(const Event& content) {
  std::string text = content.text();
  for (const Event& block : content.items()) text += block["text"].text();
  return text;
}

absl::StatusOr<std::string> ReadTranscript(const std::string& folder, const std::string& path) {
  RETURN_IF_ERROR(RequireInside(folder, path));
  return ReadFile(path, kLargestTranscript);
}

absl::Status WriteTranscript(const std::string& folder, const std::string& path,
                             const std::string& transcript) {
  if (absl::StrContains(path.substr(folder.size()), "..")) {
    return absl::InvalidArgumentError(absl::StrCat(path, " leads out of ", folder));
  }
  RETURN_IF_ERROR(MakeDirs(folder));
  std::string existing = DirName(path);
  while (!Exists(existing)) existing = DirName(existing);
  RETURN_IF_ERROR(RequireInside(folder, existing));
  // It may be a link. A folder of that name is the user's, and stays.
  unlink(path.c_str());
  return WriteFile(path, transcript, 0600);
}

std::unique_ptr<Agent> NewAgent(AgentSetup setup) {
  switch (setup.settings.kind()) {
    case v1::AGENT_KIND_COMMAND:
      return std::make_unique<CommandAgent>(std::move(setup));
    case v1::AGENT_KIND_CLAUDE:
      return NewClaudeAgent(std::move(setup));
    case v1::AGENT_KIND_CODEX:
      return NewCodexAgent(std::move(setup));
    case v1::AGENT_KIND_OPENCODE:
      return NewOpenCodeAgent(std::move(setup));
    case v1::AGENT_KIND_PI:
      return NewPiAgent(std::move(setup));
    default:
      return nullptr;
  }
}

}  // namespace platy
