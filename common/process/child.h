// A running program, and the pipes to it. Nothing here blocks on a pipe.
#ifndef PLATY_COMMON_PROCESS_CHILD_H_
#define PLATY_COMMON_PROCESS_CHILD_H_

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "common/process/subprocess.h"

namespace platy {

// False for -1.
bool IsReadable(int fd);

class Child {
 public:
  // Gets what has been read, and takes out of it what it has used.
  using Sink = std::function<void(std::string& pending)>;

  // A stream that is unset gets a pipe, and -1 stands for /dev/null.
  struct Wiring {
    std::optional<int> in;
    std::optional<int> out;
    std::optional<int> err;
    // The output goes into the pipe of the errors.
    bool merged = false;
  };

  // One of its outputs.
  struct Outlet {
    Fd pipe;
    std::string pending;
    Sink sink;
  };

  // The caller must reap `pid()`, or end it.
  static absl::StatusOr<Child> Start(const Command& command, const Wiring& wiring);

  // Waits until there is output, `input` can be written, one of `wake_fds` is readable or the time
  // is up, and then writes and reads once. Returns whether there was output.
  bool Pump(absl::Duration longest, const std::vector<int>& wake_fds = {});
  // Reads what is in the pipes now, without following a process that still writes to them.
  void Drain();

  pid_t pid() const { return pid_; }
  bool has_open_output() const { return out.pipe.is_open() || err.pipe.is_open(); }
  // False once the program has closed it, and `input` is dropped from then on.
  bool takes_input() const { return in_.is_open(); }
  void CloseInput() { in_.Close(); }

  // What has yet to be written to it.
  std::string input;
  Outlet out;
  Outlet err;

 private:
  void Feed();

  pid_t pid_ = 0;
  Fd in_;
  // How much of `input` has been written.
  size_t fed_ = 0;
};

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_CHILD_H_
