#include "worker-agent/job_repository.h"

#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "worker-agent/folder_walk.h"

namespace platy {
namespace {

std::string Quoted(const std::string& text) {
  return absl::StrCat(
      "\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}), "\"");
}

std::string Section(const char* kind, const std::string& name,
                    const std::vector<std::pair<std::string, std::string>>& settings) {
  std::string text = absl::StrCat("[", kind, name.empty() ? "" : " " + Quoted(name), "]\n");
  for (const auto& [key, value] : settings)
    absl::StrAppend(&text, "\t", key, " = ", Quoted(value), "\n");
  return text;
}

std::string IgnorePattern(const std::string& path) {
  return absl::StrCat(
      "/", absl::StrReplaceAll(path, {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}}),
      "\n");
}

}  // namespace

absl::Status CreateJobRepository(const rpc::Client& client, const Mirror& mirror,
                                 const v1::Job& job, const Filters& filters,
                                 const std::string& dir) {
  const std::string& branch = job.settings().branch();
  const std::string target = "refs/heads/" + branch;
  const std::string topic =
      IsWithin(branch, "platy-work") ? "refs/heads/platy-topic" : "refs/heads/platy-work";
  std::map<std::string, std::string> files = {{"HEAD", absl::StrCat("ref: ", topic, "\n")},
                                              {topic, job.head() + "\n"},
                                              {target, BaseOf(job) + "\n"},
                                              {"info/exclude", job.clone().excludes()},
                                              {"info/attributes", job.clone().attributes()}};
  for (const v1::CopiedFile& file : job.files())
    files["info/exclude"] += IgnorePattern(file.path());
  ASSIGN_OR_RETURN(files["packed-refs"], mirror.FetchTags(client, job.clone()));

  std::string config =
      Section("user", "", {{"name", job.author().name()}, {"email", job.author().email()}});
  if (const std::string& remote = job.clone().remote(); !remote.empty()) {
    const std::string tracking = absl::StrCat("refs/remotes/", remote, "/", branch);
    files[tracking] = BaseOf(job) + "\n";
    files[absl::StrCat("refs/remotes/", remote, "/HEAD")] = absl::StrCat("ref: ", tracking, "\n");
    config += Section("remote", remote,
                      {{"url", dir}, {"fetch", absl::StrCat("+", target, ":", tracking)}});
    config += Section("branch", branch, {{"remote", remote}, {"merge", target}});
  }
  for (const Filter& filter : filters)
    config += Section("filter", filter.name(), SettingsOf(filter));
  RETURN_IF_ERROR(mirror.Lend(dir, std::move(files)));
  return mirror.ConfigureBorrower(dir, config);
}

const std::string& BaseOf(const v1::Job& job) {
  return job.base().empty() ? job.head() : job.base();
}

}  // namespace platy
