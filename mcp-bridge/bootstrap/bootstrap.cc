#include "mcp-bridge/bootstrap/bootstrap.h"

#include <unistd.h>

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "mcp-bridge/bootstrap/hosts.h"

namespace platy::mcp {
namespace {

absl::StatusOr<const Host*> FindHost(const std::string& name) {
  const std::string lower = absl::AsciiStrToLower(name);
  std::vector<std::string> names;
  for (const Host& host : AllHosts()) {
    if (host.name == (lower == "claude-code" ? "claude" : lower)) return &host;
    names.emplace_back(host.name);
  }
  return absl::InvalidArgumentError(absl::StrCat("the host \"", OneLine(name, 60),
                                                 "\" is not one of ", absl::StrJoin(names, ", "),
                                                 Suggestion(name, names)));
}

absl::StatusOr<std::string> GlobalFile(const Host& host, const Environment& environment) {
  const std::string moved = Variable(environment, host.folder_variable);
  if (!moved.empty()) return absl::StrCat(moved, "/", host.global_file);
  const std::string home = Variable(environment, "HOME");
  if (home.empty())
    return absl::FailedPreconditionError("HOME is not set; name the file with --config");
  return absl::StrCat(home, host.global_folder, "/", host.global_file);
}

absl::StatusOr<std::string> SettingsPath(const Host& host, const BootstrapRequest& request,
                                         bool global) {
  std::error_code ignored;
  if (!request.config.empty()) return std::filesystem::absolute(request.config, ignored).string();
  if (!global && host.project_file == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat(host.title, " has no settings in a project; use --global"));
  }
  ASSIGN_OR_RETURN(const std::string path,
                   global ? GlobalFile(host, request.environment)
                          : absl::StrCat(request.root, "/", host.project_file));
  const bool commented =
      absl::EndsWith(path, "/opencode.json") && !Exists(path) && Exists(path + "c");
  return commented ? path + "c" : path;
}

absl::Status Write(const FileChange& change) {
  if (!change.before) return CreateFile(change.path, change.after);
  if (access(change.path.c_str(), W_OK) != 0) return FileError("write", change.path);
  return ReplaceIfUnchanged(change.path, *change.before, change.after);
}

}  // namespace

std::vector<std::vector<std::string>> DescribeHosts(const Environment& environment) {
  std::vector<std::vector<std::string>> rows;
  for (const Host& host : AllHosts()) {
    rows.push_back({host.name, host.project_file == nullptr ? "-" : host.project_file,
                    GlobalFile(host, environment).value_or("-")});
  }
  return rows;
}

absl::StatusOr<BootstrapPlan> PlanBootstrap(const BootstrapRequest& request) {
  ASSIGN_OR_RETURN(const Host* host, FindHost(request.host));
  for (const std::string& text : {request.own_program, request.command, request.root}) {
    if (CleanUtf8(text) != text)
      return absl::InvalidArgumentError(CleanUtf8(text) +
                                        " is not UTF-8, which settings files must be");
  }
  const bool global = request.global.value_or(host->project_file == nullptr);
  ASSIGN_OR_RETURN(const std::string path, SettingsPath(*host, request, global));
  ASSIGN_OR_RETURN(SettingsFile settings, SettingsFile::Load(path, *host->syntax));
  BootstrapPlan plan = {host->title};
  RETURN_IF_ERROR(host->configure({request, global, settings, plan}));
  plan.files.insert(plan.files.begin(), settings.change());
  return plan;
}

absl::Status Apply(const BootstrapPlan& plan) {
  // The host's own settings go last, once all that they refer to is there.
  for (auto file = plan.files.rbegin(); file != plan.files.rend(); ++file) {
    if (file->needed()) RETURN_IF_ERROR(Write(*file));
  }
  return absl::OkStatus();
}

}  // namespace platy::mcp
