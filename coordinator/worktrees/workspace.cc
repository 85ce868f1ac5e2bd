#include "coordinator/worktrees/workspace.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/bounded_command.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/plan_file.h"

namespace platy {
namespace {

// For the user's hooks.
constexpr absl::Duration kCommitPatience = absl::Minutes(5);
constexpr size_t kMostHookBytes = 64 << 10;

}  // namespace

absl::StatusOr<std::vector<std::string>> ChangedPaths(const git::Git& git) {
  ASSIGN_OR_RETURN(
      std::vector<std::string> paths,
      git.List({"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"}));
  for (std::string& path : paths) path.erase(0, 3);
  std::erase_if(paths, [](const std::string& path) { return Covers(".platy", path); });
  return paths;
}

std::string ItemOfPlanningFile(const Config& config, const std::string& path) {
  const bool is_item = DirName(path) == config.items_dir && absl::EndsWithIgnoreCase(path, ".md");
  const bool is_plan = DirName(path) == kPlansDir && (absl::EndsWithIgnoreCase(path, ".yaml") ||
                                                      absl::EndsWithIgnoreCase(path, ".yml"));
  return is_item || is_plan ? IdFromPath(path) : "";
}

absl::StatusOr<std::vector<std::string>> ChangesBesidesPlanning(ToolCall& call) {
  const Config& config = call.view().config;
  ASSIGN_OR_RETURN(std::vector<std::string> paths, ChangedPaths(call.Git(call.root())));
  std::erase_if(paths, [&](const std::string& path) {
    return !ItemOfPlanningFile(config, path).empty() || DirName(path) == config.epics_dir;
  });
  return paths;
}

std::string DescribeDirty(const std::vector<std::string>& paths) {
  return "the checkout has uncommitted changes to " + OneLine(ListSome(paths));
}

std::string AsCommitText(absl::string_view text) {
  // First, or taking one out could make a trailer of a line that was none.
  std::string plain(text);
  std::erase_if(plain, [](char c) { return absl::ascii_iscntrl(c) && c != '\n' && c != '\t'; });
  std::string safe;
  for (const absl::string_view line : absl::StrSplit(absl::StripAsciiWhitespace(plain), '\n')) {
    const absl::string_view start = absl::StripLeadingAsciiWhitespace(line);
    const bool acts = absl::StartsWithIgnoreCase(start, "Platypus-") ||
                      absl::StartsWith(start, "This reverts commit") ||
                      absl::StartsWith(start, "```");
    absl::StrAppend(&safe, acts ? "> " : "", line, "\n");
  }
  return safe;
}

absl::StatusOr<std::string> CommitPaths(ToolCall& call, const std::vector<std::string>& paths,
                                        const std::string& message) {
  const Layout& layout = call.services().project.layout();
  const git::Git git = call.Git(call.root());
  RETURN_IF_ERROR(layout.CreateStateDir());
  const std::string list = layout.state_dir() + "/commit-paths";
  const std::string text = layout.state_dir() + "/commit-message";
  RETURN_IF_ERROR(WriteFile(list, git::NulSeparated(paths)));
  RETURN_IF_ERROR(WriteFile(text, message));
  const absl::Cleanup remove = [&] {
    RemoveTree(list).IgnoreError();
    RemoveTree(text).IgnoreError();
  };

  // git commits only files that it knows of.
  ASSIGN_OR_RETURN(std::vector<std::string> untracked,
                   git.List({"ls-files", "-z", "--others", "--exclude-standard"}));
  const std::set<std::string> wanted(paths.begin(), paths.end());
  std::erase_if(untracked, [&](const std::string& path) { return wanted.count(path) == 0; });
  const auto on_untracked = [&](std::vector<std::string> command) {
    command.insert(command.end(), {"--pathspec-from-file=-", "--pathspec-file-nul"});
    return untracked.empty() ? absl::OkStatus() : git.Do(command, git::NulSeparated(untracked));
  };
  RETURN_IF_ERROR(on_untracked({"add", "--intent-to-add"}));
  const Command commit = {
      {"git", "--literal-pathspecs", "commit", "-q", "--only", "--cleanup=whitespace", "--file",
       text, "--pathspec-from-file=" + list, "--pathspec-file-nul"},
      call.root(),
      git::EnvironmentOutsideRepository(call.env())};
  ASSIGN_OR_RETURN(const BoundedOutput output,
                   RunBounded(commit, {kCommitPatience, kMostHookBytes}));
  if (output.exit_status == 0) return git.Run({"rev-parse", "HEAD"});
  on_untracked({"rm", "-q", "--cached"}).IgnoreError();
  return NotNow("git commit failed: ",
                output.cut_short ? "it took over 5 minutes" : Tail(output.out + output.err, 2000));
}

}  // namespace platy
