#include "worker-agent/job_environment.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/git/command.h"
#include "common/git/repository.h"
#include "worker-agent/machine_paths.h"

namespace platy {
namespace {

constexpr char kNeverPassed[] =
    "PLATY_JOB PLATY_RESULT PLATYPUS_MCP_ROOT OLDPWD GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN "
    "GITHUB_ENTERPRISE_TOKEN GITLAB_TOKEN GITLAB_ACCESS_TOKEN GITEA_TOKEN FORGEJO_TOKEN";
// Dropped if they point into the checkout.
constexpr char kToolFolders[] =
    "VIRTUAL_ENV CONDA_PREFIX PYTHONHOME PYTHONUSERBASE UV_PROJECT_ENVIRONMENT GEM_HOME "
    "BUNDLE_GEMFILE CARGO_TARGET_DIR CARGO_HOME CCACHE_DIR GOWORK GOBIN INIT_CWD "
    "npm_config_local_prefix npm_package_json";

std::vector<std::string> Words(const char* text) { return absl::StrSplit(text, ' '); }

// Where `path` would be in `dir`, if it lies in one of the checkout's folders.
std::optional<std::string> Counterpart(const std::string& path,
                                       const std::vector<std::string>& checkout,
                                       const std::string& dir) {
  if (!absl::StartsWith(path, "/")) return std::nullopt;
  for (const std::string& spelling : {path, RealPath(path).value_or(path)}) {
    if (IsWithin(spelling, dir)) break;
    for (const std::string& folder : checkout) {
      if (IsWithin(spelling, folder)) return dir + spelling.substr(folder.size());
    }
  }
  return std::nullopt;
}

void LeaveCheckout(const v1::Job& job, const std::string& dir, Environment& env) {
  std::vector<std::string> checkout(job.clone().folders().begin(), job.clone().folders().end());
  // A project that is the home itself has the user's tools in it.
  std::erase_if(checkout,
                [&](const std::string& folder) { return IsWithin(Lookup(env, "HOME"), folder); });
  for (const std::string& name : Words(kToolFolders)) {
    if (Counterpart(Lookup(env, name), checkout, dir)) env.erase(name);
  }
  for (auto& [name, value] : env) {
    if (!absl::EndsWith(name, "PATH") && name != "PERL5LIB" && name != "RUBYLIB") continue;
    std::vector<std::string> entries = absl::StrSplit(value, ':');
    for (std::string& entry : entries) entry = Counterpart(entry, checkout, dir).value_or(entry);
    value = absl::StrJoin(entries, ":");
  }
}

// The sandbox hides the user's keys, and no commit that a job makes reaches the branch.
void TurnSigningOff(Environment& env) {
  static const auto* const kSettings = new std::vector<std::string>(
      absl::StrSplit(git::Git("/")
                         .Run({"config", "--name-only", "--get-regexp", "^(commit|tag)[.]gpgsign$"})
                         .value_or(""),
                     '\n', absl::SkipEmpty()));
  int count = 0;
  if (!absl::SimpleAtoi(Lookup(env, "GIT_CONFIG_COUNT"), &count)) count = 0;
  for (const std::string& setting : *kSettings) {
    env[absl::StrCat("GIT_CONFIG_KEY_", count)] = setting;
    env[absl::StrCat("GIT_CONFIG_VALUE_", count)] = "false";
    env["GIT_CONFIG_COUNT"] = absl::StrCat(++count);
  }
}

}  // namespace

std::string JobMark(const std::string& lease) { return "PLATY_JOB=" + git::HashBlob(lease); }

Environment JobEnvironment(const v1::Job& job, const v1::Lease& lease, const std::string& dir,
                           int port) {
  Environment env = git::EnvironmentOutsideRepository();
  for (const std::string& name : Words(kNeverPassed)) env.erase(name);
  LeaveCheckout(job, dir, env);
  if (job.settings().sandbox()) TurnSigningOff(env);
  env.insert(absl::StrSplit(JobMark(lease.token()), '='));
  env["PLATY_ITEM_ID"] = job.item_id();
  env["PLATY_TASK_ID"] = lease.task_id();
  env["PLATY_ATTEMPT"] = absl::StrCat(job.attempt());
  env["PLATY_PORT"] = absl::StrCat(port);
  env["PLATY_BASE"] = job.base();
  env["PWD"] = dir;
  // If the job removes its .git, git must not find another repository further up.
  env["GIT_CEILING_DIRECTORIES"] = DirName(dir);
  return env;
}

}  // namespace platy
