#include "coordinator/rules/budgets/budgets.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"

namespace platy {
namespace {

// While others are running, a smaller part of the budget is not worth starting an agent for.
constexpr int kSmallestPart = 100;

template <typename Amount>
bool IsTooLittle(Amount limit, Amount free, Amount reserved) {
  return limit > 0 && reserved > 0 && free * kSmallestPart < limit;
}

template <typename Amount>
Amount Lower(Amount share, Amount limit, Amount spent) {
  if (limit == 0) return share;
  return share == 0 ? limit - spent : std::min(share, limit - spent);
}

}  // namespace

const v1::Agent* FindAgent(const v1::RunSettings& settings, const std::string& name) {
  if (name.empty() || name == settings.agent().name()) return &settings.agent();
  for (const v1::Agent& agent : settings.agents()) {
    if (agent.name() == name) return &agent;
  }
  return nullptr;
}

std::string ObjectionTo(const v1::RunSettings& settings, const std::string& agent_name) {
  const v1::Agent* agent = FindAgent(settings, agent_name);
  if (agent == nullptr) {
    std::vector<std::string> names;
    for (const v1::Agent& known : settings.agents()) names.push_back(known.name());
    return absl::StrCat("there is no agent \"", OneLine(agent_name, 60),
                        "\" (there are: ", ListSome(names, 20), ")", Suggestion(agent_name, names));
  }
  const AgentFacts& facts = FactsOf(agent->kind());
  if (agent->ask() == v1::ASKING_ALWAYS && !facts.listens) {
    return absl::StrCat("the agent \"", agent->name(),
                        "\" cannot wait for approvals, so `ask: always` cannot be kept");
  }
  return Or(ObjectionToBudget(*agent, settings.budget()),
            ObjectionToBudget(*agent, settings.task_budget()));
}

bool HasLimit(const v1::Budget& budget) { return budget.usd() > 0 || budget.tokens() > 0; }

std::optional<v1::Budget> ShareOf(const v1::Budget& budget, const v1::Usage& spent,
                                  const v1::Budget& reserved, int parts) {
  if (IsSpent(budget, spent)) return std::nullopt;
  const double usd = budget.usd() - spent.cost_usd() - reserved.usd();
  const int64_t tokens =
      budget.tokens() > 0 ? budget.tokens() - TokensOf(spent) - reserved.tokens() : 0;
  if (IsTooLittle(budget.usd(), usd, reserved.usd()) ||
      IsTooLittle(budget.tokens(), tokens, reserved.tokens())) {
    return std::nullopt;
  }
  v1::Budget share;
  if (budget.usd() > 0) share.set_usd(usd / parts);
  if (budget.tokens() > 0) share.set_tokens(std::max<int64_t>(tokens / parts, 1));
  return share;
}

v1::Budget AllowanceOf(v1::Budget share, const v1::Budget& task_budget,
                       const v1::Usage& task_spent) {
  share.set_usd(Lower(share.usd(), task_budget.usd(), task_spent.cost_usd()));
  share.set_tokens(Lower(share.tokens(), task_budget.tokens(), TokensOf(task_spent)));
  return share;
}

std::string DescribeSpent(const std::string& prefix, const v1::Budget& budget,
                          const v1::Usage& spent) {
  const bool in_tokens = budget.tokens() > 0 && TokensOf(spent) >= budget.tokens();
  return absl::StrCat(prefix,
                      in_tokens ? absl::StrCat("budget_tokens is ", budget.tokens())
                                : absl::StrCat("budget_usd is ", budget.usd()),
                      "; used: ", DescribeUsage(spent));
}

}  // namespace platy
