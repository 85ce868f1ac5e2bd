// What the coordinator, the workers and the command line all know of agents.
#ifndef PLATY_COMMON_BASE_AGENT_KINDS_H_
#define PLATY_COMMON_BASE_AGENT_KINDS_H_

#include <cstdint>
#include <string>

#include "absl/types/span.h"
#include "platy/v1/model.pb.h"

namespace platy {

struct AgentFacts {
  v1::AgentKind kind;
  // Also the name of the agent that needs no entry in run.agents.
  const char* program;
  const char* title;
  const char* npm_package;
  bool reports_cost;
  // While it runs, it takes guidance and the answers to its requests.
  bool listens;
  // It reports tokens while it works, so that it can be stopped at a budget.
  bool reports_tokens = true;
};

// In the order in which a run that names no agent looks for one.
absl::Span<const AgentFacts> AgentClis();
// What holds for every agent of the kind. An unknown kind has the facts of a command.
const AgentFacts& FactsOf(v1::AgentKind kind);
// Also knows the ACP agents that work by name, by the program that they run.
const AgentFacts& FactsOf(const v1::Agent& agent);

// The name of the program that the command runs, past any launcher such as `npx` or `sh -c`.
std::string ProgramOf(const v1::Agent& agent);

// Why the agent cannot be held to the budget, and what to do. Empty if it can. A plain command,
// which may use no model at all, is let through a budget in tokens.
std::string ObjectionToBudget(const v1::Agent& agent, const v1::Budget& budget);

int64_t TokensOf(const v1::Usage& usage);
void AddUsage(const v1::Usage& usage, v1::Usage& total);
bool IsSpent(const v1::Budget& budget, const v1::Usage& usage);

// "$0.42, 12000 tokens". What is zero is left out.
std::string DescribeUsage(const v1::Usage& usage);

}  // namespace platy

#endif  // PLATY_COMMON_BASE_AGENT_KINDS_H_
