// The commands that a project's build files suggest.
#ifndef PLATY_COORDINATOR_BACKLOG_BUILD_SYSTEMS_H_
#define PLATY_COORDINATOR_BACKLOG_BUILD_SYSTEMS_H_

#include <string>
#include <vector>

namespace platy {

// Each is for the key of that name under `run`.
struct BuildCommands {
  std::vector<std::string> setup;
  std::vector<std::string> setup_inputs;
  std::vector<std::string> cache;
  std::vector<std::string> verify;
};

// They work in a fresh clone of `dir`, and use nothing that is installed in `dir` itself. What they
// make stays out of commits, also where the project does not ignore it. Empty if nothing is known.
BuildCommands GuessBuildCommands(const std::string& dir);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_BUILD_SYSTEMS_H_
