#include "mcp-bridge/progress.h"

#include "absl/time/clock.h"
#include "common/base/text.h"
#include "mcp-bridge/calls.h"

namespace platy::mcp {
namespace {

// How the run stands that a call of wait_run waits for, or "".
std::string DescribeRun(const Backend& backend, const ServerOptions& options, Json arguments,
                        rpc::Cancellation& cancellation) {
  if (!arguments.is_object()) arguments = Json::object();
  arguments["timeout_seconds"] = 0;
  arguments["limit"] = 1;
  const absl::StatusOr<ToolResult> result =
      CallTool(backend, options, "wait_run", arguments, cancellation);
  return result.ok() && result->error.ok() ? result->value.value("summary", "") : "";
}

}  // namespace

ProgressReporter::ProgressReporter(const Backend& backend, const ServerOptions& options,
                                   const std::string& tool, const Json& arguments,
                                   std::function<void(Json)> report)
    : thread_([&, report = std::move(report)] {
        const absl::Time start = absl::Now();
        for (int64_t elapsed_ms = 0;
             !ended_.WaitForNotificationWithTimeout(options.progress_interval);) {
          std::string message =
              tool == "wait_run" ? DescribeRun(backend, options, arguments, looking_) : "";
          if (ended_.HasBeenNotified()) return;
          elapsed_ms = std::max(elapsed_ms + 1, absl::ToInt64Milliseconds(absl::Now() - start));
          if (message.empty())
            message = absl::StrCat(tool, " has run for ", FormatMillis(elapsed_ms), ".");
          report({{"progress", elapsed_ms}, {"message", message}});
        }
      }) {}

ProgressReporter::~ProgressReporter() {
  ended_.Notify();
  looking_.Cancel();
  thread_.join();
}

}  // namespace platy::mcp
