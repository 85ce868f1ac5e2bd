// The files of a commit that shell commands run.
#ifndef PLATY_COORDINATOR_LANDING_PROTECTED_SCRIPTS_H_
#define PLATY_COORDINATOR_LANDING_PROTECTED_SCRIPTS_H_

#include <set>
#include <string>
#include <vector>

#include "common/git/repository.h"

namespace platy {

struct Scripts {
  std::set<std::string> files;
  bool uses_make = false;
};

// Follows `./x`, `sh x`, `make` and `npm test` or `npm run x` through scripts, makefiles and the
// top package.json. It reads words, and runs nothing.
Scripts FindScripts(const git::Repository& repository, const std::string& commit,
                    const std::vector<std::string>& commands);

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_PROTECTED_SCRIPTS_H_
