#ifndef PLATY_COORDINATOR_CODE_CHECKS_VALIDATOR_H_
#define PLATY_COORDINATOR_CODE_CHECKS_VALIDATOR_H_

#include <string>

#include "absl/status/statusor.h"
#include "common/process/signals.h"
#include "coordinator/backlog/project.h"
#include "coordinator/code_checks/compile_flags.h"
#include "coordinator/code_checks/shadow_pool.h"
#include "platy/v1/checks.pb.h"

namespace platy::code_checks {

// Answers validate_code for one project. Thread-safe.
class Validator {
 public:
  explicit Validator(Project& project)
      : project_(project), shadows_(project.layout()), compile_flags_(project.layout().root) {}

  // `source` is the project's root or a worktree, free of links. The checks are always those of
  // the project's own platy.yaml. Raising `stop` ends the checkers.
  absl::StatusOr<v1::ValidateCodeResponse> Validate(const v1::ValidateCodeRequest& request,
                                                    const std::string& source, const Latch& stop);

 private:
  Project& project_;
  ShadowPool shadows_;
  CompileFlags compile_flags_;
};

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_VALIDATOR_H_
