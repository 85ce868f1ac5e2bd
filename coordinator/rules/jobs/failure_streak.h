// Tells an agent that is broken from items that are hard.
#ifndef PLATY_COORDINATOR_RULES_JOBS_FAILURE_STREAK_H_
#define PLATY_COORDINATOR_RULES_JOBS_FAILURE_STREAK_H_

#include <map>
#include <set>
#include <string>
#include <utility>

#include "platy/v1/model.pb.h"

namespace platy {

// The attempts of one agent in one run that have failed in the same way, one after another.
class FailureStreak {
 public:
  // For a failure that the task has just been charged with. Returns whether the agent is to blame:
  // it has failed like this on several items, and has had no success between.
  bool Add(const v1::Task& task, const v1::Failure& failure);
  // The agent has succeeded. Returns whether it had been blamed, and so wrongly.
  bool End();
  // By task, the attempts that the streak has spent since the last call.
  std::map<std::string, int> TakeSpent() { return std::exchange(spent_, {}); }

 private:
  bool is_blamed() const;

  std::string pattern_;
  std::set<std::string> items_;
  std::map<std::string, int> spent_;
  // The patterns for which the agent was wrongly blamed. They are the items' fault from then on.
  std::set<std::string> cleared_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_FAILURE_STREAK_H_
