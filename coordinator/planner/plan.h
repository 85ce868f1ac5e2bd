// Plans by name, their file format, and what can be said about them.
#ifndef PLATY_COORDINATOR_PLANNER_PLAN_H_
#define PLATY_COORDINATOR_PLANNER_PLAN_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace platy::planner {

// The time that the planner leaves between two happenings that depend on each other.
inline constexpr double kEpsilon = 0.001;

// The planner gives names in upper case, and reads them in any.
struct Step {
  std::string action;
  std::vector<std::string> args;
  std::optional<double> time;
  std::optional<double> duration;
};

struct Plan {
  std::vector<Step> steps;
  std::optional<double> metric;
  std::optional<double> makespan;
};

struct Validation {
  bool valid = false;
  std::string reason;  // Why not.
  std::optional<double> metric;
  std::optional<double> makespan;
  std::map<std::string, int> violations;  // Of preferences, by name.
};

// Every order of the steps that respects `after` is a valid plan.
struct PartialOrder {
  std::vector<Step> steps;
  // For each step, the earlier ones that it needs directly.
  std::vector<std::vector<int>> after;
  // For each step, the names of its action's parameters.
  std::vector<std::vector<std::string>> parameters;
  // The plan also relies on timed literals or timed constraints, which no order can express.
  bool needs_clock = false;
};

// Reads lines such as `(go a b)`, `3: go a b` and `0.5: (bake p1) [10]`. `;` starts a comment.
absl::StatusOr<std::vector<Step>> ReadPlan(absl::string_view text);
// The competitions' format.
std::string WritePlan(const std::vector<Step>& steps);

// `(go a b)`.
std::string Describe(const Step& step);
// Without the noise of binary fractions.
std::string FormatNumber(double number);
double RoundOff(double number);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_PLAN_H_
