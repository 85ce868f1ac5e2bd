// Which agent a task gets, and how much it may spend.
#ifndef PLATY_COORDINATOR_RULES_BUDGETS_BUDGETS_H_
#define PLATY_COORDINATOR_RULES_BUDGETS_BUDGETS_H_

#include <optional>
#include <string>

#include "platy/v1/model.pb.h"

namespace platy {

// For an empty name, the run's own. Null if the run has none of that name.
const v1::Agent* FindAgent(const v1::RunSettings& settings, const std::string& name);

// Why a run with these settings cannot use the agent, or "".
std::string ObjectionTo(const v1::RunSettings& settings, const std::string& agent_name);

bool HasLimit(const v1::Budget& budget);

// One of `parts` equal shares of what is neither spent nor reserved. Nothing if it is better to
// wait for a reservation to come back, or if all is spent.
std::optional<v1::Budget> ShareOf(const v1::Budget& budget, const v1::Usage& spent,
                                  const v1::Budget& reserved, int parts);

// The share, cut to what the task has left of its own budget. Requires that it has some.
v1::Budget AllowanceOf(v1::Budget share, const v1::Budget& task_budget,
                       const v1::Usage& task_spent);

// Such as "run.budget_usd is 20; used: $20.07, 91000 tokens", with "run." as the prefix.
std::string DescribeSpent(const std::string& prefix, const v1::Budget& budget,
                          const v1::Usage& spent);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_BUDGETS_BUDGETS_H_
