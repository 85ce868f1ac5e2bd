#include "coordinator/backlog/agent_config.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "common/process/subprocess.h"

namespace platy {
namespace {

constexpr double kLeastDollars = 1e-6;
constexpr double kMostDollars = 1e9;

v1::Price ReadPrice(Fields fields) {
  fields.Require("input");
  fields.Require("output");
  v1::Price price;
  price.set_input(ReadDollars(fields, "input", /*may_be_zero=*/true));
  price.set_output(ReadDollars(fields, "output", /*may_be_zero=*/true));
  price.set_cached_input(fields.Has("cached_input")
                             ? ReadDollars(fields, "cached_input", /*may_be_zero=*/true)
                             : price.input());
  fields.RejectUnknown();
  return price;
}

// `usual` has the name, and the kind and asking that hold unless the fields say otherwise.
v1::Agent ReadAgent(v1::Agent usual, Fields fields) {
  v1::Agent agent = std::move(usual);
  const std::string usual_program = agent.command().empty() ? "" : agent.command(0);
  const v1::AgentKind usual_kind = agent.kind();
  // A project may call its own script "gemini" or "copilot".
  const bool is_own = usual_kind == v1::AGENT_KIND_ACP && fields.Has("command");
  agent.set_kind(fields.Enum("kind", is_own ? v1::AGENT_KIND_COMMAND : usual_kind));
  agent.set_ask(fields.Enum("ask", agent.ask()));
  agent.clear_command();
  const bool is_command = agent.kind() == v1::AGENT_KIND_COMMAND;
  const bool is_acp = agent.kind() == v1::AGENT_KIND_ACP;
  const Strings command = fields.List("command");
  if (fields.IsText("command") &&
      (is_command || (is_acp && !command.empty() && absl::StrContains(command[0], ' ')))) {
    agent.add_command("sh");
    agent.add_command("-c");
  }
  agent.mutable_command()->MergeFrom(command);
  agent.set_model(fields.Text("model").value_or(""));
  if (fields.Has("price")) *agent.mutable_price() = ReadPrice(fields.Section("price"));
  if (is_command && agent.command().empty()) fields.Complain("command", "or kind is needed");
  if (is_command && !agent.model().empty()) {
    fields.Complain("model", "needs a kind: claude, codex, opencode, pi or acp");
  }
  if (is_acp && command.empty() && usual_kind != v1::AGENT_KIND_ACP) {
    fields.Complain("command", "is needed with `kind: acp`, such as [goose, acp]");
  }
  if (agent.command().empty()) {
    agent.add_command(is_acp ? usual_program : FactsOf(agent.kind()).program);
  }
  fields.RejectUnknown();
  return agent;
}

}  // namespace

double ReadDollars(Fields& fields, const std::string& key, bool may_be_zero) {
  const std::optional<std::string> text = fields.Text(key);
  double dollars = 0;
  if (!text) return 0;
  if (absl::SimpleAtod(absl::StripPrefix(*text, "$"), &dollars) && dollars <= kMostDollars &&
      (dollars >= kLeastDollars || (may_be_zero && dollars == 0))) {
    return dollars;
  }
  fields.Complain(key, absl::StrCat("must be a number of dollars", may_be_zero ? "" : " above 0",
                                    ", not \"", OneLine(*text, 60), "\""));
  return 0;
}

void ReadAgents(Fields& fields, Config& config) {
  config.agent = fields.Text("agent").value_or("");
  config.agent_line = fields.Line("agent");
  const v1::Asking ask = fields.Enum("ask", v1::ASKING_OUTSIDE);
  const auto add = [&](const std::string& name, v1::AgentKind kind) -> v1::Agent& {
    v1::Agent& agent = config.agents[name];
    if (agent.name().empty()) agent.set_kind(kind);
    agent.set_name(name);
    agent.set_ask(ask);
    return agent;
  };
  for (const AgentFacts& cli : AgentClis()) add(cli.program, cli.kind).add_command(cli.program);
  Fields agents = fields.Section("agents");
  for (const std::string& name : agents.Keys()) {
    v1::Agent& agent = add(name, v1::AGENT_KIND_COMMAND);
    agent = ReadAgent(agent, agents.Section(name));
  }
  for (const auto& [name, agent] : config.agents) *config.run.add_agents() = agent;
}

absl::StatusOr<v1::Agent> ChooseAgent(const Config& config, const std::string& name,
                                      const std::string& root, const std::string* search_path) {
  const auto is_installed = [&](const v1::Agent& agent) {
    return search_path == nullptr || FindProgram(agent.command(0), *search_path, root);
  };
  const std::string& chosen = !name.empty() ? name : config.agent;
  if (chosen.empty()) {
    std::vector<std::string> programs;
    for (const AgentFacts& cli : AgentClis()) {
      if (const v1::Agent& agent = config.agents.at(cli.program); is_installed(agent)) return agent;
      programs.push_back(absl::StrCat("`", cli.program, "`"));
    }
    return absl::FailedPreconditionError(absl::StrCat(
        "no coding agent is installed: none of ", ListSome(programs, programs.size()),
        " is on PATH. Install one (such as with npm install -g ", AgentClis()[0].npm_package,
        "), or define an agent under run.agents in platy.yaml and name it in run.agent"));
  }
  const auto found = config.agents.find(chosen);
  if (found == config.agents.end()) {
    std::vector<std::string> names;
    for (const auto& [known, agent] : config.agents) names.push_back(known);
    return absl::InvalidArgumentError(absl::StrCat(
        name.empty() ? absl::StrCat("platy.yaml:", config.agent_line, ": ") : "",
        "there is no agent \"", OneLine(chosen, 60), "\" (there are: ", ListSome(names, 20),
        "; any other program can be added under run.agents)", Suggestion(chosen, names)));
  }
  const v1::Agent& agent = found->second;
  if (is_installed(agent)) return agent;
  const AgentFacts& facts = FactsOf(agent);
  if (agent.command(0) != facts.program) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the agent \"", agent.name(), "\" runs \"", OneLine(agent.command(0)),
        "\", which is not installed or not executable; install it, or correct run.agents"));
  }
  return absl::FailedPreconditionError(absl::StrCat(
      facts.title, " is not installed: `", facts.program,
      "` is not on PATH. Install it (npm install -g ", facts.npm_package,
      "), or define an agent under run.agents in platy.yaml and name it in run.agent"));
}

}  // namespace platy
