#include "coordinator/landing/git_activity.h"

#include <filesystem>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/git/command.h"

namespace platy {
namespace {

constexpr absl::string_view kMovers[] = {"checkout", "switch", "rebase",  "merge", "pull",
                                         "stash",    "reset",  "commit",  "am",    "cherry-pick",
                                         "revert",   "bisect", "worktree"};
// The commonest of the rest, which need not be looked up as aliases.
constexpr absl::string_view kOthers[] = {
    "status",     "log",          "diff",      "show",      "fetch",        "push",
    "config",     "cat-file",     "rev-parse", "rev-list",  "pack-objects", "unpack-objects",
    "index-pack", "for-each-ref", "ls-files",  "diff-tree", "merge-base"};

std::string VerbOf(const std::vector<std::string>& words) {
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "-c" || words[i] == "-C" || words[i] == "--git-dir" ||
        words[i] == "--work-tree") {
      ++i;
    } else if (!absl::StartsWith(words[i], "-")) {
      return words[i];
    }
  }
  return "";
}

}  // namespace

std::string ActiveGitCommand(const std::vector<std::string>& work_trees) {
  for (const std::string& pid : ListDir("/proc")) {
    if (!absl::ascii_isdigit(pid[0])) continue;
    // Git makes the top of the working tree its current folder.
    std::error_code error;
    const std::string dir = std::filesystem::read_symlink("/proc/" + pid + "/cwd", error);
    const bool is_inside =
        absl::c_any_of(work_trees, [&](const std::string& top) { return dir == top; });
    if (error || !is_inside) continue;
    const std::vector<std::string> words =
        absl::StrSplit(ReadFile("/proc/" + pid + "/cmdline").value_or(""), '\0');
    std::string verb = VerbOf(words);
    if (BaseName(words[0]) != "git" || absl::c_linear_search(kOthers, verb)) continue;
    if (!absl::c_linear_search(kMovers, verb)) {
      verb = VerbOf(absl::StrSplit(
          "git " + git::Git(dir).Run({"config", "alias." + verb}).value_or(""), ' '));
    }
    if (absl::c_linear_search(kMovers, verb)) return "git " + verb;
  }
  return "";
}

}  // namespace platy
