// What killed processes leave in a repository.
#ifndef PLATY_COORDINATOR_LANDING_LEFTOVERS_H_
#define PLATY_COORDINATOR_LANDING_LEFTOVERS_H_

#include <string>

namespace platy {

// Whether the lock is empty and no process has it open. A live git command keeps a lock open until
// it has written to it, so one with content may be in use, as while `git commit -a` shows an
// editor.
bool LooksAbandoned(const std::string& lock);

// Removes a lock that looks abandoned, once it has done so for 5 seconds, waiting for that if need
// be. Returns whether the lock is gone.
bool ClearIfAbandoned(const std::string& lock);

// Removes the objects and the snapshots' refs that a coordinator was writing when it was killed.
void RemoveUnfinishedWrites(const std::string& common_dir);

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_LEFTOVERS_H_
