// Platy's own processes, started by a command that needs them.
#ifndef PLATY_CLI_BACKGROUND_H_
#define PLATY_CLI_BACKGROUND_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/base/layout.h"
#include "common/process/subprocess.h"
#include "platy/v1/run.pb.h"

namespace platy::cli {

// Runs this binary on the project, in a session of its own, with stderr in the service log.
// `on_exit` is called on another thread.
absl::Status StartInBackground(const Layout& layout, std::vector<std::string> arguments,
                               Streams streams, std::function<void()> on_exit = nullptr);

// How a coordinator tells the command that started it whether it is serving: on stdout, which it
// then closes.
std::string EncodeStartReport(const absl::Status& status);
absl::Status DecodeStartReport(const std::string& text);

// What the coordinator cannot know of this process's environment.
v1::Caller DescribeCaller(const Layout& layout);

// Whether the run wants a worker from its caller, and the arguments that start one.
bool NeedsLocalWorker(const v1::StartRunResponse& started);
std::vector<std::string> WorkerArguments(const v1::StartRunResponse& started);

}  // namespace platy::cli

#endif  // PLATY_CLI_BACKGROUND_H_
