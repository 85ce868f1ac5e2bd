#include "common/base/agent_kinds.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr AgentFacts kClis[] = {
    {v1::AGENT_KIND_CLAUDE, "claude", "Claude Code", "@anthropic-ai/claude-code", true, true},
    {v1::AGENT_KIND_CODEX, "codex", "Codex", "@openai/codex", false, true},
    {v1::AGENT_KIND_OPENCODE, "opencode", "OpenCode", "opencode-ai", true, false},
    {v1::AGENT_KIND_PI, "pi", "Pi", "@earendil-works/pi-coding-agent", true, true},
};
constexpr AgentFacts kCommand = {v1::AGENT_KIND_COMMAND, "", "the agent", "", false, false};

// Counts come from agents, and no sum of them may overflow.
int64_t Sum(int64_t a, int64_t b) {
  constexpr int64_t kMost = int64_t{1} << 60;
  return std::clamp<int64_t>(a, 0, kMost) + std::clamp<int64_t>(b, 0, kMost);
}

}  // namespace

absl::Span<const AgentFacts> AgentClis() { return kClis; }

const AgentFacts& FactsOf(v1::AgentKind kind) {
  for (const AgentFacts& facts : kClis) {
    if (facts.kind == kind) return facts;
  }
  return kCommand;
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
