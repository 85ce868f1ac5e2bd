#include "worker-agent/sandbox.h"

#include <re2/re2.h>

#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/agent_kinds.h"
#include "common/base/files.h"
#include "common/process/confinement.h"
#include "common/process/landlock.h"
#include "worker-agent/agents/state_folders.h"
#include "worker-agent/machine_paths.h"

namespace platy {
namespace {

constexpr char kTemp[] = "/tmp";

enum class Access { kHidden, kRead, kWrite };
// By real path, so a folder comes before what lies inside it.
using Rules = std::map<std::string, Access>;

const absl::StatusOr<Confinement>& MachinesConfinement(const std::string& known_bubblewrap = "") {
  static const auto* const confinement = new absl::StatusOr<Confinement>(
      known_bubblewrap.empty() ? FindConfinement(CurrentEnvironment())
                               : Confinement{.bubblewrap = known_bubblewrap});
  return *confinement;
}

bool UsesLandlock() {
  return MachinesConfinement().ok() && MachinesConfinement()->bubblewrap.empty();
}

std::string Real(const std::string& path) { return RealPath(path).value_or(path); }

Rules RulesOf(const Sandbox& sandbox, const Environment& env) {
  Rules rules;
  const std::string home = Real(Lookup(env, "HOME"));
  const auto add = [&](const std::string& path, Access access) {
    // Most are not there, which one call tells.
    if (!Exists(path)) return;
    const absl::StatusOr<std::string> real = RealPath(path);
    // Where the home itself is the project, its tools must stay in sight.
    if (real.ok() && *real != kTemp && (access != Access::kHidden || !IsWithin(home, *real)))
      rules[*real] = access;
  };
  if (IsWithin(home, kTemp)) add(home, Access::kRead);
  const std::string search_path = Lookup(env, "PATH");
  for (const absl::string_view folder : absl::StrSplit(search_path, ':')) {
    if (!IsWithin(folder, kTemp) ||
        absl::c_any_of(sandbox.hidden, [&](const auto& path) { return IsWithin(folder, path); }))
      continue;
    add(std::string(folder), Access::kRead);
    add(InstallationOf(absl::StrCat(folder, "/program")), Access::kRead);
  }
  for (const std::string& path : sandbox.hidden) add(path, Access::kHidden);
  for (const std::string& path : sandbox.readable) add(path, Access::kRead);
  for (const std::string& path : sandbox.writable) add(path, Access::kWrite);
  for (const std::string& path : sandbox.frozen) add(path, Access::kRead);
  return rules;
}

Access AccessTo(const std::string& path, const Rules& rules) {
  Access access = IsWithin(path, kTemp) && !UsesLandlock() ? Access::kHidden : Access::kRead;
  for (const auto& [folder, granted] : rules) {
    if (IsWithin(path, folder)) access = granted;
  }
  return access;
}

std::vector<std::string> BubblewrapWrapper(const Rules& rules, const std::string& temp,
                                           const std::string& dir) {
  std::vector<std::string> argv = {MachinesConfinement().ok() ? MachinesConfinement()->bubblewrap
                                                              : "/bin/false"};
  argv.insert(argv.end(), {"--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--ro-bind", "/",
                           "/", "--dev", "/dev", "--proc", "/proc", "--bind", temp, kTemp});
  std::vector<std::string> last;
  for (const auto& [path, access] : rules) {
    // Each mount costs time.
    if (access != Access::kWrite && !IsWithin(path, kTemp) &&
        access == AccessTo(DirName(path), rules))
      continue;
    if (access != Access::kHidden) {
      argv.insert(argv.end(), {access == Access::kWrite ? "--bind" : "--ro-bind", path, path});
    } else if (IsDir(path)) {
      argv.insert(argv.end(), {"--tmpfs", path});
      last.insert(last.end(), {"--remount-ro", path});
    } else {
      // As a device, so that it reads as empty where a refusal would stop a tool.
      argv.insert(argv.end(), {"--dev-bind", "/dev/null", path});
    }
  }
  argv.insert(argv.end(), last.begin(), last.end());
  argv.insert(argv.end(), {"--setenv", "TMPDIR", kTemp, "--chdir", dir, "--"});
  return argv;
}

std::vector<std::string> LandlockWrapperFor(const Rules& rules, const std::string& temp) {
  LandlockRules landlock = {
      .writable = absl::StrSplit(
          "/dev/null /dev/zero /dev/full /dev/tty /dev/ptmx /dev/pts /dev/shm", ' ')};
  landlock.writable.push_back(Real(temp));
  bool guards_temp = false;
  for (const auto& [path, access] : rules) {
    (access == Access::kHidden ? landlock.hidden
     : access == Access::kRead ? landlock.readable
                               : landlock.writable)
        .push_back(path);
    guards_temp |= access != Access::kWrite && IsWithin(path, kTemp) && IsDir(path);
  }
  // For the programs that ignore TMPDIR.
  if (!guards_temp) landlock.writable.emplace_back(kTemp);
  std::vector<std::string> argv = LandlockWrapper(landlock);
  argv.insert(argv.begin(), {"/usr/bin/env", "TMPDIR=" + temp});
  return argv;
}

std::string PathOf(const StateFolder& state, const Environment& env) {
  const std::string chosen = Lookup(env, state.variable);
  return InHome(absl::StrCat(chosen.empty() ? state.usual : chosen, state.below), env);
}

std::vector<StateFolder> FoldersOfCli(const AgentFacts& cli) {
  v1::Agent agent;
  agent.set_kind(cli.kind);
  agent.add_command(cli.program);
  return StateFoldersOf(agent);
}

// A command that names a coding CLI is taken to run it.
std::vector<StateFolder> StateFoldersUsedBy(const v1::Agent& agent) {
  std::vector<StateFolder> folders = StateFoldersOf(agent);
  if (!folders.empty()) return folders;
  for (const AgentFacts& cli : AgentClis()) {
    if (!RE2::PartialMatch(absl::StrJoin(agent.command(), " "),
                           absl::StrCat(R"((^|[\s/;&|(]))", cli.program, R"(($|[\s@-]))")))
      continue;
    absl::c_copy(FoldersOfCli(cli), std::back_inserter(folders));
  }
  return folders;
}

}  // namespace

void Sandbox::Trust(const std::string& bubblewrap) { MachinesConfinement(bubblewrap); }

absl::Status Sandbox::Check() { return MachinesConfinement().status(); }

void Sandbox::FitToUser(const v1::RunSettings& settings, const Environment& env) {
  absl::c_copy(MakeCaches(env), std::back_inserter(writable));
  absl::c_copy(CredentialPaths(env), std::back_inserter(hidden));
  for (const AgentFacts& cli : AgentClis()) {
    for (const StateFolder& state : FoldersOfCli(cli)) hidden.push_back(PathOf(state, env));
  }
  for (const std::string& path : settings.sandbox_readable()) readable.push_back(InHome(path, env));
  for (const std::string& path : settings.sandbox_writable()) AllowFolder(path, env);
}

void Sandbox::AllowFolder(const std::string& path, const Environment& env) {
  writable.push_back(InHome(path, env));
  if (!Exists(writable.back())) MakeDirs(writable.back()).IgnoreError();
}

void Sandbox::AllowAgent(const v1::Agent& agent, const Environment& env) {
  for (const StateFolder& state : StateFoldersUsedBy(agent)) {
    AllowFolder(PathOf(state, env), env);
    for (const absl::string_view name : absl::StrSplit(state.settings, ' ', absl::SkipEmpty())) {
      frozen.push_back(absl::StrCat(writable.back(), "/", name));
    }
  }
  // With these, the cloud's login is the CLI's own.
  if (agent.kind() == v1::AGENT_KIND_CLAUDE) {
    if (env.contains("CLAUDE_CODE_USE_BEDROCK")) readable.push_back(InHome("~/.aws", env));
    if (env.contains("CLAUDE_CODE_USE_VERTEX"))
      readable.insert(readable.end(), {InHome("~/.config/gcloud", env),
                                       Lookup(env, "GOOGLE_APPLICATION_CREDENTIALS")});
  }
  std::vector<std::string> files(agent.command().begin(), agent.command().end());
  if (!files.empty()) files[0] = FindProgram(files[0], Lookup(env, "PATH")).value_or("");
  const Rules rules = RulesOf(*this, env);
  for (const std::string& file : files) {
    if (!absl::StartsWith(file, "/") || !Exists(file) || IsDir(file)) continue;
    // The link, if it is one, and what it leads to.
    for (const std::string& path : {Real(DirName(file)) + "/" + BaseName(file), Real(file)}) {
      if (AccessTo(path, rules) != Access::kHidden) continue;
      readable.push_back(path);
      // But never the whole of what is hidden.
      for (const std::string& folder : {DirName(path), InstallationOf(path)}) {
        if (!rules.contains(folder)) readable.push_back(folder);
      }
    }
  }
}

std::vector<std::string> Sandbox::Wrapper(const std::string& dir, const Environment& env) const {
  const Rules rules = RulesOf(*this, env);
  return UsesLandlock() ? LandlockWrapperFor(rules, temp) : BubblewrapWrapper(rules, temp, dir);
}

std::string Sandbox::Explain(absl::string_view output, const Environment& env) const {
  static constexpr LazyRE2 kComplaint = {
      "(?i)(read-only file|EROFS)|(permission denied|EACCES)|no such file|ENOENT|not found|cannot "
      "(open|find)|nonexistent"};
  static constexpr LazyRE2 kPath = {R"((?:^|[\s'"`‘(=])(/[^\s'"`’:,;()]+))"};
  const Rules rules = RulesOf(*this, env);
  std::string advice;
  for (const absl::string_view line : absl::StrSplit(output, '\n')) {
    re2::StringPiece rest(line.data(), line.size());
    std::string read_only, denied;
    if (!RE2::PartialMatch(rest, *kComplaint, &read_only, &denied)) continue;
    for (std::string path; RE2::FindAndConsume(&rest, *kPath, &path);) {
      const Access access = AccessTo(Real(path), rules);
      // A message may start with the name of the program that makes it.
      if (access == Access::kWrite ||
          (access == Access::kRead && rest.starts_with(":") && FindProgram(path, "")))
        continue;
      const bool is_hidden = access == Access::kHidden && Exists(path);
      if (!read_only.empty() || (!denied.empty() && UsesLandlock() && !is_hidden)) {
        advice = absl::StrCat("the sandbox keeps ", path,
                              " from being written: see run.sandbox_writable");
      } else if (is_hidden) {
        advice = absl::StrCat("the sandbox hides ", path, ": see run.sandbox_readable");
      }
    }
  }
  return advice;
}

}  // namespace platy
