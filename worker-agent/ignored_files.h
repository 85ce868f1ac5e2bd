// Names what an agent wrote and an ignore rule keeps out of its work.
#ifndef PLATY_WORKER_AGENT_IGNORED_FILES_H_
#define PLATY_WORKER_AGENT_IGNORED_FILES_H_

#include <string>
#include <vector>

#include "common/git/command.h"

namespace platy {

// Those of `written`, from a Survey of `dir`, that `git` ignores. At most 20 names, the shallowest
// first. One that ends in a slash stands for many files.
std::vector<std::string> IgnoredAmong(const git::Git& git, const std::string& dir,
                                      const std::vector<std::string>& written);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_IGNORED_FILES_H_
