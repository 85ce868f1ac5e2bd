// The parsed files of one backlog folder. Only changed files are parsed again, also after a
// restart.
#ifndef PLATY_COORDINATOR_BACKLOG_FOLDER_INDEX_H_
#define PLATY_COORDINATOR_BACKLOG_FOLDER_INDEX_H_

#include <map>
#include <memory>
#include <set>
#include <string>

#include "common/base/layout.h"
#include "common/process/folder_watch.h"
#include "platy/v1/cache.pb.h"

namespace platy {

// The most files of one kind, and the most that they may hold together.
struct FolderLimits {
  size_t files = 200'000;
  size_t bytes = 512 << 20;
};

// Not thread-safe.
class FolderIndex {
 public:
  enum class Kind { kItems, kEpics, kPlans };
  // By name.
  using Files = std::map<std::string, std::shared_ptr<const v1::CachedFile>>;

  // `folder` is relative to the project.
  FolderIndex(Layout layout, std::string folder, Kind kind, FolderLimits limits = {});

  // Returns whether anything changed.
  bool Refresh();

  const std::string& folder() const { return folder_; }
  const Files& files() const { return files_; }
  // Why no file is read, or "".
  const std::string& refusal() const { return refusal_; }

 private:
  bool IsWanted(const std::string& name) const;
  // The limit that the known files would pass together with these, or "".
  std::string LimitPassedWith(const std::set<std::string>& names) const;
  // `suspect`: it was written to, so its stamp is not to be trusted.
  bool RefreshFile(const std::string& name, bool suspect);
  v1::CachedFile Parse(const std::string& name, bool is_link) const;
  std::string CachePath() const;
  void LoadCache();
  void SaveCache() const;

  const Layout layout_;
  const std::string folder_;
  const Kind kind_;
  const FolderLimits limits_;
  FolderWatch watch_;
  Files files_;
  // What they point to can change without the folder being told.
  std::set<std::string> links_;
  int parsed_since_save_ = 0;
  std::string refusal_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_FOLDER_INDEX_H_
