// The shell in which a project's set-up and checks run.
#ifndef PLATY_COMMON_PROCESS_STRICT_SHELL_H_
#define PLATY_COMMON_PROCESS_STRICT_SHELL_H_

#include <string>
#include <vector>

namespace platy {

// The argv that runs `script` with bash, and stops at its first line or stage of a pipe that fails.
// A stage that is only cut off, as in `git log | head -1`, has not failed.
std::vector<std::string> StrictShell(const std::string& script);

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_STRICT_SHELL_H_
