#include "common/process/linux.h"

#include <fcntl.h>
#include <malloc.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <filesystem>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"

namespace platy {
namespace {

// A process that SIGKILL does not end in this time is stuck in the kernel.
constexpr absl::Duration kKillPatience = absl::Seconds(10);
// Usually all that is left is the sandbox's first process, which ends just after its command.
constexpr absl::Duration kExitPatience = absl::Milliseconds(30);

std::vector<pid_t> AllProcesses() {
  std::vector<pid_t> pids;
  for (const std::string& name : ListDir("/proc")) {
    if (pid_t pid = 0; absl::SimpleAtoi(name, &pid)) pids.push_back(pid);
  }
  return pids;
}

std::multimap<pid_t, pid_t> ChildrenByParent() {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : AllProcesses()) {
    // "pid (name) state parent ...", where the name may hold anything.
    const std::string stat = ReadFile(absl::StrCat("/proc/", pid, "/stat")).value_or("");
    const std::vector<std::string> fields = absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ');
    if (pid_t parent = 0; fields.size() > 2 && absl::SimpleAtoi(fields[2], &parent)) {
      children.emplace(parent, pid);
    }
  }
  return children;
}

// Far cheaper than reading /proc.
bool HasChildren(idtype_t kind, pid_t pid) {
  siginfo_t info{};
  return waitid(kind, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Reaps the children that are not spared and exit within `patience`. Returns whether any is left.
bool ReapExiting(absl::Duration patience, const std::function<bool(pid_t)>& spare) {
  const absl::Time deadline = absl::Now() + patience;
  for (;;) {
    std::vector<pid_t> children = Children();
    if (spare) std::erase_if(children, spare);
    if (children.empty()) return false;
    for (const pid_t pid : children) {
      const Fd exit = OpenExitFd(pid);
      pollfd exited = {exit.get(), POLLIN, 0};
      const int64_t millis = absl::ToInt64Milliseconds(deadline - absl::Now());
      poll(&exited, 1, static_cast<int>(std::max<int64_t>(millis, 0)));
      if (waitpid(pid, nullptr, WNOHANG) != pid) return true;
    }
    if (absl::Now() > deadline) return true;
  }
}

void AppendChildren(const std::multimap<pid_t, pid_t>& children, pid_t parent,
                    std::vector<pid_t>& pids) {
  for (auto [child, end] = children.equal_range(parent); child != end; ++child) {
    pids.push_back(child->second);
  }
}

}  // namespace

std::string OwnProgram() {
  char path[PATH_MAX];
  const ssize_t size = readlink("/proc/self/exe", path, sizeof path);
  return std::string(
      absl::StripSuffix({path, size > 0 ? static_cast<size_t>(size) : 0}, " (deleted)"));
}

int64_t OwnBuildTime() {
  struct stat info {};
  stat("/proc/self/exe", &info);
  return info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec;
}

void ShareOneHeap() { mallopt(M_ARENA_MAX, 1); }

void AdoptOrphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::vector<pid_t> Children() {
  std::vector<pid_t> pids = HasChildren(P_ALL, 0) ? AllProcesses() : std::vector<pid_t>();
  std::erase_if(pids, [](pid_t pid) { return !HasChildren(P_PID, pid); });
  return pids;
}

void EndDescendants(absl::Duration grace, const std::function<bool(pid_t)>& spare) {
  if (!ReapExiting(std::min(grace, kExitPatience), spare)) return;
  const absl::Time kill_at = absl::Now() + grace;
  std::set<pid_t> warned;
  absl::Duration pause = absl::Milliseconds(1);
  while (HasChildren(P_ALL, 0) && absl::Now() < kill_at + kKillPatience) {
    const std::multimap<pid_t, pid_t> children = ChildrenByParent();
    std::vector<pid_t> doomed;
    AppendChildren(children, getpid(), doomed);
    if (spare) std::erase_if(doomed, spare);
    if (doomed.empty()) return;
    const std::vector<pid_t> own = doomed;
    for (size_t i = 0; i < doomed.size(); ++i) AppendChildren(children, doomed[i], doomed);
    for (const pid_t pid : doomed) {
      if (absl::Now() >= kill_at) {
        kill(pid, SIGKILL);
      } else if (warned.insert(pid).second) {
        kill(pid, SIGTERM);
      }
    }
    absl::SleepFor(pause);
    pause = std::min(pause * 2, absl::Milliseconds(40));
    for (const pid_t pid : own) waitpid(pid, nullptr, WNOHANG);
  }
}

void KillMarked(const std::string& variable) {
  const std::string nul(1, '\0');
  const absl::Time deadline = absl::Now() + kKillPatience;
  for (bool found = true; found && absl::Now() < deadline;) {
    found = false;
    for (const pid_t pid : AllProcesses()) {
      const std::string env = ReadFile(absl::StrCat("/proc/", pid, "/environ")).value_or("");
      if (pid != getpid() && absl::StrContains(nul + env, nul + variable + nul)) {
        found |= kill(pid, SIGKILL) == 0;
      }
    }
  }
}

bool IsOpenAnywhere(const std::string& path) {
  const std::string real = RealPath(path).value_or(path);
  for (const pid_t pid : AllProcesses()) {
    const std::string fds = absl::StrCat("/proc/", pid, "/fd/");
    for (const std::string& fd : ListDir(fds)) {
      // The link's text is read, since following it could hang on a dead mount.
      std::error_code closed;
      if (std::filesystem::read_symlink(fds + fd, closed) == real) return true;
    }
  }
  return false;
}

Fd OpenExitFd(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

absl::StatusOr<ReservedPort> ReservePort() {
  // Below the range from which the kernel picks ports for outgoing connections.
  constexpr int kFirst = 20000;
  constexpr int kCount = 10000;
  for (int i = 0; i < kCount; ++i) {
    const int port = kFirst + (getpid() + i) % kCount;
    sockaddr_un name = {.sun_family = AF_UNIX};
    absl::StrCat("platy-port-", port).copy(name.sun_path + 1, sizeof name.sun_path - 1);
    Fd claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (bind(claim.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) != 0) continue;
    sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (bind(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
      return ReservedPort{port, std::move(claim)};
    }
  }
  return absl::ResourceExhaustedError("no TCP port from 20000 to 29999 is free for PLATY_PORT");
}

ShortPath ShortenSocketPath(const std::string& path) {
  // gRPC reads the address as a URI, so other characters would need escaping.
  const bool plain = path.find_first_not_of(
                         "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") ==
                     std::string::npos;
  if (plain && path.size() < sizeof(sockaddr_un::sun_path)) return {path};
  return PinSocketPath(path);
}

ShortPath PinSocketPath(const std::string& path) {
  Fd folder(open(DirName(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  return {absl::StrCat("/proc/self/fd/", folder.get(), "/", BaseName(path)), std::move(folder)};
}

}  // namespace platy
