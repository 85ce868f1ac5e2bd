#ifndef PLATY_COORDINATOR_PLANNER_SOLVER_H_
#define PLATY_COORDINATOR_PLANNER_SOLVER_H_

#include <optional>
#include <vector>

#include "coordinator/planner/budget.h"
#include "coordinator/planner/ground/task.h"
#include "coordinator/planner/language/model.h"
#include "coordinator/planner/planner.h"

namespace platy::planner {

// One call of Solve or Decompose: it grounds the model, searches, and validates what is found.
class Solver {
 public:
  // The options must have passed CheckOptions.
  Solver(const Model& model, Options options, const Budget& budget);

  Solution Solve();
  Decomposition Decompose();

 private:
  // The whole goal, in one piece.
  void Search();
  // Makes the steps the solution's plan, if they are valid and no worse by the metric.
  bool Offer(std::vector<Step> steps);
  // Nothing if the task cannot be split, or its parts not solved.
  std::optional<std::vector<Contract>> SolveInParts(bool with_times);
  void Note(std::string note) { solution_.notes.push_back(std::move(note)); }

  const Model& model_;
  Options options_;
  const Budget& budget_;
  std::optional<Task> task_;
  Solution solution_;
  std::string refusal_;  // The validator's last.
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SOLVER_H_
