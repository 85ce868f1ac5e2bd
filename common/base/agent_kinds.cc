#include "common/base/agent_kinds.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr AgentFacts kClis[] = {
    {v1::AGENT_KIND_CLAUDE, "claude", "Claude Code", "@anthropic-ai/claude-code", true, true},
    {v1::AGENT_KIND_CODEX, "codex", "Codex", "@openai/codex", false, true},
    {v1::AGENT_KIND_OPENCODE, "opencode", "OpenCode", "opencode-ai", true, false},
    {v1::AGENT_KIND_PI, "pi", "Pi", "@earendil-works/pi-coding-agent", true, true},
    {v1::AGENT_KIND_ACP, "gemini", "Gemini CLI", "@google/gemini-cli", false, true},
    {v1::AGENT_KIND_ACP, "copilot", "Copilot CLI", "@github/copilot", false, true, false},
};
// The protocol leaves it to each agent whether to report usage.
constexpr AgentFacts kAcp = {v1::AGENT_KIND_ACP, "", "the ACP agent", "", false, true, false};
constexpr AgentFacts kCommand = {v1::AGENT_KIND_COMMAND, "", "the agent", "", false, false, false};

constexpr absl::string_view kLaunchers[] = {"bash", "bunx", "env", "exec", "node", "npx", "sh"};

// Counts come from agents, and no sum of them may overflow.
int64_t Sum(int64_t a, int64_t b) {
  constexpr int64_t kMost = int64_t{1} << 60;
  return std::clamp<int64_t>(a, 0, kMost) + std::clamp<int64_t>(b, 0, kMost);
}

}  // namespace

absl::Span<const AgentFacts> AgentClis() { return kClis; }

const AgentFacts& FactsOf(v1::AgentKind kind) {
  if (kind == v1::AGENT_KIND_ACP) return kAcp;
  for (const AgentFacts& facts : kClis) {
    if (facts.kind == kind) return facts;
  }
  return kCommand;
}

const AgentFacts& FactsOf(const v1::Agent& agent) {
  if (agent.kind() == v1::AGENT_KIND_ACP) {
    const std::string program = ProgramOf(agent);
    for (const AgentFacts& facts : kClis) {
      if (facts.kind == agent.kind() && program == facts.program) return facts;
    }
  }
  return FactsOf(agent.kind());
}

std::string ProgramOf(const v1::Agent& agent) {
  std::vector<std::string> words;
  for (const std::string& word : agent.command()) {
    if (words.empty() || words.back() != "-c") {
      words.push_back(word);
      continue;
    }
    for (const absl::string_view part : absl::StrSplit(word, ' ', absl::SkipEmpty()))
      words.emplace_back(part);
  }
  for (const std::string& word : words) {
    for (const AgentFacts& facts : kClis) {
      if (absl::StrContains(word, facts.npm_package)) return facts.program;
    }
    std::string name = BaseName(word);
    if (!absl::StartsWith(word, "-") && !absl::StrContains(word, '=') &&
        !absl::c_linear_search(kLaunchers, name)) {
      return name;
    }
  }
  return "";
}

std::string ObjectionToBudget(const v1::Agent& agent, const v1::Budget& budget) {
  const AgentFacts& facts = FactsOf(agent);
  const std::string who = absl::StrCat("the agent \"", agent.name(), "\"");
  constexpr char kRemedy[] =
      "; remove the budgets from `run` and limit it with run.timeout, or choose another agent";
  if ((budget.usd() > 0 || budget.tokens() > 0) && !facts.reports_tokens &&
      agent.kind() != v1::AGENT_KIND_COMMAND) {
    return who + " is not known to report its usage while it works, so a budget cannot be kept" +
           kRemedy;
  }
  if (budget.usd() == 0 || facts.reports_cost || agent.has_price()) return "";
  if (agent.kind() == v1::AGENT_KIND_COMMAND) {
    return who + " is a plain command and reports no cost, so a budget in dollars cannot be kept" +
           kRemedy;
  }
  return absl::StrCat(
      who, " reports no cost, so a budget in dollars cannot be kept; set run.agents.", agent.name(),
      ".price to {input: N, output: N} in dollars for a million tokens, or limit tokens instead");
}

int64_t TokensOf(const v1::Usage& usage) {
  return Sum(usage.input_tokens(), usage.output_tokens());
}

void AddUsage(const v1::Usage& usage, v1::Usage& total) {
  total.set_input_tokens(Sum(total.input_tokens(), usage.input_tokens()));
  total.set_cached_input_tokens(Sum(total.cached_input_tokens(), usage.cached_input_tokens()));
  total.set_output_tokens(Sum(total.output_tokens(), usage.output_tokens()));
  if (usage.cost_usd() > 0) total.set_cost_usd(total.cost_usd() + usage.cost_usd());
}

bool IsSpent(const v1::Budget& budget, const v1::Usage& usage) {
  // Rounding must not leave a crumb that starts another attempt.
  constexpr double kCrumb = 1e-8;
  return (budget.usd() > 0 && usage.cost_usd() > 0 && usage.cost_usd() + kCrumb >= budget.usd()) ||
         (budget.tokens() > 0 && TokensOf(usage) >= budget.tokens());
}

std::string DescribeUsage(const v1::Usage& usage) {
  const double cost = usage.cost_usd();
  const std::string dollars = cost > 0 ? absl::StrFormat("$%.*f", cost < 0.1 ? 4 : 2, cost) : "";
  const std::string tokens = TokensOf(usage) > 0 ? Count(TokensOf(usage), "token") : "";
  return dollars + (dollars.empty() || tokens.empty() ? "" : ", ") + tokens;
}

}  // namespace platy
