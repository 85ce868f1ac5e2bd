// Tells an agent that is broken from items that are hard.
#ifndef PLATY_COORDINATOR_RULES_JOBS_FAILURE_STREAK_H_
#define PLATY_COORDINATOR_RULES_JOBS_FAILURE_STREAK_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "platy/v1/model.pb.h"

namespace platy {

// The attempts of one agent in one run that have failed in the same way, one after another.
class FailureStreak {
 public:
  // For a review that has failed, or an attempt that the task has just been charged with. Returns
  // whether the agent is to blame: it has failed like this on several items, with no success
  // between.
  bool Add(const v1::Task& task, const v1::Attempt& attempt);
  // Returns whether the agent had been blamed, and may now be started again.
  bool End(const v1::Attempt& success);
  // By task, the attempts that the streak has spent since the last call.
  std::map<std::string, int> TakeSpent() { return std::exchange(spent_, {}); }

 private:
  bool is_blamed() const;

  std::string pattern_;
  std::set<std::string> items_;
  std::map<std::string, int> spent_;
  // When the first of these failures came.
  int64_t began_ms_ = 0;
  // The items on which it was blamed before a success. Their failures alone do not blame it again.
  std::set<std::string> suspects_;
  // The patterns for which the agent was wrongly blamed. They are the items' fault from then on.
  std::set<std::string> cleared_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_FAILURE_STREAK_H_
