#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_PORTFOLIO_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_PORTFOLIO_H_

#include <functional>
#include <string>

#include "coordinator/planner/planner.h"
#include "coordinator/planner/search/arena.h"

namespace platy::planner {

struct SearchResult {
  // kSolved if a plan was accepted.
  Outcome outcome = Outcome::kGaveUp;
  // If so, why improving it stopped: kSolved if it is proven optimal or was not to be improved,
  // kGaveUp if nothing better turned up for long, or else a limit.
  Outcome ending = Outcome::kSolved;
  bool optimal = false;
  int64_t evaluated = 0;
  std::string first_finder;
};

// Gets each better plan, and says whether it is valid. The plan lives only for the call.
using Judge = std::function<bool(const Candidate&)>;

// Finds a plan and then better ones. The strategies work in rounds, each with a fixed share and
// seeing only the results of earlier rounds, so threads change the speed but not the plans.
// `patience` is roughly the seconds of work without a better plan after which it may stop.
SearchResult RunPortfolio(const Task& task, const Options& options, const Budget& budget,
                          double patience, const Judge& judge);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_PORTFOLIO_H_
