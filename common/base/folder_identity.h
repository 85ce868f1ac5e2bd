// Notices when a path stops leading to the folder that it once led to.
#ifndef PLATY_COMMON_BASE_FOLDER_IDENTITY_H_
#define PLATY_COMMON_BASE_FOLDER_IDENTITY_H_

#include <string>

#include "common/base/files.h"

namespace platy {

// Thread-safe.
class FolderIdentity {
 public:
  explicit FolderIdentity(std::string path);

  const std::string& path() const { return path_; }
  // Always true of a folder that could not be opened.
  bool IsStillThere() const;

 private:
  const std::string path_;
  // While it is open, no other folder is given its inode.
  const Fd folder_;
};

}  // namespace platy

#endif  // PLATY_COMMON_BASE_FOLDER_IDENTITY_H_
