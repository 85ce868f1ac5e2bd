#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_NEEDS_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_NEEDS_H_

#include <string>
#include <vector>

namespace platy {

// What a job needs in order to start, beside a slot.
struct Needs {
  auto operator<=>(const Needs&) const = default;

  // Empty: the run's.
  std::string agent;
  std::vector<std::string> labels;
  // It starts even if the branch is broken.
  bool despite_branch = false;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_NEEDS_H_
