// The files of a commit that shell commands run.
#ifndef PLATY_COORDINATOR_LANDING_PROTECTED_SCRIPTS_H_
#define PLATY_COORDINATOR_LANDING_PROTECTED_SCRIPTS_H_

#include <set>
#include <string>

#include "common/git/repository.h"
#include "platy/v1/model.pb.h"

namespace platy {

struct Scripts {
  std::set<std::string> files;
  bool uses_make = false;
};

// Those of `run.verify`, `run.setup` and the task's checks. It follows `./x`, `sh x`, `make` and
// `npm run x` through scripts, makefiles and package.json. It reads words, and runs nothing.
Scripts FindScripts(const git::Repository& repository, const std::string& commit,
                    const v1::RunSettings& settings, const v1::TaskSpec& task);

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_PROTECTED_SCRIPTS_H_
