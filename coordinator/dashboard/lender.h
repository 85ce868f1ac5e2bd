// The environment of `platy ui`, which the runs that its page starts are given.
#ifndef PLATY_COORDINATOR_DASHBOARD_LENDER_H_
#define PLATY_COORDINATOR_DASHBOARD_LENDER_H_

#include <map>
#include <memory>
#include <string>

#include "absl/synchronization/mutex.h"
#include "coordinator/rules/scheduling/surfaces.h"

namespace platy::dashboard {

// An environment may hold keys, so it is kept only in memory. A file lists the hashes of the tokens
// that have had one, so that after a restart they share that of the next `platy ui`. Thread-safe.
class Lender {
 public:
  explicit Lender(std::string list_path) : list_path_(std::move(list_path)) {}

  void Lend(const std::string& token_hash, const Strings& variables);
  // Null if the token has none. It never waits for the disk.
  std::shared_ptr<const Strings> EnvironmentOf(const std::string& token_hash) const;

 private:
  const std::string list_path_;
  absl::Mutex writing_;
  mutable absl::Mutex mutex_ ABSL_ACQUIRED_AFTER(writing_);
  // By the token's hash, in hex.
  std::map<std::string, std::shared_ptr<const Strings>> environments_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace platy::dashboard

#endif  // PLATY_COORDINATOR_DASHBOARD_LENDER_H_
