// A coordinator that shares its store with others, of which one is active at a time.
#ifndef PLATY_COORDINATOR_APP_FAILOVER_H_
#define PLATY_COORDINATOR_APP_FAILOVER_H_

#include <memory>

#include "absl/synchronization/mutex.h"
#include "common/base/files.h"
#include "common/process/signals.h"
#include "coordinator/app/coordinator.h"
#include "coordinator/backlog/project.h"

namespace platy {

// It stands by, listening nowhere, until it gets the store's lock. If it loses that, it stands by
// again.
class Failover {
 public:
  // Takes the clone's own lock.
  static absl::StatusOr<std::unique_ptr<Failover>> Join(const Layout& layout,
                                                        Coordinator::Options options);

  // Returns when it is told to stop, or at once if its first try fails for a cause other than the
  // lock, since that is most likely a mistake in its set-up.
  absl::Status Run();
  // Thread-safe.
  void RequestExit();

 private:
  Failover(Layout layout, Coordinator::Options options, Fd lock);

  // Serves for as long as it has the store.
  absl::Status TakeTurn();
  // With an OK `cause`, there is no next turn.
  void EndTurn(const absl::Status& cause);
  // Keeps the clone near the remote, so that a takeover has little to fetch.
  absl::Status Refresh();
  void WarnOfAddresses() const;

  const Layout layout_;
  const Coordinator::Options options_;
  const Fd lock_;
  Latch exit_;
  // For talks with the remote between turns.
  Project standing_by_{layout_};
  bool has_reached_store_ = false;

  absl::Mutex mutex_;
  Coordinator* active_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::optional<absl::Status> end_of_turn_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_APP_FAILOVER_H_
