#include "coordinator/service/sandbox_check.h"

namespace platy {

absl::Status CheckSandbox(Environment env, v1::Run& run) {
  if (!run.settings().sandbox() || FindProgram("bwrap", env["PATH"])) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "run.sandbox needs bubblewrap, and `bwrap` is not on PATH; install it (apt install "
      "bubblewrap)");
}

}  // namespace platy
