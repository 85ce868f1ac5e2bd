#include "coordinator/backlog/path_history.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"

namespace platy {
namespace {

std::string BlobId(const std::string& id) { return id.find_first_not_of('0') == id.npos ? "" : id; }

}  // namespace

absl::StatusOr<std::vector<v1::PathChange>> PathHistory(const git::Git& git, const std::string& tip,
                                                        const std::string& known,
                                                        const std::vector<std::string>& paths) {
  const auto on_paths = [&](std::vector<std::string> arguments) {
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), paths.begin(), paths.end());
    return arguments;
  };
  // These two commands read none of the user's settings for `git log`.
  std::vector<std::string> list = {"rev-list",    "--topo-order",   "--reverse",
                                   "--no-merges", "--full-history", tip};
  if (!known.empty()) list.push_back("^" + known);
  ASSIGN_OR_RETURN(const std::string commits, git.Run(on_paths(list)));
  std::vector<v1::PathChange> changes;
  if (commits.empty()) return changes;
  ASSIGN_OR_RETURN(const std::string output,
                   git.Run(on_paths({"diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames"}),
                           {.input = commits + "\n"}));
  // A commit's id, then for each file ":MODE MODE BLOB BLOB STATUS" and its path.
  const std::vector<absl::string_view> entries = absl::StrSplit(output, '\0', absl::SkipEmpty());
  std::string commit;
  for (size_t i = 0; i + 1 < entries.size(); ++i) {
    if (!absl::StartsWith(entries[i], ":")) {
      commit = std::string(entries[i]);
      continue;
    }
    const std::vector<std::string> fields = absl::StrSplit(entries[i], ' ');
    if (fields.size() < 4) return absl::InternalError("git diff-tree printed a malformed line");
    v1::PathChange& change = changes.emplace_back();
    change.set_commit(commit);
    change.set_before(BlobId(fields[2]));
    change.set_after(BlobId(fields[3]));
    change.set_path(std::string(entries[++i]));
  }
  return changes;
}

}  // namespace platy
