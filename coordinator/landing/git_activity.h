// The git commands that a person is running at this moment.
#ifndef PLATY_COORDINATOR_LANDING_GIT_ACTIVITY_H_
#define PLATY_COORDINATOR_LANDING_GIT_ACTIVITY_H_

#include <string>
#include <vector>

namespace platy {

// One that is at work in one of these working trees and moves HEAD, the index or the files, such as
// "git checkout"; or "". Git's own locks do not cover the whole of such a command: `git checkout`
// reads its branch before it locks the index, and writes HEAD after it has let go.
std::string ActiveGitCommand(const std::vector<std::string>& work_trees);

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_GIT_ACTIVITY_H_
