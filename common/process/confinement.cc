#include "common/process/confinement.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/landlock.h"

namespace platy {

absl::StatusOr<Confinement> FindConfinement(Environment env) {
  std::string why = "`bwrap` is not on PATH";
  if (const std::optional<std::string> program = FindProgram("bwrap", env["PATH"])) {
    const absl::StatusOr<Output> tried =
        RunCommand({.argv = {*program, "--unshare-pid", "--unshare-ipc", "--ro-bind", "/", "/",
                             "--dev", "/dev", "--proc", "/proc", "/bin/sh", "-c", ":"},
                    .dir = "/",
                    .env = env});
    if (tried.ok() && tried->exit_status == 0) return Confinement{.bubblewrap = *program};
    why = tried.ok() ? OneLine(tried->err, 120) : MessageOf(tried.status());
  }
  if (HasLandlock()) return Confinement{.why_not_bubblewrap = why};
  return absl::FailedPreconditionError(absl::StrCat(
      "jobs cannot be confined here: bubblewrap does not work (", why,
      "), and the kernel offers no Landlock. Install bubblewrap and allow user namespaces, or on a "
      "throwaway machine set run.sandbox to false"));
}

}  // namespace platy
