#include "common/git/submodules.h"

#include <unistd.h>

#include <cstdio>

#include "absl/strings/match.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy::git {
namespace {

// Those that are checked out below `folder`, each after those inside it.
void AddCheckedOut(const Git& git, const std::string& top, const std::string& folder,
                   std::vector<std::string>& paths) {
  // A job that has broken its own repository still has files that are worth keeping.
  for (const Gitlink& link : GitlinksIn(git, folder).value_or(std::vector<Gitlink>())) {
    const std::string path = folder == "." ? link.path : folder + "/" + link.path;
    if (!Exists(absl::StrCat(top, "/", path, "/.git"))) continue;
    AddCheckedOut(git, top, path, paths);
    paths.push_back(path);
  }
}

}  // namespace

absl::StatusOr<std::vector<Gitlink>> GitlinksIn(const Git& git, const std::string& folder) {
  ASSIGN_OR_RETURN(const auto entries, git.List({"-C", folder, "ls-files", "-z", "--stage"}));
  std::vector<Gitlink> links;
  for (const std::string& entry : entries) {
    // "<mode> <id> <stage>\t<path>"
    if (!absl::StartsWith(entry, "160000 ")) continue;
    links.push_back({entry.substr(entry.find('\t') + 1), entry.substr(entry.find(' ') + 1, 40)});
  }
  return links;
}

std::vector<std::string> EmbeddedRepositories(const std::vector<Change>& changes) {
  std::vector<std::string> paths;
  for (const Change& change : changes) {
    if (change.path == ".gitmodules") return {};
    if (change.after.mode == kModeSubmodule && change.before.mode != kModeSubmodule)
      paths.push_back(change.path);
  }
  return paths;
}

std::vector<std::string> CheckedOutSubmodules(const Git& git, const std::string& dir) {
  std::vector<std::string> paths;
  if (Exists(dir + "/.gitmodules")) AddCheckedOut(git, dir, ".", paths);
  return paths;
}

absl::Status RefuseWorkInSubmodules(const Git& git, const std::string& dir) {
  for (const std::string& path : CheckedOutSubmodules(git, dir)) {
    ASSIGN_OR_RETURN(const std::string edits, git.Run({"-C", path, "status", "--porcelain"}));
    ASSIGN_OR_RETURN(const std::string commits,
                     git.Run({"-C", path, "rev-list", "-1", "HEAD", "--branches", "--glob=stash*",
                              "--not", "--remotes", "--tags"}));
    if (edits.empty() && commits.empty()) continue;
    return absl::FailedPreconditionError(absl::StrCat("a commit cannot hold ",
                                                      edits.empty() ? "unpushed commits" : "edits",
                                                      " inside the submodule ", OneLine(path)));
  }
  return absl::OkStatus();
}

absl::Status DetachSubmodules(const Git& git, const std::string& dir) {
  for (const std::string& path : CheckedOutSubmodules(git, dir)) {
    const std::string pointer = absl::StrCat(dir, "/", path, "/.git");
    const absl::StatusOr<std::string> stored =
        git.Run({"-C", path, "rev-parse", "--absolute-git-dir"});
    if (IsDir(pointer) || !stored.ok()) continue;
    git.Do({"-C", path, "config", "--unset", "core.worktree"}).IgnoreError();
    // In this order, a kill at any point leaves the repository within reach.
    const std::string moved = pointer + ".moved";
    if (rename(stored->c_str(), moved.c_str()) != 0 || unlink(pointer.c_str()) != 0 ||
        rename(moved.c_str(), pointer.c_str()) != 0) {
      return FileError("move", *stored);
    }
  }
  return absl::OkStatus();
}

}  // namespace platy::git
