#include "coordinator/upkeep/disk_use.h"

#include <sys/stat.h>

#include <vector>

namespace platy::upkeep {

int64_t BytesUnder(const std::string& path) {
  int64_t bytes = 0;
  for (std::vector<std::string> pending = {path}; !pending.empty();) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    struct stat info {};
    if (lstat(next.c_str(), &info) != 0) continue;
    if (!S_ISDIR(info.st_mode)) {
      bytes += info.st_size;
      continue;
    }
    for (const std::string& name : ListDir(next)) pending.push_back(next + "/" + name);
  }
  return bytes;
}

}  // namespace platy::upkeep
