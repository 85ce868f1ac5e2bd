#include "coordinator/landing/leftovers.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/process/linux.h"

namespace platy {
namespace {

// For a holder that cannot be seen from here, such as one outside this container.
constexpr absl::Duration kLeastAge = absl::Seconds(5);

// A live writer renames its file at once after closing it.
constexpr absl::Duration kRenamePatience = absl::Milliseconds(100);

// When it was made, if it looks abandoned.
std::optional<absl::Time> AbandonedSince(const std::string& lock) {
  struct stat info {};
  if (lstat(lock.c_str(), &info) != 0 || info.st_size > 0 || info.st_uid != geteuid() ||
      IsOpenAnywhere(lock)) {
    return std::nullopt;
  }
  return absl::TimeFromTimespec(info.st_mtim);
}

}  // namespace

bool LooksAbandoned(const std::string& lock) { return AbandonedSince(lock).has_value(); }

bool ClearIfAbandoned(const std::string& lock) {
  if (const std::optional<absl::Time> since = AbandonedSince(lock)) {
    absl::SleepFor(std::min(*since + kLeastAge - absl::Now(), kLeastAge));
    if (AbandonedSince(lock) == since) unlink(lock.c_str());
  }
  return !Exists(lock);
}

void RemoveUnfinishedObjects(const std::string& common_dir) {
  for (const std::string& name : ListDir(common_dir + "objects")) {
    const std::string path = absl::StrCat(common_dir, "objects/", name);
    if (!absl::StartsWith(name, "tmp_object_git2_") || IsOpenAnywhere(path)) continue;
    absl::SleepFor(kRenamePatience);
    unlink(path.c_str());
  }
}

}  // namespace platy
