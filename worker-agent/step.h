// Runs one command of a job under watch.
#ifndef PLATY_WORKER_AGENT_STEP_H_
#define PLATY_WORKER_AGENT_STEP_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/process/signals.h"
#include "common/process/subprocess.h"

namespace platy {

struct Step {
  Command command;
  // Outputs that earlier steps left over. What comes from them is dropped.
  std::vector<int> to_drain;
  // A file for stdin, if any.
  std::string input_path;
  absl::Time deadline = absl::InfiniteFuture();
  // The longest that it may print nothing.
  absl::Duration longest_silence = absl::InfiniteDuration();
  // Gets the output in whole lines, many at a time.
  std::function<void(absl::string_view)> on_text;
  // If set, gets each line of stdout instead. It returns true once the command has said its last,
  // which leaves it a few seconds to exit.
  std::function<bool(absl::string_view)> on_event;
};

struct StepEnd {
  enum Cause { kExited, kTimedOut, kStalled, kStopped };
  Cause cause = kExited;
  int exit_status = 0;
  // Open if something that the command started still has its output. Closing it would kill a
  // server from `run.setup` at its next line, so it has to be kept and emptied.
  Fd leftover_output;
};

// Returns as soon as the command exits or should be ended. Ending it, and whatever it started, is
// left to EndDescendants.
absl::StatusOr<StepEnd> RunStep(const Step& step, const Latch& stop);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_STEP_H_
