#include "common/base/linux_files.h"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

namespace platy {

bool SwapFiles(const std::string& a, const std::string& b) {
  return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

WriterGuard::WriterGuard(const std::string& path)
    : file_(OpenFile(path, O_RDONLY | O_NONBLOCK).value_or(Fd())) {
  // A writer makes the kernel send a signal, which by default would end this process.
  if (fcntl(file_.get(), F_SETSIG, SIGURG) != 0) return;
  leased_ = fcntl(file_.get(), F_SETLEASE, F_RDLCK) == 0;
  // NFS refuses every lease in the same words, but it cannot swap files either.
  refused_ = !leased_ && errno == EAGAIN;
}

bool WriterGuard::SawWriter() const {
  return refused_ || (leased_ && fcntl(file_.get(), F_GETLEASE) != F_RDLCK);
}

}  // namespace platy
