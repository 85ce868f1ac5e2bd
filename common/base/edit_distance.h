#ifndef PLATY_COMMON_BASE_EDIT_DISTANCE_H_
#define PLATY_COMMON_BASE_EDIT_DISTANCE_H_

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/string_view.h"

namespace platy {

// Edits that turn `a` into `b`; swapping two neighbours is one.
inline size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace platy

#endif  // PLATY_COMMON_BASE_EDIT_DISTANCE_H_
