// The PDDL planner's whole interface. It takes PDDL as text and keeps no state between calls.
// Bad or unsupported PDDL is INVALID_ARGUMENT; "no plan" and "invalid plan" are ordinary answers.
#ifndef PLATY_COORDINATOR_PLANNER_PLANNER_H_
#define PLATY_COORDINATOR_PLANNER_PLANNER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/planner/plan.h"

namespace platy::planner {

enum class Mode { kAuto, kFf, kPartition, kPddl3, kTemporal, kPortfolio };
enum class Search { kAuto, kHillClimbing, kBestFirst };
// kUnsolvable is a proof. kGaveUp means that a search which may miss plans ran out of states.
enum class Outcome { kSolved, kUnsolvable, kGaveUp, kTimeLimit, kMemoryLimit, kEvaluationLimit };

const char* Name(Mode mode);
const char* Name(Outcome outcome);

struct Statistics {
  int64_t grounded_facts = 0;
  int64_t grounded_actions = 0;
  int64_t evaluated_states = 0;
  int threads = 0;
};

struct Solution {
  Outcome outcome = Outcome::kGaveUp;
  Mode mode = Mode::kFf;
  std::optional<Plan> plan;  // It has passed Validate.
  bool optimal = false;
  Statistics statistics;
  std::vector<std::string> notes;
};

struct Options {
  Mode mode = Mode::kAuto;
  Search search = Search::kAuto;
  double weight_g = 1;
  double weight_h = 5;
  int threads = 0;  // 0: one for each core, up to 6.
  int64_t max_evaluated = 5'000'000;
  bool optimize = true;
  bool helpful_actions = true;
  double time_limit_seconds = 30;
  int64_t max_memory_bytes = int64_t{2048} << 20;  // Kept by estimate.
  // Gets each better solution of Solve, on the calling thread.
  std::function<void(const Solution&)> on_progress;
};

absl::Status CheckOptions(const Options& options);

// Unless a time or memory limit cuts it short, the plan does not depend on the number of threads.
absl::StatusOr<Solution> Solve(absl::string_view domain, absl::string_view problem,
                               const Options& options);

struct Contract {
  std::string goal;
  std::vector<Step> steps;  // Their times count from `offset`.
  double makespan = 0;
  double offset = 0;
};

struct Decomposition {
  Solution whole;
  // Each ends with its own goal and all the earlier ones true.
  std::vector<Contract> contracts;
  bool monolithic = false;
};

absl::StatusOr<Decomposition> Decompose(absl::string_view domain, absl::string_view problem,
                                        const Options& options);

absl::StatusOr<Validation> Validate(absl::string_view domain, absl::string_view problem,
                                    const std::vector<Step>& steps);

// FAILED_PRECONDITION if the plan is invalid, or if two of its steps have to overlap.
absl::StatusOr<PartialOrder> Deorder(absl::string_view domain, absl::string_view problem,
                                     const std::vector<Step>& steps);

// Names are in lower case.
struct ParseReport {
  struct Domain {
    std::vector<std::string> types, predicates, functions, actions, durative_actions;
    int derived = 0;
  };
  struct Problem {
    std::string domain;
    int objects = 0, init_facts = 0, init_fluents = 0, timed_initial_literals = 0;
    bool has_goal = false, has_metric = false;
  };
  bool is_problem = false;
  std::string error;  // Empty if the text is sound.
  std::string name;
  std::vector<std::string> requirements;
  std::optional<Domain> domain;
  std::optional<Problem> problem;
};

// Reads one domain or one problem. A problem's names are checked only if `domain` is given.
ParseReport Parse(absl::string_view pddl, absl::string_view domain = "");

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_PLANNER_H_
