// The attempts and reviews that are running.
#ifndef PLATY_COORDINATOR_RULES_JOBS_LIVE_ATTEMPTS_H_
#define PLATY_COORDINATOR_RULES_JOBS_LIVE_ATTEMPTS_H_

#include <map>
#include <string>
#include <utility>

#include "platy/v1/model.pb.h"

namespace platy {

class LiveAttempts {
 public:
  // By lease.
  const std::map<std::string, v1::Attempt>& all() const { return by_lease_; }
  // The leases of the reviews, by task.
  const std::map<std::string, std::string>& reviews() const { return reviews_; }

  // Null unless the lease is live.
  const v1::Attempt* Find(const std::string& token) const {
    const auto found = by_lease_.find(token);
    return found == by_lease_.end() ? nullptr : &found->second;
  }
  v1::Attempt* Find(const std::string& token) {
    return const_cast<v1::Attempt*>(std::as_const(*this).Find(token));
  }

  void Add(v1::Attempt attempt) {
    const std::string token = attempt.lease().token();
    if (attempt.lease().kind() == v1::JOB_KIND_REVIEW) reviews_[attempt.task_id()] = token;
    by_lease_[token] = std::move(attempt);
  }

  v1::Attempt Take(const std::string& token) {
    v1::Attempt attempt = std::move(by_lease_.extract(token).mapped());
    if (attempt.lease().kind() == v1::JOB_KIND_REVIEW) reviews_.erase(attempt.task_id());
    return attempt;
  }

 private:
  std::map<std::string, v1::Attempt> by_lease_;
  std::map<std::string, std::string> reviews_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_LIVE_ATTEMPTS_H_
