#ifndef PLATY_COORDINATOR_CODE_CHECKS_SHADOW_POOL_H_
#define PLATY_COORDINATOR_CODE_CHECKS_SHADOW_POOL_H_

#include <list>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/layout.h"
#include "common/process/signals.h"
#include "coordinator/code_checks/shadow.h"

namespace platy::code_checks {

// The copies under .platy/checks/. Calls that overlap get one each, so a slow checker holds up no
// other call. Thread-safe.
class ShadowPool {
 public:
  explicit ShadowPool(Layout layout) : layout_(std::move(layout)) {}

  // A copy of `source`, which is the caller's alone until it drops the pointer. Waits if eight are
  // in use, unless `stop` is raised.
  absl::StatusOr<std::shared_ptr<Shadow>> Borrow(const std::string& source, const Latch& stop);

 private:
  struct Entry {
    Shadow shadow;
    bool busy = false;
  };

  Entry* FindFree(const std::string& source) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Prune() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::string dir() const { return layout_.state_dir() + "/checks"; }

  const Layout layout_;
  absl::Mutex mutex_;
  absl::CondVar returned_;
  // The most recently borrowed first.
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_SHADOW_POOL_H_
