// Files of which only a part judges work. Each function gives the work's text with the branch's
// version of that part, or nothing if the work has left that part as it was.
#ifndef PLATY_COORDINATOR_LANDING_PROTECTED_JUDGING_PARTS_H_
#define PLATY_COORDINATOR_LANDING_PROTECTED_JUDGING_PARTS_H_

#include <optional>
#include <set>
#include <string>

namespace platy {

// The scripts, and the settings of test runners. New scripts stay, unless npm would run them around
// an existing one.
std::optional<std::string> WithBranchsScripts(const std::string& before, const std::string& after);

// The sections of pyproject.toml or setup.cfg that belong to test runners and linters.
std::optional<std::string> WithBranchsSections(const std::string& before, const std::string& after);

// All of a makefile, but for libraries and for the source files that the work adds or removes.
// `stems` has their names without folder and extension. A new rule for one of `wanted_targets`
// stays.
std::optional<std::string> WithBranchsRules(const std::string& before, const std::string& after,
                                            const std::set<std::string>& stems,
                                            const std::set<std::string>& wanted_targets);

// Whether a CMakeLists.txt has lost or changed a test, or gained a way to skip one.
bool ChangesCmakeTests(const std::string& before, const std::string& after);

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_PROTECTED_JUDGING_PARTS_H_
