#include "coordinator/backlog/graph.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/str_cat.h"

namespace platy {

Ordering Order(const Dependencies& dependencies) {
  enum Mark { kNew, kOnPath, kDone };
  std::vector<Mark> marks(dependencies.size(), kNew);
  std::vector<size_t> next_edge(dependencies.size(), 0);
  std::vector<int> path;
  Ordering result;
  const auto finish_last = [&] {
    marks[path.back()] = kDone;
    result.order.push_back(path.back());
    path.pop_back();
  };
  const auto enter = [&](int node) {
    marks[node] = kOnPath;
    path.push_back(node);
  };
  for (size_t root = 0; root < dependencies.size(); ++root) {
    if (marks[root] == kNew) enter(static_cast<int>(root));
    while (!path.empty()) {
      const int node = path.back();
      if (next_edge[node] == dependencies[node].size()) {
        finish_last();
        continue;
      }
      const int target = dependencies[node][next_edge[node]++];
      if (marks[target] == kNew) {
        enter(target);
      } else if (marks[target] == kOnPath) {
        const auto start = std::find(path.rbegin(), path.rend(), target).base() - 1;
        result.cycles.emplace_back(start, path.end()).push_back(target);
        while (marks[target] == kOnPath) finish_last();
      }
    }
  }
  return result;
}

std::string ShowCycle(size_t length, absl::FunctionRef<std::string(size_t position)> name) {
  const size_t shown = std::min(length, kLongestShownCycle + 1);
  std::string text;
  for (size_t i = 0; i < shown; ++i) absl::StrAppend(&text, i == 0 ? "" : " -> ", name(i));
  if (shown < length) absl::StrAppend(&text, " -> ... (", length - 1, " items)");
  return text;
}

}  // namespace platy
