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
};

// In the order in which a run that names no agent looks for one.
absl::Span<const AgentFacts> AgentClis();
// Any other kind has the facts of a command.
const AgentFacts& FactsOf(v1::AgentKind kind);

int64_t TokensOf(const v1::Usage& usage);
void AddUsage(const v1::Usage& usage, v1::Usage& total);
bool IsSpent(const v1::Budget& budget, const v1::Usage& usage);

// "$0.42, 12000 tokens". What is zero is left out.
std::string DescribeUsage(const v1::Usage& usage);

}  // namespace platy

#endif  // PLATY_COMMON_BASE_AGENT_KINDS_H_
