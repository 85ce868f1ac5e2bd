#include "coordinator/jobs/clone_facts.h"

#include <sys/stat.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"

namespace platy {
namespace {

// For changes that no file's stamp shows, such as an include that has begun to apply.
constexpr absl::Duration kLongestReuse = absl::Seconds(10);

// Python writes these whenever it runs, also in a project that has no ignore rules.
constexpr char kUsualExcludes[] = "__pycache__/\n*.pyc\n";

// What takes a git process to learn.
struct Reading {
  std::map<std::string, std::string> config;
  std::map<std::string, std::string> tags;
  // The files and folders that it comes from.
  std::map<std::string, std::string> stamps;
  absl::Time time = absl::InfinitePast();
};

std::string StampOf(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return "";
  return absl::StrCat(info.st_ino, " ", info.st_size, " ",
                      absl::ToUnixNanos(absl::TimeFromTimespec(info.st_ctim)));
}

bool IsCurrent(const Reading& reading) {
  for (const auto& [path, stamp] : reading.stamps) {
    if (StampOf(path) != stamp) return false;
  }
  return absl::AbsDuration(absl::Now() - reading.time) < kLongestReuse;
}

std::string UserGitDir() {
  return Or(GetEnv("XDG_CONFIG_HOME"), GetEnv("HOME") + "/.config") + "/git";
}

absl::StatusOr<Reading> Read(const std::string& root, const std::string& git_dir) {
  Reading reading = {.time = absl::Now()};
  const auto depend_on = [&](const std::string& path) {
    if (reading.stamps.count(path) == 0) reading.stamps[path] = StampOf(path);
  };
  for (const char* name : {"config", "packed-refs", "refs/tags"}) depend_on(git_dir + name);
  depend_on(GetEnv("HOME") + "/.gitconfig");
  depend_on(UserGitDir() + "/config");

  const git::Git git(root);
  ASSIGN_OR_RETURN(const auto entries, git.List({"config", "--list", "--show-origin", "-z"}));
  for (size_t i = 0; i + 1 < entries.size(); i += 2) {
    if (absl::string_view origin = entries[i]; absl::ConsumePrefix(&origin, "file:"))
      depend_on(absl::StrCat(absl::StartsWith(origin, "/") ? "" : root + "/", origin));
    const std::pair<std::string, std::string> setting =
        absl::StrSplit(entries[i + 1], absl::MaxSplits('\n', 1));
    reading.config[setting.first] = setting.second;
  }
  ASSIGN_OR_RETURN(const std::string tags,
                   git.Run({"for-each-ref", "--format=%(refname) %(objectname)", "refs/tags/"}));
  for (const absl::string_view line : absl::StrSplit(tags, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> tag = absl::StrSplit(line, ' ');
    if (CleanUtf8(tag.first) == tag.first) reading.tags.insert(tag);
    depend_on(git_dir + DirName(tag.first));
  }
  return reading;
}

std::string Setting(const Reading& reading, const std::string& key) {
  const auto found = reading.config.find(key);
  return found == reading.config.end() ? "" : found->second;
}

std::string RemoteOf(const Reading& reading, const v1::RunSettings& settings) {
  for (const std::string& name :
       {settings.remote(), Setting(reading, absl::StrCat("branch.", settings.branch(), ".remote")),
        std::string("origin")}) {
    if (!Setting(reading, absl::StrCat("remote.", name, ".url")).empty()) return CleanUtf8(name);
  }
  return "";
}

// A later rule overrides an earlier one, as info/exclude overrides the user's own file.
std::string ExcludesOf(const Reading& reading, const std::string& root,
                       const std::string& git_dir) {
  std::string file = Or(Setting(reading, "core.excludesfile"), UserGitDir() + "/ignore");
  if (absl::StartsWith(file, "~/")) file.replace(0, 1, GetEnv("HOME"));
  if (!absl::StartsWith(file, "/")) file.insert(0, root + "/");
  return absl::StrCat(kUsualExcludes, ReadFile(file).value_or(""), "\n",
                      ReadFile(git_dir + "info/exclude").value_or(""), "\n");
}

std::set<std::string> FoldersOf(const std::string& root, const std::string& git_dir) {
  std::vector<std::string> others = {RealPath(git_dir).value_or("")};
  if (BaseName(others[0]) == ".git") others.push_back(DirName(others[0]));
  for (const std::string& name : ListDir(git_dir + "worktrees")) {
    const std::string link =
        ReadFile(absl::StrCat(git_dir, "worktrees/", name, "/gitdir")).value_or("");
    if (absl::string_view path = link; absl::ConsumeSuffix(&path, "/.git\n"))
      others.emplace_back(path);
  }
  std::set<std::string> folders = {root};
  for (const std::string& folder : others) {
    if (absl::StartsWith(folder, "/") && !absl::StartsWith(folder, root + "/"))
      folders.insert(folder);
  }
  return folders;
}

}  // namespace

absl::StatusOr<v1::CloneFacts> DescribeClone(Project& project, const v1::RunSettings& settings) {
  const std::string& root = project.layout().root;
  const auto locate = [](const git::Repository& repository) -> absl::StatusOr<std::string> {
    return repository.common_dir();
  };
  ASSIGN_OR_RETURN(const std::string git_dir, project.WithRepository(locate));

  ABSL_CONST_INIT static absl::Mutex mutex(absl::kConstInit);
  static auto& readings = *new std::map<std::string, Reading>;
  const absl::MutexLock lock(&mutex);
  Reading& reading = readings[root];
  if (!IsCurrent(reading)) {
    ASSIGN_OR_RETURN(reading, Read(root, git_dir));
  }

  v1::CloneFacts facts;
  facts.mutable_refs()->insert(reading.tags.begin(), reading.tags.end());
  facts.set_remote(RemoteOf(reading, settings));
  facts.set_excludes(ExcludesOf(reading, root, git_dir));
  facts.set_attributes(ReadFile(git_dir + "info/attributes").value_or(""));
  for (const auto& [key, value] : reading.config) {
    // Workers set Git LFS up by themselves.
    if (absl::StartsWith(key, "filter.") && !absl::StartsWith(key, "filter.lfs."))
      (*facts.mutable_filters())[CleanUtf8(key)] = value;
  }
  for (const std::string& folder : FoldersOf(root, git_dir)) facts.add_folders(folder);
  return facts;
}

}  // namespace platy
