#include "coordinator/landing/checkout.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/landing/gates/gate.h"
#include "coordinator/landing/git_activity.h"
#include "coordinator/landing/leftovers.h"

namespace platy {
namespace {

namespace fs = std::filesystem;
using git::Change;
using git::Entry;

// Editors and shell prompts hold the index lock for moments.
constexpr absl::Duration kLockPatience = absl::Seconds(3);
constexpr size_t kMostPathsRefreshed = 100;
// Keeps a command line within the system's limit.
constexpr size_t kPathsPerCommand = 256;
// A filter is a program of the user's, and may hang.
constexpr absl::Duration kLongestFilter = absl::Minutes(2);
using git::kModeFolder;

std::string FirstLine(const std::string& path) {
  return std::string(absl::StripAsciiWhitespace(ReadFile(path).value_or("")));
}

bool HasBranch(const std::string& git_dir, const std::string& branch) {
  const std::string ref = "refs/heads/" + branch;
  return FirstLine(git_dir + "/HEAD") == "ref: " + ref ||
         FirstLine(git_dir + "/rebase-merge/head-name") == ref ||
         FirstLine(git_dir + "/rebase-apply/head-name") == ref;
}

// Runs `git <command> -- <paths>` as often as it takes, and joins the outputs with `separator`.
absl::StatusOr<std::vector<std::string>> ForPaths(const git::Git& git,
                                                  const std::vector<std::string>& command,
                                                  const std::vector<std::string>& paths,
                                                  char separator) {
  std::vector<std::string> entries;
  for (size_t start = 0; start < paths.size(); start += kPathsPerCommand) {
    std::vector<std::string> arguments = command;
    arguments.push_back("--");
    arguments.insert(arguments.end(), paths.begin() + start,
                     paths.begin() + std::min(paths.size(), start + kPathsPerCommand));
    ASSIGN_OR_RETURN(const std::string output, git.Run(arguments));
    for (auto entry : absl::StrSplit(output, separator, absl::SkipEmpty()))
      entries.emplace_back(entry);
  }
  return entries;
}

struct Indexed {
  Entry entry;
  bool sparse = false;
};

absl::StatusOr<std::map<std::string, Indexed>> ReadIndex(const git::Git& git,
                                                         const std::vector<std::string>& paths) {
  ASSIGN_OR_RETURN(const auto lines,
                   ForPaths(git, {"ls-files", "-z", "-t", "--stage"}, paths, '\0'));
  std::map<std::string, Indexed> index;
  for (const std::string& line : lines) {
    // "<tag> <mode> <id> <stage>\t<path>". An unmerged entry gets an id that matches nothing.
    const std::vector<std::string> parts =
        absl::StrSplit(line, absl::MaxSplits(absl::ByAnyChar(" \t"), 4));
    index[parts.at(4)] = {{static_cast<uint32_t>(std::stoul(parts[1], nullptr, 8)),
                           parts[3] == "0" ? parts[2] : "unmerged"},
                          parts[0] == "S"};
  }
  return index;
}

// What is on disk, as git would store it. Files are hashed by the command, for the user's filters.
absl::StatusOr<std::map<std::string, Entry>> ReadDisk(const git::Git& git, const std::string& dir,
                                                      const std::vector<std::string>& paths) {
  std::map<std::string, Entry> disk;
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    // To git, what lies there is no part of the checkout.
    if (IsBehindLink(dir, path)) continue;
    std::error_code error;
    const fs::path full = fs::path(dir) / path;
    const fs::file_status status = fs::symlink_status(full, error);
    if (fs::is_symlink(status)) {
      disk[path] = {git::kModeSymlink, git::HashBlob(fs::read_symlink(full, error).string())};
    } else if (fs::is_regular_file(status)) {
      files.push_back(path);
    } else if (fs::exists(status)) {
      disk[path] = {kModeFolder, "other"};
    }
  }
  ASSIGN_OR_RETURN(const auto ids,
                   ForPaths(git.Within(kLongestFilter), {"hash-object"}, files, '\n'));
  for (size_t i = 0; i < files.size(); ++i) {
    const bool executable = access((dir + "/" + files[i]).c_str(), X_OK) == 0;
    disk[files[i]] = {executable ? git::kModeExecutable : git::kModeFile, ids.at(i)};
  }
  return disk;
}

// Whether the folder holds anything that this update does not remove.
bool HoldsOtherFiles(const std::string& dir, const std::string& folder,
                     const std::set<std::string>& removed) {
  for (const std::string& name : ListDir(dir + "/" + folder)) {
    const std::string path = folder + "/" + name;
    std::error_code error;
    const bool is_folder = fs::is_directory(fs::symlink_status(dir + "/" + path, error));
    if (is_folder ? HoldsOtherFiles(dir, path, removed) : removed.count(path) == 0) return true;
  }
  return false;
}

// Whether a file or link that stays stands where one of the path's folders must go.
bool IsBehindFile(const std::string& dir, const std::string& path,
                  const std::set<std::string>& removed) {
  for (std::string above = DirName(path); above != "."; above = DirName(above)) {
    std::error_code error;
    const fs::file_status status = fs::symlink_status(dir + "/" + above, error);
    if (fs::exists(status) && !fs::is_directory(status) && removed.count(above) == 0) return true;
  }
  return false;
}

// As input for `git update-index -z --index-info`.
std::string IndexInfo(const std::vector<Change>& changes) {
  std::string removals, additions;
  for (const Change& change : changes) {
    const bool removed = change.after.mode == 0;
    absl::StrAppendFormat(removed ? &removals : &additions, "%o %s\t%s%c", change.after.mode,
                          removed ? change.before.id : change.after.id, change.path, '\0');
  }
  return removals + additions;
}

absl::Status MoveIntoPlace(const std::string& from, const std::string& to) {
  RETURN_IF_ERROR(MakeDirs(DirName(to)));
  std::error_code error;
  if (fs::is_directory(fs::symlink_status(to, error))) RETURN_IF_ERROR(RemoveTree(to));
  if (rename(from.c_str(), to.c_str()) == 0) return absl::OkStatus();
  if (errno != EXDEV) return FileError("write", to);
  // A linked working tree can be on another file system than its git folder.
  const std::string beside = DirName(to) + "/.platy-landing.tmp";
  fs::remove(beside, error);
  fs::copy(from, beside, fs::copy_options::copy_symlinks, error);
  return !error && rename(beside.c_str(), to.c_str()) == 0 ? absl::OkStatus()
                                                           : FileError("write", to);
}

}  // namespace

Checkout::Checkout(std::string dir, std::string git_dir)
    : dir_(std::move(dir)), git_dir_(std::move(git_dir)), git_(dir_) {}

std::optional<Checkout> Checkout::Of(const std::string& branch, const std::string& common_dir,
                                     const std::string& root) {
  for (const std::string& name : ListDir(common_dir + "worktrees")) {
    const std::string git_dir = absl::StrCat(common_dir, "worktrees/", name);
    const std::string dot_git = fs::path(git_dir) / FirstLine(git_dir + "/gitdir");
    if (HasBranch(git_dir, branch) && Exists(dot_git)) return Checkout(DirName(dot_git), git_dir);
  }
  const std::string git_dir = DirName(common_dir);
  if (!HasBranch(git_dir, branch)) return std::nullopt;
  if (BaseName(git_dir) == ".git") return Checkout(DirName(git_dir), git_dir);
  // A submodule's git folder is elsewhere. That of a bare repository has no working tree.
  const auto own = git::Git(root).Run({"rev-parse", "--absolute-git-dir"});
  return own.ok() && *own == git_dir ? std::optional(Checkout(root, git_dir)) : std::nullopt;
}

Checkout Checkout::Main(const git::Repository& repository) {
  const std::string dir = fs::path(repository.work_dir()).parent_path();
  const std::string link(absl::StripPrefix(FirstLine(dir + "/.git"), "gitdir: "));
  return {dir, link.empty() ? dir + "/.git" : (fs::path(dir) / link).string()};
}

std::vector<std::string> Checkout::AllDirs(const git::Repository& repository) {
  const std::string common_dir = repository.common_dir();
  std::vector<std::string> dirs = {Main(repository).dir(), DirName(DirName(common_dir))};
  for (const std::string& name : ListDir(common_dir + "worktrees")) {
    const std::string git_dir = absl::StrCat(common_dir, "worktrees/", name);
    const std::string dir = DirName((fs::path(git_dir) / FirstLine(git_dir + "/gitdir")).string());
    // What a host does in a handoff's worktree concerns only its own branch.
    if (!absl::StrContains(dir, "/.platy/")) dirs.push_back(dir);
  }
  return dirs;
}

std::string Checkout::Operation() const {
  for (const auto& [file, name] : {std::pair("rebase-merge", "a rebase"),
                                   {"rebase-apply", "a rebase"},
                                   {"MERGE_HEAD", "a merge"},
                                   {"CHERRY_PICK_HEAD", "a cherry-pick"},
                                   {"REVERT_HEAD", "a revert"}}) {
    if (Exists(git_dir_ + "/" + file)) return name;
  }
  return "";
}

bool Checkout::IsLockedByOther() const {
  std::error_code error;
  return Exists(git_dir_ + "/index.lock") &&
         !fs::equivalent(git_dir_ + "/index.lock", git_dir_ + "/platy/lock", error) &&
         !LooksAbandoned(git_dir_ + "/index.lock");
}

absl::Status Checkout::Lock() {
  const std::string own = git_dir_ + "/platy/lock";
  const std::string lock = git_dir_ + "/index.lock";
  RETURN_IF_ERROR(WriteFile(own, ""));
  const absl::Time deadline = absl::Now() + kLockPatience;
  while (true) {
    std::error_code error;
    const fs::file_time_type last_use = fs::last_write_time(git_dir_, error);
    if (!ActiveGitCommand({dir_}).empty()) {
      Unlock();
      return absl::AbortedError("a git command has begun");
    }
    // One that the look missed has done nothing yet, unless it has had a lock in the git folder.
    if (fs::last_write_time(git_dir_, error) != last_use && absl::Now() < deadline) continue;
    if (link(own.c_str(), lock.c_str()) == 0) break;
    if (errno != EEXIST) return FileError("create", lock);
    if (fs::equivalent(own, lock, error)) break;
    if (absl::Now() > deadline && !ClearIfAbandoned(lock)) {
      Unlock();
      return absl::UnavailableError(absl::StrCat(
          CleanUtf8(lock),
          " exists; let the git command that holds it finish, or remove it if none runs"));
    }
    absl::SleepFor(absl::Milliseconds(10));
  }
  return absl::OkStatus();
}

void Checkout::Unlock() {
  const std::string lock = git_dir_ + "/index.lock";
  if (std::error_code error; fs::equivalent(git_dir_ + "/platy/lock", lock, error))
    unlink(lock.c_str());
  RemoveTree(git_dir_ + "/platy").IgnoreError();
}

absl::StatusOr<Checkout::Survey> Checkout::Examine(const std::vector<Change>& changes) const {
  std::vector<std::string> paths;
  std::set<std::string> removed;
  for (const Change& change : changes) {
    paths.push_back(change.path);
    if (change.after.mode == 0) removed.insert(change.path);
  }
  ASSIGN_OR_RETURN(auto index, ReadIndex(git_, paths));
  ASSIGN_OR_RETURN(auto disk, ReadDisk(git_, dir_, paths));
  std::optional<bool> trust_modes;
  const auto same = [&](const Entry& on_disk, const Entry& entry) {
    if (on_disk.id != entry.id || on_disk.mode == entry.mode) return on_disk == entry;
    if (!trust_modes)
      trust_modes = git_.Run({"config", "--bool", "core.fileMode"}).value_or("") != "false";
    return !*trust_modes;
  };

  Survey survey;
  for (const Change& change : changes) {
    const Indexed& staged = index[change.path];
    Entry file = disk[change.path];
    const bool submodule =
        change.before.mode == git::kModeSubmodule || change.after.mode == git::kModeSubmodule;
    const bool writes = change.after.mode != 0;
    if (file.mode == kModeFolder && (!writes || !HoldsOtherFiles(dir_, change.path, removed)))
      file = {};
    if (IsFile(file) && IsFile(change.before) && file.id != change.before.id &&
        file.id != change.after.id) {
      // Git leaves the line ends of a file that was committed with CRLF, but hash-object does not.
      ASSIGN_OR_RETURN(file.id, git_.Run({"hash-object", "--no-filters", "--", change.path}));
    }
    if (staged.entry != change.before && staged.entry != change.after) {
      survey.clashes.insert(change.path);
    } else if (staged.sparse && file.mode == 0) {
      survey.to_index.push_back(change);
      if (writes) survey.sparse.push_back(change.path);
    } else if (same(file, change.after) || (submodule && IsDir(dir_ + "/" + change.path))) {
      survey.to_index.push_back(change);
    } else if (same(file, change.before) && !(writes && IsBehindFile(dir_, change.path, removed))) {
      survey.to_write.push_back(change);
    } else {
      survey.clashes.insert(change.path);
    }
  }
  return survey;
}

absl::Status Checkout::Apply(const Survey& survey) {
  // A killed update may have left the locks of its own scratch files.
  for (const std::string& name : ListDir(git_dir_ + "/platy")) {
    if (name != "lock") RETURN_IF_ERROR(RemoveTree(git_dir_ + "/platy/" + name));
  }
  RETURN_IF_ERROR(WriteFiles(survey.to_write));
  return UpdateIndex(survey);
}

absl::Status Checkout::WriteFiles(const std::vector<Change>& changes) {
  if (changes.empty()) return absl::OkStatus();
  const std::string staging = git_dir_ + "/platy/files/";
  const git::Git scratch = git_.With("GIT_INDEX_FILE", git_dir_ + "/platy/files.index");
  RETURN_IF_ERROR(
      scratch.Do({"update-index", "--no-split-index", "-z", "--index-info"}, IndexInfo(changes)));
  RETURN_IF_ERROR(scratch.Within(kLongestFilter)
                      .Do({"checkout-index", "--all", "--force", "--prefix=" + staging}));
  for (const Change& change : changes) {
    if (change.after.mode != 0) continue;
    if (unlink((dir_ + "/" + change.path).c_str()) != 0) return FileError("remove", change.path);
    std::string above = DirName(change.path);
    while (above != "." && rmdir((dir_ + "/" + above).c_str()) == 0) above = DirName(above);
  }
  for (const Change& change : changes) {
    if (change.after.mode == 0) continue;
    RETURN_IF_ERROR(MoveIntoPlace(staging + change.path, dir_ + "/" + change.path));
  }
  return absl::OkStatus();
}

absl::Status Checkout::UpdateIndex(const Survey& survey) {
  std::vector<Change> changes = survey.to_write;
  changes.insert(changes.end(), survey.to_index.begin(), survey.to_index.end());
  const std::string index = git_dir_ + "/index";
  const std::string copy = git_dir_ + "/platy/index";
  // git replaces an index rather than writing into it, so a second name is as good as a copy.
  if (link(index.c_str(), copy.c_str()) != 0 && errno != ENOENT) return FileError("copy", index);
  const git::Git scratch = git_.With("GIT_INDEX_FILE", copy);
  RETURN_IF_ERROR(
      scratch.Do({"update-index", "--replace", "-z", "--index-info"}, IndexInfo(changes)));
  if (!survey.sparse.empty()) {
    RETURN_IF_ERROR(scratch.Do({"update-index", "--skip-worktree", "-z", "--stdin"},
                               git::NulSeparated(survey.sparse)));
  }
  // Without the files' times, git's plumbing would call them modified.
  std::vector<std::string> written;
  for (const Change& change : changes) {
    if (change.after.mode != 0) written.push_back(change.path);
  }
  // Matching many paths costs more than looking at every file.
  if (written.size() > kMostPathsRefreshed || !survey.sparse.empty()) {
    scratch.Within(kLongestFilter)
        .Do({"update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"})
        .IgnoreError();
  } else if (!written.empty()) {
    scratch.Within(kLongestFilter)
        .Do({"add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul"},
            git::NulSeparated(written))
        .IgnoreError();
  }
  if (Exists(copy) && rename(copy.c_str(), index.c_str()) != 0) return FileError("replace", index);
  return absl::OkStatus();
}

}  // namespace platy
