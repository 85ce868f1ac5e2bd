#include "cli/config_command.h"

#include <unistd.h>

#include <future>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "coordinator/backlog/config.h"
#include "platy/v1/user_config.pb.h"
#include "worker-agent/agents/sign_in.h"
#include "worker-agent/user_models.h"

namespace platy::cli {
namespace {

using Words = std::vector<std::string>;
using CliStatus = v1::ConfigStatus::Cli;

constexpr size_t kLongestKey = 64 << 10;

struct ConfigArguments : Arguments {
  std::string agent;
  std::string model;
  Words more;
  std::string codex_path;
  bool device_code = false;
  bool key_from_stdin = false;
  std::string key_variable;
  std::string key;
};

// The project's, where there is one, since it may say where a CLI is.
Config ConfigOf(const ConfigArguments& arguments) {
  const absl::StatusOr<Layout> layout = FindProject(arguments.root);
  Config config = layout.ok() ? LoadConfig(layout->root) : ParseConfig("");
  for (auto& [name, agent] : config.agents) {
    const std::string& program = agent.command(0);
    if (!layout.ok() || !absl::StrContains(program, '/')) continue;
    agent.set_command(0, FindProgram(program, "", layout->root).value_or(program));
  }
  if (!arguments.codex_path.empty()) config.agents["codex"].set_command(0, arguments.codex_path);
  return config;
}

// The one that is named, else the project's, else Codex.
absl::StatusOr<v1::Agent> CliNamed(const Config& config, const std::string& name) {
  const auto own = config.agents.find(config.agent);
  const bool has_own = own != config.agents.end() && *FactsOf(own->second).program != 0;
  ASSIGN_OR_RETURN(const v1::Agent agent, ChooseAgent(config,
                                                      !name.empty() ? name
                                                      : has_own     ? config.agent
                                                                    : "codex",
                                                      "", nullptr));
  if (*FactsOf(agent).program != 0) return agent;
  if (agent.kind() == v1::AGENT_KIND_ACP) {
    return absl::InvalidArgumentError(
        absl::StrCat("Platy does not know the program of the agent \"", agent.name(),
                     "\"; sign in with that program, and set its model in run.agents"));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the agent \"", agent.name(), "\" is a plain command, with no model or sign-in"));
}

Result ShowConfig(const ConfigArguments& arguments) {
  ASSIGN_OR_RETURN(const UserModels models, LoadUserModels());
  const Config config = ConfigOf(arguments);
  std::vector<std::future<CliStatus>> inquiries;
  for (const AgentFacts& cli : AgentClis()) {
    const v1::Agent& agent = config.agents.at(cli.program);
    if (&FactsOf(agent) == &cli)
      inquiries.push_back(std::async(std::launch::async, SignInOf, agent));
  }
  v1::ConfigStatus status;
  status.set_config_path(CleanUtf8(UserConfigPath()));
  status.mutable_codex_auth();
  for (std::future<CliStatus>& inquiry : inquiries) {
    CliStatus& cli = *status.add_agents() = inquiry.get();
    if (const auto model = models.find(cli.name()); model != models.end())
      cli.set_model(model->second);
    if (cli.name() != "codex") continue;
    if (cli.has_model()) status.set_codex_model(cli.model());
    *status.mutable_codex_auth() = CodexAuthFrom(cli);
  }
  if (arguments.json || !IsTerminal(STDOUT_FILENO)) return PrintJson(status);
  std::vector<Words> rows;
  for (const CliStatus& cli : status.agents()) {
    rows.push_back({cli.name(), cli.has_model() ? cli.model() : "its own model",
                    !cli.installed()       ? "not installed"
                    : !cli.has_signed_in() ? "unknown"
                    : cli.signed_in()      ? "signed in"
                                           : "not signed in",
                    cli.detail()});
  }
  Print(Table(rows));
  return kDone;
}

// An empty model clears it.
Result SetModel(const ConfigArguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Agent agent, CliNamed(ConfigOf(arguments), arguments.agent));
  ASSIGN_OR_RETURN(UserModels models, LoadUserModels());
  const AgentFacts& facts = FactsOf(agent);
  models.erase(facts.program);
  if (!arguments.model.empty()) models[facts.program] = arguments.model;
  RETURN_IF_ERROR(SaveUserModels(models));
  Say(absl::StrCat(facts.title, " now uses ",
                   arguments.model.empty() ? "its own default" : arguments.model,
                   " where a project names no model."));
  return ShowConfig(arguments);
}

Result SetNamedModel(const ConfigArguments& arguments) {
  if (arguments.model.empty() || OneLine(arguments.model, 200) != arguments.model) {
    return absl::InvalidArgumentError("a model's name is one line of at most 200 characters");
  }
  return SetModel(arguments);
}

// Gives the CLI the terminal, but for stdout, which is the status's.
Result HandOver(const ConfigArguments& arguments, const v1::Agent& agent, const Words& words) {
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn(Calling(agent, words), {STDIN_FILENO, STDERR_FILENO, STDERR_FILENO}));
  return WaitForExit(pid) == 0 ? ShowConfig(arguments) : kFailed;
}

Result Login(const ConfigArguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Agent agent, CliNamed(ConfigOf(arguments), arguments.agent));
  Words words = LoginWords(agent);
  words.insert(words.end(), arguments.more.begin(), arguments.more.end());
  return HandOver(arguments, agent, words);
}

Result LoginWithChatGpt(const ConfigArguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Agent codex, CliNamed(ConfigOf(arguments), "codex"));
  return HandOver(arguments, codex,
                  arguments.device_code ? Words{"login", "--device-auth"} : Words{"login"});
}

Result ClearKey(const ConfigArguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Agent codex, CliNamed(ConfigOf(arguments), "codex"));
  return HandOver(arguments, codex, {"logout"});
}

Result SetKey(const ConfigArguments& arguments) {
  const bool from_variable = !arguments.key_variable.empty();
  if (int{arguments.key_from_stdin} + int{from_variable} + int{!arguments.key.empty()} != 1) {
    return absl::InvalidArgumentError("give one of --api-key-stdin, --api-key-env and --api-key");
  }
  std::string key = from_variable ? GetEnv(arguments.key_variable.c_str()) : arguments.key;
  while (arguments.key_from_stdin && key.size() <= kLongestKey && ReadSome(STDIN_FILENO, key) > 0)
    continue;
  absl::StripAsciiWhitespace(&key);
  if (key.empty() || key.size() > kLongestKey) {
    return absl::InvalidArgumentError(from_variable ? arguments.key_variable + " holds no key"
                                                    : "that is no key");
  }
  ASSIGN_OR_RETURN(const v1::Agent codex, CliNamed(ConfigOf(arguments), "codex"));
  ASSIGN_OR_RETURN(const Output output,
                   RunCommand(Calling(codex, {"login", "--with-api-key"}), {.input = key}));
  if (output.exit_status == 0) return ShowConfig(arguments);
  return absl::InternalError("Codex did not take the key: " + OneLine(output.err));
}

}  // namespace

void AddConfigCommand(const Command& platy) {
  const Command config =
      platy.Add("config", "Show and set each agent's model and sign-in",
                "Platy keeps no key: each agent CLI keeps its own. Every subcommand ends by\n"
                "printing the status, as JSON unless stdout is a terminal.");
  config.JsonFlag(config.Runs(ShowConfig));
  const auto add = [&](const char* name, const char* summary,
                       Result (*handler)(const ConfigArguments&)) {
    const Command command = config.Add(name, summary);
    ConfigArguments& flags = command.Runs(handler);
    command.JsonFlag(flags);
    return std::pair(command, &flags);
  };
  constexpr char kWhich[] = "Default: the project's run.agent, else codex";
  add("status", "Show which agent CLIs are installed and signed in", ShowConfig);

  const auto [set_model, setting] =
      add("set-model", "Choose your model for an agent CLI", SetNamedModel);
  set_model.Value("model", &setting->model, "Used where a project names none").Required().Text();
  set_model.Value("--agent", &setting->agent, kWhich).Named("NAME");
  const auto [clear_model, clearing] =
      add("clear-model", "Leave the model to the CLI again", SetModel);
  clear_model.Value("--agent", &clearing->agent, kWhich).Named("NAME");

  const auto [login, signing] = add("login", "Start an agent CLI's own sign-in", Login);
  login.Value("agent", &signing->agent, kWhich);
  login.Value("words", &signing->more, "For the CLI, such as the provider that Pi needs");
  const auto [chatgpt, oauth] = add("auth-chatgpt", "Sign Codex in with ChatGPT", LoginWithChatGpt);
  chatgpt.Flag("--device-code", oauth->device_code, "With a code, and no browser on this machine");
  chatgpt.Value("--codex-path", &oauth->codex_path, "The codex program").Named("PATH");
  const auto [set_key, key] = add("set-openai-key", "Give Codex an API key", SetKey);
  set_key.Flag("--api-key-stdin", key->key_from_stdin, "Read it from stdin");
  set_key.Value("--api-key-env", &key->key_variable, "Read it from this variable").Named("NAME");
  set_key.Value("--api-key", &key->key, "The key itself, which other processes can then see");
  add("clear-openai-key", "Sign Codex out", ClearKey);
}

}  // namespace platy::cli
