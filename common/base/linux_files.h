// Calls that need Linux, for replacing a file that others may be writing.
#ifndef PLATY_COMMON_BASE_LINUX_FILES_H_
#define PLATY_COMMON_BASE_LINUX_FILES_H_

#include <string>

#include "common/base/files.h"

namespace platy {

// Gives each file the other's name in one step. False, with `errno`, if that fails: EINVAL or
// ENOSYS means that the system cannot.
bool SwapFiles(const std::string& a, const std::string& b);

// While it lasts, whoever opens the file for writing waits. It does nothing where the file system
// has no leases, or the file is somebody else's.
class WriterGuard {
 public:
  explicit WriterGuard(const std::string& path);

  // Whether a process had the file open for writing, or has begun to open it since.
  bool SawWriter() const;

 private:
  Fd file_;
  bool leased_ = false;
  bool refused_ = false;
};

}  // namespace platy

#endif  // PLATY_COMMON_BASE_LINUX_FILES_H_
