// Tells TSan what abseil's locks and gRPC's queues order. Debian's builds are not instrumented, so
// without this every guarded access would look like a race. The linker sends their calls here.
#include <grpc/grpc.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"

using absl::Condition;
using absl::CondVar;
using absl::Duration;
using absl::Mutex;
using absl::Notification;
using absl::Time;

namespace {

// As in `platy`. The check of lock order has locks of its own, which TSan cannot see.
[[gnu::constructor]] void IgnoreLockOrder() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

// Releases one object as it begins and acquires another as it ends. Either may be null.
class Handoff {
 public:
  Handoff(void* released, void* acquired) : acquired_(acquired) {
    if (released != nullptr) __tsan_release(released);
  }
  ~Handoff() {
    if (acquired_ != nullptr) __tsan_acquire(acquired_);
  }

 private:
  void* const acquired_;
};

}  // namespace

#define PLATY_WRAP(symbol, Result, parameters, arguments, released, acquired) \
  extern "C" Result __real_##symbol parameters;                               \
  extern "C" Result __wrap_##symbol parameters {                              \
    const Handoff handoff(released, acquired);                                \
    return __real_##symbol arguments;                                         \
  }

PLATY_WRAP(_ZN4absl7debian35Mutex4LockEv, void, (Mutex * m), (m), nullptr, m)
PLATY_WRAP(_ZN4absl7debian35Mutex6UnlockEv, void, (Mutex * m), (m), m, nullptr)
// A ReleasableMutexLock holds nothing but its mutex.
PLATY_WRAP(_ZN4absl7debian319ReleasableMutexLock7ReleaseEv, void, (Mutex * *lock), (lock), *lock,
           nullptr)
PLATY_WRAP(_ZN4absl7debian35Mutex5AwaitERKNS0_9ConditionE, void, (Mutex * m, const Condition& c),
           (m, c), m, m)
PLATY_WRAP(_ZN4absl7debian35Mutex16AwaitWithTimeoutERKNS0_9ConditionENS0_8DurationE, bool,
           (Mutex * m, const Condition& c, Duration d), (m, c, d), m, m)
PLATY_WRAP(_ZN4absl7debian35Mutex17AwaitWithDeadlineERKNS0_9ConditionENS0_4TimeE, bool,
           (Mutex * m, const Condition& c, Time t), (m, c, t), m, m)
PLATY_WRAP(_ZN4absl7debian37CondVar4WaitEPNS0_5MutexE, void, (CondVar * v, Mutex* m), (v, m), m, m)
PLATY_WRAP(_ZN4absl7debian37CondVar15WaitWithTimeoutEPNS0_5MutexENS0_8DurationE, bool,
           (CondVar * v, Mutex* m, Duration d), (v, m, d), m, m)
PLATY_WRAP(_ZN4absl7debian37CondVar16WaitWithDeadlineEPNS0_5MutexENS0_4TimeE, bool,
           (CondVar * v, Mutex* m, Time t), (v, m, t), m, m)
PLATY_WRAP(_ZN4absl7debian312Notification6NotifyEv, void, (Notification * n), (n), n, nullptr)
PLATY_WRAP(_ZNK4absl7debian312Notification19WaitForNotificationEv, void, (Notification * n), (n),
           nullptr, n)
PLATY_WRAP(grpc_call_start_batch, grpc_call_error,
           (grpc_call * c, const grpc_op* o, size_t n, void* tag, void* r), (c, o, n, tag, r), tag,
           nullptr)

extern "C" grpc_event __real_grpc_completion_queue_next(grpc_completion_queue*, gpr_timespec,
                                                        void*);
extern "C" grpc_event __wrap_grpc_completion_queue_next(grpc_completion_queue* queue,
                                                        gpr_timespec deadline, void* reserved) {
  const grpc_event event = __real_grpc_completion_queue_next(queue, deadline, reserved);
  if (event.type == GRPC_OP_COMPLETE) __tsan_acquire(event.tag);
  return event;
}
