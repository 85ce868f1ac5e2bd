#include <cstdint>

#include "absl/synchronization/mutex.h"
#include "tests/fuzz/fuzzer.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // As in `platy`. The check keeps memory for every mutex that there has been.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  platy::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
