// Running a check's command in a shadow.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_CHECKER_H_
#define PLATY_COORDINATOR_CODE_CHECKS_CHECKER_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/process/signals.h"
#include "common/process/subprocess.h"
#include "coordinator/code_checks/check_config.h"
#include "coordinator/code_checks/compile_flags.h"
#include "coordinator/code_checks/shadow.h"

namespace platy::code_checks {

// One run of a check's command.
struct Run {
  const Check* check = nullptr;
  // The files that it is run for.
  std::vector<std::string> files;
  // It is run for the dependants of a change, and shares the check's impact_timeout.
  bool for_impact = false;
  // DEADLINE_EXCEEDED if the checker timed out, NOT_FOUND if it is missing, FAILED_PRECONDITION if
  // the configuration is at fault. Each finding has a code. Unless the whole project is checked, an
  // error in another file is given at the line that brings that file in.
  absl::StatusOr<Report> report = absl::UnknownError("it has not run");
};

struct Workbench {
  const Shadow& shadow;
  CompileFlags& compile_flags;
  const Environment& environment;
  const Latch& stop;
  // What was put into the shadow, by path.
  std::map<std::string, const std::string*> buffers;
};

// Fills in each run's report. Runs start in order, a few at a time.
void RunAll(const Workbench& bench, const std::vector<Run*>& runs);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_CHECKER_H_
