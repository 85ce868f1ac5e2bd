#include "coordinator/readiness/sandbox_check.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/process/confinement.h"

namespace platy {

absl::Status CheckSandbox(Environment env, v1::Run& run) {
  if (!run.settings().sandbox()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Confinement confinement, FindConfinement(std::move(env)));
  if (!confinement.bubblewrap.empty()) return absl::OkStatus();
  run.add_warnings(absl::StrCat(
      "bubblewrap does not work (", confinement.why_not_bubblewrap,
      "), so jobs are confined with Landlock. It cannot hide /tmp, other processes, the names of "
      "files or, on older kernels, sockets such as Docker's"));
  return absl::OkStatus();
}

}  // namespace platy
