#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "absl/synchronization/mutex.h"
#include "cli/arguments.h"
#include "cli/output.h"

int main(int argc, char** argv) {
  using platy::cli::ExitStatus;
  std::signal(SIGPIPE, SIG_IGN);
  // Debian's abseil checks lock order by default, at the cost of a stack trace for each lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  const platy::cli::Parsed parsed = platy::cli::ParseCommandLine(argc, argv);
  ExitStatus exit_status = parsed.exit_status;
  if (parsed.handler != nullptr) {
    const platy::cli::Result result = parsed.handler(parsed.arguments);
    exit_status = result.ok() ? *result : platy::cli::ReportError(result.status());
  }
  // The libraries' own clean-up only takes time.
  std::fflush(nullptr);
  _exit(exit_status);
}
