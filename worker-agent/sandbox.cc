#include "worker-agent/sandbox.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "worker-agent/agents/state_folders.h"

namespace platy {
namespace {

std::string Lookup(const Environment& env, const char* name) {
  const auto found = env.find(name);
  return found == env.end() ? "" : found->second;
}

std::string InHome(const std::string& path, const Environment& env) {
  return absl::StartsWith(path, "~/") ? Lookup(env, "HOME") + path.substr(1) : path;
}

}  // namespace

void Sandbox::AllowFolder(const std::string& path, const Environment& env) {
  writable.push_back(InHome(path, env));
  if (!Exists(writable.back())) MakeDirs(writable.back()).IgnoreError();
}

void Sandbox::AllowAgent(const v1::Agent& agent, const Environment& env) {
  for (const std::string& word : agent.command()) {
    if (absl::StartsWith(word, "/tmp/")) readable.push_back(word);
  }
  for (const StateFolder& state : StateFoldersOf(agent)) {
    const std::string chosen = Lookup(env, state.variable);
    AllowFolder(absl::StrCat(chosen.empty() ? state.usual : chosen, state.below), env);
    for (const absl::string_view name : absl::StrSplit(state.settings, ' ', absl::SkipEmpty())) {
      frozen.push_back(absl::StrCat(writable.back(), "/", name));
    }
  }
}

std::vector<std::string> Sandbox::Wrapper(const std::string& dir, const Environment& env) const {
  std::vector<std::string> argv = {
      "bwrap", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL",    "--ro-bind", "/",   "/",
      "--dev", "/dev",          "--proc",        "/proc",      "--bind", temp,        "/tmp"};
  // bubblewrap cannot mount on a link.
  const auto bind = [&](const char* how, const std::string& path) {
    const absl::StatusOr<std::string> real = RealPath(path);
    if (real.ok() && *real != "/tmp") argv.insert(argv.end(), {how, *real, *real});
  };
  const std::vector<std::string> needed =
      absl::StrSplit(Lookup(env, "HOME") + ":" + Lookup(env, "PATH"), ':');
  for (const std::string& path : needed) {
    if (absl::StartsWith(path, "/tmp/")) bind("--ro-bind", path);
  }

  // A later mount covers an earlier one, so each folder comes before what lies inside it.
  struct Mount {
    std::string path;
    const char* how;
  };
  std::vector<Mount> mounts;
  const auto add = [&](const std::vector<std::string>& paths, const char* how) {
    for (const std::string& path : paths) {
      if (const absl::StatusOr<std::string> real = RealPath(path); real.ok())
        mounts.push_back({*real, how});
    }
  };
  add(readable, "--ro-bind");
  add(writable, "--bind");
  add(frozen, "--ro-bind");
  add(hidden, nullptr);
  // The services behind these sockets would run anything, outside.
  add({"/run/user", "/run/dbus", "/run/systemd/private", "/run/docker.sock"}, nullptr);
  std::stable_sort(mounts.begin(), mounts.end(),
                   [](const Mount& a, const Mount& b) { return a.path.size() < b.path.size(); });
  for (const Mount& mount : mounts) {
    if (mount.how != nullptr) {
      bind(mount.how, mount.path);
    } else if (IsDir(mount.path)) {
      argv.insert(argv.end(), {"--tmpfs", mount.path});
    } else {
      argv.insert(argv.end(), {"--ro-bind", "/dev/null", mount.path});
    }
  }
  for (const Mount& mount : mounts) {
    if (mount.how == nullptr && IsDir(mount.path))
      argv.insert(argv.end(), {"--remount-ro", mount.path});
  }
  argv.insert(argv.end(), {"--setenv", "TMPDIR", "/tmp", "--chdir", dir, "--"});
  return argv;
}

absl::Status Sandbox::Try(const std::string& dir, const Environment& env) const {
  Command command = {.argv = Wrapper(dir, env), .dir = dir, .env = env};
  command.argv.insert(command.argv.end(), {"/bin/sh", "-c", ":"});
  ASSIGN_OR_RETURN(const Output output, RunCommand(command));
  return output.exit_status == 0 ? absl::OkStatus()
                                 : absl::FailedPreconditionError(OneLine(output.err));
}

}  // namespace platy
