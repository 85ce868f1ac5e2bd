#include "worker-agent/agents/agent.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/agent_kinds.h"
#include "common/base/files.h"
#include "worker-agent/agents/adapters.h"
#include "worker-agent/agents/provider_errors.h"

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
  void OnEvent(const JsonValue&) override {}
};

absl::Status RequireInside(const std::string& folder, const std::string& path) {
  ASSIGN_OR_RETURN(const std::string real_folder, RealPath(folder));
  ASSIGN_OR_RETURN(const std::string real_path, RealPath(path));
  return IsWithin(real_path, real_folder)
             ? absl::OkStatus()
             : absl::PermissionDeniedError(absl::StrCat(path, " leads out of ", folder));
}

// {2, 1, 7} for "2.1.7-beta". Empty if it does not start with a number.
std::vector<int> NumbersOf(absl::string_view version) {
  std::vector<int> numbers;
  for (const absl::string_view part : absl::StrSplit(version, absl::ByAnyChar(".-+ "))) {
    int number = 0;
    if (!absl::SimpleAtoi(part, &number)) break;
    numbers.push_back(number);
  }
  return numbers;
}

std::string HowToSignIn(const AgentFacts& facts) {
  return *facts.program == 0 ? "sign in with its own program"
                             : absl::StrCat("run `platy config login ", facts.program, "`");
}

}  // namespace

void Agent::OnLine(absl::string_view line) {
  const std::optional<JsonValue> event = JsonValue::ParseObject(line);
  event ? OnEvent(*event) : Log(line);
}

void Agent::Tick(absl::Time now) {
  if (now < alarm_ || progress_.concluded) return;
  ClearAlarm();
  OnAlarm();
}

void Agent::SetAlarm(absl::Duration delay) {
  alarm_ = absl::Now() + std::min(delay, setup_.longest_silence * 0.75);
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
  if (TokensOf(more) > 0) progress_.began = true;
}

void Agent::NoteRead(absl::string_view message) {
  std::erase_if(unread_, [&](const std::string& text) { return absl::StrContains(message, text); });
}

void Agent::Succeed() { progress_.concluded = true; }

void Agent::Conclude(v1::FailureKind kind, std::string summary) {
  if (std::exchange(progress_.concluded, true)) return;
  progress_.failure.set_kind(kind);
  progress_.failure.set_summary(std::move(summary));
}

void Agent::Fail(v1::FailureKind kind, absl::string_view message) {
  const AgentFacts& facts = FactsOf(setup_.settings);
  const std::string what =
      kind == v1::FAILURE_KIND_SIGN_IN
          ? absl::StrCat(" cannot sign in; ", HowToSignIn(facts), ", or correct its key. It says: ")
      : kind == v1::FAILURE_KIND_RATE_LIMIT ? " is rate-limited: "
                                            : " failed: ";
  Conclude(kind, absl::StrCat(facts.title, what, message));
}

void Agent::FailRequest(int64_t http_status, absl::string_view message,
                        absl::Duration retry_after) {
  if (progress_.concluded) return;
  const AgentFacts& facts = FactsOf(setup_.settings);
  switch (ReadProviderError(http_status, message)) {
    case ProviderError::kBadKey:
      return Fail(v1::FAILURE_KIND_SIGN_IN, message);
    case ProviderError::kUnpaid:
      return Conclude(v1::FAILURE_KIND_SIGN_IN,
                      absl::StrCat(facts.title, " has no credit or plan for this; add that, or ",
                                   HowToSignIn(facts), " for another account. It says: ", message));
    case ProviderError::kLimit:
      Fail(v1::FAILURE_KIND_RATE_LIMIT, message);
      return progress_.failure.set_retry_after_ms(absl::ToInt64Milliseconds(
          retry_after == absl::ZeroDuration() ? WaitNamedIn(message) : retry_after));
    case ProviderError::kOther:
      return Fail(v1::FAILURE_KIND_AGENT, message);
  }
}

void Agent::RequireVersion(absl::string_view version, absl::string_view least) {
  const std::vector<int> numbers = NumbersOf(version);
  if (numbers.empty() || numbers >= NumbersOf(least)) return;
  const AgentFacts& facts = FactsOf(setup_.settings);
  Conclude(v1::FAILURE_KIND_AGENT_UNUSABLE,
           absl::StrCat(facts.title, " ", version, " is too old: Platy needs ", least,
                        " or later. Update it, such as with `npm install -g ", facts.npm_package,
                        "@latest`"));
}

std::string SubjectOf(const JsonValue& input) {
  for (const char* key : {"command", "file_path", "filePath", "path", "pattern", "url"}) {
    if (std::string subject = input[key].text(); !subject.empty()) return subject;
  }
  return input.json();
}

std::string TextOf(const JsonValue& content) {
  std::string text = content.text();
  for (const JsonValue& block : content.items()) text += block["text"].text();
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
    case v1::AGENT_KIND_ACP:
      return NewAcpAgent(std::move(setup));
    default:
      return nullptr;
  }
}

}  // namespace platy
