// What a stretch of history did to some files.
#ifndef PLATY_COORDINATOR_BACKLOG_PATH_HISTORY_H_
#define PLATY_COORDINATOR_BACKLOG_PATH_HISTORY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/command.h"
#include "platy/v1/closure.pb.h"

namespace platy {

// The changes at or below `paths` by the commits that `tip` contains and `known`, which may be
// empty, does not. Oldest first. Merges are left out, and a rename is a deletion and an addition.
absl::StatusOr<std::vector<v1::PathChange>> PathHistory(const git::Git& git, const std::string& tip,
                                                        const std::string& known,
                                                        const std::vector<std::string>& paths);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_PATH_HISTORY_H_
