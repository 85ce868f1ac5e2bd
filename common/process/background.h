// Platy's own processes, started by another that needs them.
#ifndef PLATY_COMMON_PROCESS_BACKGROUND_H_
#define PLATY_COMMON_PROCESS_BACKGROUND_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/base/layout.h"
#include "common/process/subprocess.h"

namespace platy {

// Runs this binary on the project with the command's arguments and environment, in a session of its
// own, with stderr in the service log. `on_exit` is called on another thread.
absl::Status StartInBackground(const Layout& layout, Command command, Streams streams,
                               std::function<void()> on_exit = nullptr);

// How a coordinator tells the command that started it whether it is serving: on stdout, which it
// then closes.
std::string EncodeStartReport(const absl::Status& status);
absl::Status DecodeStartReport(const std::string& text);

// The arguments that start a run's local worker.
std::vector<std::string> WorkerArguments(const std::string& run_id, int slots, int verify_slots);

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_BACKGROUND_H_
