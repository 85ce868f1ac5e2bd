// The age and size of what is on disk. Links are not followed.
#ifndef PLATY_COORDINATOR_UPKEEP_DISK_USE_H_
#define PLATY_COORDINATOR_UPKEEP_DISK_USE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "common/base/files.h"

namespace platy::upkeep {

// Of a file, or of all the files under a folder.
int64_t BytesUnder(const std::string& path);

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_DISK_USE_H_
