#include "common/base/folder_identity.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <utility>

namespace platy {

FolderIdentity::FolderIdentity(std::string path)
    : path_(std::move(path)), folder_(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

bool FolderIdentity::IsStillThere() const {
  struct stat opened {};
  struct stat named {};
  if (fstat(folder_.get(), &opened) != 0) return true;
  if (stat(path_.c_str(), &named) != 0) return errno != ENOENT && errno != ENOTDIR;
  return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace platy
