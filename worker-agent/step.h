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

// A clock that nobody sets, and that stands still while the machine sleeps.
absl::Time TimeAwake();

// The other end of a command whose stdout holds events, one a line.
class Dialogue {
 public:
  enum class Phase {
    kWorking,
    // For a person. The step's clocks stand still.
    kWaiting,
    // It has said its last. Its stdin is closed, and it has a few seconds to exit.
    kConcluded,
    kMustEnd,
  };

  virtual ~Dialogue() = default;
  virtual void OnLine(absl::string_view line) = 0;
  // Called after all output, and several times a second. Appends what is to go to its stdin.
  virtual Phase Exchange(std::string& input) = 0;
  // The step is to end early. Returns whether the command should have a moment to conclude.
  virtual bool WindDown() = 0;
};

struct Step {
  Command command;
  // Outputs that earlier steps left over. What comes from them is dropped.
  std::vector<int> to_drain;
  // A file for stdin, if any. Without one, a dialogue writes to it.
  std::string input_path;
  // By TimeAwake.
  absl::Time deadline = absl::InfiniteFuture();
  // The longest that it may print nothing.
  absl::Duration longest_silence = absl::InfiniteDuration();
  // Gets the output in whole lines, many at a time.
  std::function<void(absl::string_view)> on_text;
  // If set, gets stdout instead.
  Dialogue* dialogue = nullptr;
  // If set, a file for stdout.
  std::string output_path;
};

struct StepEnd {
  enum Cause { kExited, kTimedOut, kStalled, kStopped };
  Cause cause = kExited;
  int exit_status = 0;
  // How long it waited for a person.
  absl::Duration waited;
  // Open if something that the command started still has its output. Closing it would kill a
  // server from `run.setup` at its next line, so it has to be kept and emptied.
  Fd leftover_output;
};

// Returns as soon as the command exits or should be ended. Ending it, and whatever it started, is
// left to EndDescendants.
absl::StatusOr<StepEnd> RunStep(const Step& step, const Latch& stop);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_STEP_H_
