// Dependency graphs over the numbers 0..n-1. Nothing here recurses, so depth is no limit.
#ifndef PLATY_COORDINATOR_BACKLOG_GRAPH_H_
#define PLATY_COORDINATOR_BACKLOG_GRAPH_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

namespace platy {

// For each node, the nodes that it depends on.
using Dependencies = std::vector<std::vector<int>>;

// Of a longer cycle, only so many nodes go into a message.
inline constexpr size_t kLongestShownCycle = 1000;

struct Ordering {
  // Every node; outside cycles, each after those that it depends on.
  std::vector<int> order;
  // Cycles that share no node, each with its first node repeated at the end. Without them there
  // would be none.
  std::vector<std::vector<int>> cycles;
};

Ordering Order(const Dependencies& dependencies);

// "A -> B -> A", cut after kLongestShownCycle. `length` counts the first node twice.
std::string ShowCycle(size_t length, absl::FunctionRef<std::string(size_t position)> name);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_GRAPH_H_
