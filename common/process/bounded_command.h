// Runs a program of the user's within limits on time and output, leaving no process behind.
#ifndef PLATY_COMMON_PROCESS_BOUNDED_COMMAND_H_
#define PLATY_COMMON_PROCESS_BOUNDED_COMMAND_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/process/subprocess.h"

namespace platy {

struct Bounds {
  absl::Duration timeout;
  // Of each stream. What comes after is read and dropped.
  size_t max_bytes = 0;
  // The program is ended when this descriptor becomes readable, as a raised Latch's does.
  int cancel_fd = -1;
  // Drop the start of a stream that is too long instead, keeping at least half of `max_bytes`.
  bool keep_end = false;
  // Its stdin. By default that is empty.
  int input_fd = -1;
};

struct BoundedOutput : Output {
  // It was ended by the timeout or the cancellation; its exit status then says nothing.
  bool cut_short = false;
  bool out_truncated = false;
  bool err_truncated = false;
};

// When the program exits or is ended, so is everything that it started. An error
// means that it could not be started.
absl::StatusOr<BoundedOutput> RunBounded(Command command, const Bounds& bounds);

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_BOUNDED_COMMAND_H_
