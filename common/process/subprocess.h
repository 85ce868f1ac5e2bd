// Starting programs and collecting their output. No shell is involved.
#ifndef PLATY_COMMON_PROCESS_SUBPROCESS_H_
#define PLATY_COMMON_PROCESS_SUBPROCESS_H_

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace platy {

using Environment = std::map<std::string, std::string>;

Environment CurrentEnvironment();

// From a request's `NAME=value` entries. This process's if there are none.
template <typename Entries>
Environment EnvironmentFrom(const Entries& entries) {
  Environment env;
  for (const std::string& entry : entries)
    env.insert(absl::StrSplit(entry, absl::MaxSplits('=', 1)));
  return env.empty() ? CurrentEnvironment() : env;
}

// "" if unset.
std::string GetEnv(const char* name);

// The program's path, found as a shell would find it. A name with a slash is relative to `dir`.
std::optional<std::string> FindProgram(const std::string& name, absl::string_view search_path,
                                       const std::string& dir = ".");

struct Command {
  std::vector<std::string> argv;
  // Empty: this process's.
  std::string dir;
  Environment env = CurrentEnvironment();
  // A session of its own keeps the terminal's signals from it.
  bool new_session = false;
};

// -1 stands for /dev/null.
struct Streams {
  int in = -1;
  int out = -1;
  int err = -1;
};

// The child inherits no other descriptor and no signal settings. The caller must reap it.
absl::StatusOr<pid_t> Spawn(const Command& command, Streams streams);

// Does not reap the child, so its id stays its own.
bool HasExited(pid_t pid);

// Reaps the child. Returns its exit status, or 128 plus the signal that ended it.
int WaitForExit(pid_t pid);

struct Output {
  int exit_status = 0;
  std::string out;
  std::string err;
};

struct Plumbing {
  std::string input;
  // If set, called for more input until it returns "".
  std::function<std::string()> more_input;
  // If set, gets the standard output instead of Output::out. Returning false ends the program.
  std::function<bool(absl::string_view)> on_output;
  // The program gets SIGTERM when this descriptor becomes readable, as a raised Latch's does.
  int cancel_fd = -1;
};

// Runs the command to its end. An exit status other than 0 is not an error here.
absl::StatusOr<Output> RunCommand(const Command& command, Plumbing plumbing = {});

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_SUBPROCESS_H_
