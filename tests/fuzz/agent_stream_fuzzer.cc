// What agent CLIs print. The first byte of an input says which: c, x, o, p or a. A line `say`
// stands for guidance, `yes` and `no` for a person's answer, and `stop` for an interruption. Words:
// worker-agent/agents/*.cc
#include <cmath>

#include "absl/strings/str_split.h"
#include "common/base/json.h"
#include "tests/fuzz/fuzzer.h"
#include "worker-agent/agents/agent.h"

namespace platy {
namespace {

v1::AgentKind KindOf(char letter) {
  return letter == 'x'   ? v1::AGENT_KIND_CODEX
         : letter == 'o' ? v1::AGENT_KIND_OPENCODE
         : letter == 'a' ? v1::AGENT_KIND_ACP
         : letter == 'p' ? v1::AGENT_KIND_PI
                         : v1::AGENT_KIND_CLAUDE;
}

void Take(Agent& agent, absl::string_view line) {
  if (line == "say") {
    agent.Say("Be brief");
  } else if (line == "stop") {
    agent.Interrupt();
  } else if ((line == "yes" || line == "no") && !agent.progress().requests.empty()) {
    v1::ToolAnswer answer;
    answer.set_id(agent.progress().requests.front().id());
    answer.set_approved(line == "yes");
    agent.Answer(answer);
  } else {
    agent.OnLine(line);
  }
}

}  // namespace

void Fuzz(absl::string_view input) {
  if (input.empty()) return;
  AgentSetup setup;
  setup.settings.set_kind(KindOf(input[0]));
  setup.settings.set_ask(v1::ASKING_OUTSIDE);
  const std::unique_ptr<Agent> agent = NewAgent(std::move(setup));
  // It takes no reply before it has made its opening call.
  if (input[0] == 'a') Require(agent->Start("Work", {}).ok());
  AgentProgress& progress = agent->progress();
  std::optional<v1::FailureKind> verdict;
  for (const absl::string_view line : absl::StrSplit(input.substr(1), '\n')) {
    Take(*agent, line);
    if (verdict) Require(progress.concluded && progress.failure.kind() == *verdict);
    // A failure stands. After a success, another turn may yet start.
    if (progress.failure.kind() != v1::FAILURE_KIND_UNSPECIFIED) verdict = progress.failure.kind();
  }
  agent->OnExit(0);

  // A negative or endless number would undo a budget.
  const v1::Usage& usage = progress.usage;
  Require(usage.input_tokens() >= 0 && usage.output_tokens() >= 0);
  Require(usage.cached_input_tokens() >= 0);
  Require(usage.cost_usd() >= 0 && std::isfinite(usage.cost_usd()));
  for (const absl::string_view sent : absl::StrSplit(progress.input, '\n', absl::SkipEmpty())) {
    Require(JsonValue::ParseObject(sent).has_value());
  }
}

}  // namespace platy
