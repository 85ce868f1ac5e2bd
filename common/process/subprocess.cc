#include "common/process/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/child.h"

namespace platy {
namespace {

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Environment CurrentEnvironment() {
  Environment env;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    env.insert(absl::StrSplit(*entry, absl::MaxSplits('=', 1)));
  }
  return env;
}

std::string GetEnv(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::string> FindProgram(const std::string& name, absl::string_view search_path,
                                       const std::string& dir) {
  const auto runnable = [&](const std::string& path) {
    const std::string full = absl::StartsWith(path, "/") ? path : absl::StrCat(dir, "/", path);
    return access(full.c_str(), X_OK) == 0 && !IsDir(full);
  };
  if (absl::StrContains(name, '/')) return runnable(name) ? std::optional(name) : std::nullopt;
  if (search_path.empty()) search_path = "/usr/local/bin:/usr/bin:/bin";
  for (absl::string_view folder : absl::StrSplit(search_path, ':', absl::SkipEmpty())) {
    if (std::string path = absl::StrCat(folder, "/", name); runnable(path)) return path;
  }
  return std::nullopt;
}

absl::StatusOr<pid_t> Spawn(const Command& command, Streams streams) {
  const auto search_path = command.env.find("PATH");
  const std::optional<std::string> program =
      FindProgram(command.argv.at(0), search_path == command.env.end() ? "" : search_path->second,
                  command.dir.empty() ? "." : command.dir);
  if (!program) {
    return absl::NotFoundError(
        absl::StrCat("\"", OneLine(command.argv[0]), "\" is not installed, or not executable"));
  }

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  int target = 0;
  for (const int source : {streams.in, streams.out, streams.err}) {
    if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, source, target++);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, target);
  if (!command.dir.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.dir.c_str());
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (command.new_session ? POSIX_SPAWN_SETSID : 0));

  std::vector<std::string> argv = command.argv;
  std::vector<std::string> env;
  for (const auto& [name, value] : command.env) env.push_back(absl::StrCat(name, "=", value));
  pid_t pid = 0;
  errno = posix_spawn(&pid, program->c_str(), &actions, &attributes, NullTerminated(argv).data(),
                      NullTerminated(env).data());
  if (errno != 0) return FileError("start", *program);
  return pid;
}

bool HasExited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

int WaitForExit(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) return 127;
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

absl::StatusOr<Output> RunCommand(const Command& command, Plumbing plumbing) {
  ASSIGN_OR_RETURN(Child child, Child::Start(command, {}));
  child.input = std::move(plumbing.input);
  while (child.has_open_output()) {
    if (child.input.empty() && child.takes_input()) {
      if (plumbing.more_input) child.input = plumbing.more_input();
      if (child.input.empty()) child.CloseInput();
    }
    child.Pump(absl::InfiniteDuration(), {plumbing.cancel_fd});
    const bool is_cancelled = IsReadable(plumbing.cancel_fd);
    if (is_cancelled || (plumbing.on_output && !child.out.pending.empty() &&
                         !plumbing.on_output(std::exchange(child.out.pending, "")))) {
      kill(child.pid(), is_cancelled ? SIGTERM : SIGKILL);
      break;
    }
  }
  child.CloseInput();
  return Output{WaitForExit(child.pid()), std::move(child.out.pending),
                std::move(child.err.pending)};
}

}  // namespace platy
