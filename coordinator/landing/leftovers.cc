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

void RemoveUnlessInUse(const std::string& path) {
  if (IsOpenAnywhere(path)) return;
  absl::SleepFor(kRenamePatience);
  unlink(path.c_str());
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

void RemoveUnfinishedWrites(const std::string& common_dir) {
  const std::string objects = common_dir + "objects/", refs = common_dir + "refs/platy/work/";
  for (const std::string& name : ListDir(objects)) {
    if (absl::StartsWith(name, "tmp_object_git2_")) RemoveUnlessInUse(objects + name);
  }
  for (const std::string& task_id : ListDir(refs)) {
    for (const std::string& name : ListDir(refs + task_id)) {
      if (absl::EndsWith(name, ".lock")) RemoveUnlessInUse(absl::StrCat(refs, task_id, "/", name));
    }
  }
}

}  // namespace platy
