// Confines a process with Landlock, which needs no namespace and no privilege.
#ifndef PLATY_COMMON_PROCESS_LANDLOCK_H_
#define PLATY_COMMON_PROCESS_LANDLOCK_H_

#include <string>
#include <vector>

namespace platy {

// The first argument with which Platy's binary confines itself and becomes another program.
inline constexpr char kLandlockFlag[] = "--landlock";

// Real paths. Everything else can be read. Landlock only ever grants, so nothing below a writable
// folder can be held back, and the names in a hidden folder can still be listed.
struct LandlockRules {
  std::vector<std::string> hidden;
  std::vector<std::string> readable;
  std::vector<std::string> writable;
};

bool HasLandlock();

// What goes before a command that is to run under the rules.
std::vector<std::string> LandlockWrapper(const LandlockRules& rules);

// Takes the words after kLandlockFlag, and exits if it fails.
[[noreturn]] void ExecUnderLandlock(char** words);

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_LANDLOCK_H_
