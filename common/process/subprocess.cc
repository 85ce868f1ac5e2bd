#include "common/process/subprocess.h"

#include <fcntl.h>
#include <poll.h>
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

namespace platy {
namespace {

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Writes what the pipe takes, and closes it after the last of the input.
void Feed(Fd& pipe, Plumbing& plumbing, size_t& offset) {
  if (offset == plumbing.input.size()) {
    plumbing.input = plumbing.more_input ? plumbing.more_input() : "";
    offset = 0;
  }
  const size_t left = plumbing.input.size() - offset;
  const ssize_t written = left == 0 ? 0 : write(pipe.get(), plumbing.input.data() + offset, left);
  if (written > 0) {
    offset += written;
  } else if (left == 0 || (errno != EAGAIN && errno != EINTR)) {
    pipe.Close();
  }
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
  ASSIGN_OR_RETURN(Pipe in, MakePipe());
  ASSIGN_OR_RETURN(Pipe out, MakePipe());
  ASSIGN_OR_RETURN(Pipe err, MakePipe());
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn(command, {in.read.get(), out.write.get(), err.write.get()}));
  in.read.Close();
  out.write.Close();
  err.write.Close();
  fcntl(in.write.get(), F_SETFL, O_NONBLOCK);

  Output output;
  size_t offset = 0;
  while (out.read.is_open() || err.read.is_open()) {
    pollfd fds[] = {{in.write.get(), POLLOUT, 0},
                    {out.read.get(), POLLIN, 0},
                    {err.read.get(), POLLIN, 0},
                    {plumbing.cancel_fd, POLLIN, 0}};
    if (poll(fds, std::size(fds), -1) <= 0) continue;
    if (fds[3].revents != 0) {
      kill(pid, SIGTERM);
      break;
    }
    if (fds[0].revents != 0) Feed(in.write, plumbing, offset);
    if (fds[1].revents != 0 && ReadSome(out.read.get(), output.out) <= 0) out.read.Close();
    if (fds[2].revents != 0 && ReadSome(err.read.get(), output.err) <= 0) err.read.Close();
    if (plumbing.on_output && !output.out.empty()) {
      if (!plumbing.on_output(std::exchange(output.out, ""))) {
        kill(pid, SIGKILL);
        break;
      }
    }
  }
  in.write.Close();
  output.exit_status = WaitForExit(pid);
  return output;
}

}  // namespace platy
