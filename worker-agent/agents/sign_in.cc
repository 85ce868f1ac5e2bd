#include "worker-agent/agents/sign_in.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/agent_kinds.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/bounded_command.h"

namespace platy {
namespace {

using Words = std::vector<std::string>;
using CliStatus = v1::ConfigStatus::Cli;

constexpr absl::Duration kStatusPatience = absl::Seconds(30);

// The CLI's own words on its sign-in, from both its outputs.
absl::StatusOr<Output> Inquire(const v1::Agent& agent, const Words& words) {
  ASSIGN_OR_RETURN(
      const BoundedOutput answer,
      RunBounded(Calling(agent, words), {.timeout = kStatusPatience, .max_bytes = 1 << 20}));
  if (answer.cut_short) return absl::DeadlineExceededError("it does not answer");
  return Output{answer.exit_status, answer.out, answer.err};
}

absl::Status ReadSignIn(const v1::Agent& agent, CliStatus& status) {
  if (agent.kind() == v1::AGENT_KIND_CLAUDE) {
    ASSIGN_OR_RETURN(const Output output, Inquire(agent, {"auth", "status"}));
    const std::optional<JsonValue> facts = JsonValue::ParseObject(output.out);
    if (!facts) return absl::UnknownError(OneLine(output.out + output.err, 200));
    status.set_signed_in((*facts)["loggedIn"].is(true));
    status.set_detail(OneLine((*facts)["authMethod"].text()));
  } else if (agent.kind() == v1::AGENT_KIND_CODEX) {
    ASSIGN_OR_RETURN(const Output output, Inquire(agent, {"login", "status"}));
    status.set_signed_in(output.exit_status == 0);
    // Warnings may come before the line that says how, and remarks after it.
    const Words lines = absl::StrSplit(output.out + output.err, '\n', absl::SkipWhitespace());
    for (const std::string& line : lines) {
      status.set_detail(OneLine(line, 200));
      if (absl::StrContains(line, "API key") || absl::StrContains(line, "ChatGPT")) break;
    }
  } else if (agent.kind() == v1::AGENT_KIND_OPENCODE) {
    // Each stored credential and each key in the environment has a bullet.
    ASSIGN_OR_RETURN(const Output output, Inquire(agent, {"auth", "list"}));
    status.set_signed_in(absl::StrContains(output.out + output.err, "●"));
    status.set_detail("`opencode auth list` names its providers");
  } else if (agent.kind() == v1::AGENT_KIND_ACP) {
    return absl::UnimplementedError("it has no command that says whether it is signed in");
  } else {
    // It lists only the models for which it has a key, one a line under a heading.
    ASSIGN_OR_RETURN(const Output output, Inquire(agent, {"--list-models"}));
    if (output.exit_status != 0) return absl::UnknownError(OneLine(output.err, 200));
    status.set_signed_in(absl::StrContains("\n" + output.out + output.err, "\nprovider "));
    status.set_detail("`pi --list-models` names what it can use");
  }
  return absl::OkStatus();
}

}  // namespace

Command Calling(const v1::Agent& agent, const Words& words) {
  Command command = {.argv = {agent.command().begin(), agent.command().end()}};
  command.argv.insert(command.argv.end(), words.begin(), words.end());
  return command;
}

CliStatus SignInOf(const v1::Agent& agent) {
  const AgentFacts& facts = FactsOf(agent);
  CliStatus status;
  status.set_name(facts.program);
  status.set_installed(FindProgram(agent.command(0), GetEnv("PATH")).has_value());
  if (!status.installed()) {
    status.set_detail(absl::StrCat("install it with `npm install -g ", facts.npm_package, "`"));
  } else if (const absl::Status read = ReadSignIn(agent, status); !read.ok()) {
    status.set_detail(MessageOf(read));
  } else if (!status.signed_in()) {
    status.set_detail(absl::StrCat("sign in with `platy config login ", facts.program, "`"));
  }
  return status;
}

v1::ConfigStatus::CodexAuth CodexAuthFrom(const CliStatus& codex) {
  v1::ConfigStatus::CodexAuth auth;
  auth.set_configured(codex.signed_in());
  const std::string& said = codex.detail();
  if (codex.signed_in() && absl::StrContains(said, "API key")) {
    // Codex shows the end of the key.
    auth.set_provider("openai_api_key");
    auth.mutable_open_a_i_api_key()->set_secret_ref("codex.openai_api_key");
    auth.mutable_open_a_i_api_key()->set_last4(CleanUtf8(said.substr(said.size() - 4)));
  } else if (codex.signed_in() && absl::StrContains(said, "ChatGPT")) {
    auth.set_provider("chatgpt_oauth");
    auth.mutable_chat_gpt_o_auth()->set_configured(true);
    auth.mutable_chat_gpt_o_auth()->set_token_source("codex_app_server");
  }
  return auth;
}

Words LoginWords(const v1::Agent& agent) {
  const std::string program = FactsOf(agent).program;
  if (program == "codex" || program == "copilot") return {"login"};
  // It offers the ways to sign in when it starts.
  if (program == "gemini") return {};
  return {"auth", "login"};
}

}  // namespace platy
