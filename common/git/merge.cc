// Merging with `git merge-tree`. libgit2's own merge differs from git's on renames and drivers.
#include <filesystem>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "common/git/repository.h"

namespace platy::git {
namespace {

// A merge driver is a program of the user's, and may hang.
constexpr absl::Duration kLongestMerge = absl::Seconds(60);

// Whether the attributes name a merge driver that git does not have by itself.
bool NamesOwnDriver(const std::string& attributes) {
  return absl::StrContains(
      absl::StrReplaceAll(
          attributes,
          {{"merge=union", ""}, {"merge=binary", ""}, {"merge=text", ""}, {"merge=lfs", ""}}),
      "merge=");
}

// Git reads attributes from the working tree, so `dir` gets those of the target that can matter. A
// driver may be a script of the project's, and then needs the rest of the files too.
absl::Status PrepareWorkTree(const Repository& repository, const Git& git, const std::string& dir,
                             const std::string& target, const std::vector<Change>& ours,
                             const std::vector<Change>& theirs) {
  std::set<std::string> folders = {""}, our_paths;
  bool share_a_path = false;
  for (const Change& change : ours) our_paths.insert(change.path);
  for (const Change& change : theirs) share_a_path |= our_paths.count(change.path) != 0;
  // Contents are merged only where both sides have changed a path, if only by renaming it.
  if (!share_a_path) return absl::OkStatus();
  for (const auto* changes : {&ours, &theirs}) {
    for (const Change& change : *changes) {
      for (size_t slash = 0; (slash = change.path.find('/', slash)) != std::string::npos;)
        folders.insert(change.path.substr(0, ++slash));
    }
  }
  bool needs_files =
      NamesOwnDriver(ReadFile(repository.common_dir() + "info/attributes").value_or(""));
  for (const std::string& folder : folders) {
    ASSIGN_OR_RETURN(const Entry entry, repository.EntryAt(target, folder + ".gitattributes"));
    if (entry.mode != kModeFile && entry.mode != kModeExecutable) continue;
    ASSIGN_OR_RETURN(const std::string text, repository.ReadBlob(entry.id));
    RETURN_IF_ERROR(WriteFile(absl::StrCat(dir, "/", folder, ".gitattributes"), text));
    needs_files |= NamesOwnDriver(text);
  }
  if (!needs_files) return absl::OkStatus();
  return git.With("GIT_LFS_SKIP_SMUDGE", "1")
      .Do({"read-tree", "--reset", "-u", "--no-sparse-checkout", "--no-recurse-submodules",
           target});
}

// `fields` is what `git merge-tree -z --name-only` printed after a conflict: the tree, the paths
// and an empty field; then for each message a count, that many paths, a type and the text.
Merged ReadConflicts(const std::vector<std::string>& fields, const std::string& ours,
                     const std::string& theirs) {
  Merged merged = {fields[0]};
  std::set<std::string> paths;
  size_t next = 1;
  for (; next < fields.size() && !fields[next].empty(); ++next) paths.insert(fields[next]);
  size_t count = 0;
  for (++next; next < fields.size() && absl::SimpleAtoi(fields[next], &count) &&
               next + count + 2 < fields.size();
       next += count + 3) {
    if (!absl::StartsWith(fields[next + count + 1], "CONFLICT")) continue;
    // A conflict between folders leaves no file unmerged.
    if (paths.empty() && count > 0) paths.insert(fields[next + 1]);
    absl::StrAppend(
        &merged.explanation,
        OneLine(absl::StrReplaceAll(fields[next + count + 2],
                                    {{" " + ours, " the branch"}, {" " + theirs, " your work"}}),
                2000),
        "\n");
  }
  for (const std::string& path : paths) merged.conflicts.push_back(CleanUtf8(path));
  return merged;
}

}  // namespace

absl::StatusOr<Merged> Repository::Merge(const std::string& base, const std::string& target,
                                         const std::string& work) {
  ASSIGN_OR_RETURN(const std::string base_tree, TreeOf(base));
  ASSIGN_OR_RETURN(const std::string target_tree, TreeOf(target));
  ASSIGN_OR_RETURN(const std::string work_tree, TreeOf(work));
  if (base_tree == target_tree) return Merged{work_tree};

  // Git 2.39 cannot be told the merge base, so it gets commits that have no other.
  const v1::Identity platy = PlatyIdentity();
  ASSIGN_OR_RETURN(const std::string theirs, Commit({work_tree, {base}, "Work\n", platy, platy}));
  ASSIGN_OR_RETURN(const std::string ours,
                   Contains(target, base)
                       ? absl::StatusOr<std::string>(target)
                       : Commit({target_tree, {base}, "Target\n", platy, platy}));

  std::error_code error;
  const std::string scratch =
      std::filesystem::temp_directory_path(error) / ("platy-merge-" + RandomId());
  const std::string dir = scratch + "/files";
  RETURN_IF_ERROR(MakeDirs(dir));
  const absl::Cleanup remove = [&] { RemoveTree(scratch).IgnoreError(); };
  std::filesystem::permissions(scratch, std::filesystem::perms::owner_all, error);
  const Git git = Git(dir)
                      .With("GIT_DIR", common_dir())
                      .With("GIT_WORK_TREE", dir)
                      .With("GIT_INDEX_FILE", scratch + "/index")
                      .With("LC_ALL", "C")
                      .Within(kLongestMerge);
  ASSIGN_OR_RETURN(const std::vector<Change> by_target, Diff(base, target));
  ASSIGN_OR_RETURN(const std::vector<Change> by_work, Diff(base, work));
  RETURN_IF_ERROR(PrepareWorkTree(*this, git, dir, target, by_target, by_work));

  std::string output;
  const auto collect = [&](absl::string_view piece) {
    absl::StrAppend(&output, piece);
    return true;
  };
  const absl::Status status = git.Run({"-c", "core.fsync=loose-object", "merge-tree",
                                       "--write-tree", "-z", "--name-only", ours, theirs},
                                      {.on_output = collect})
                                  .status();
  std::vector<std::string> fields = absl::StrSplit(output, '\0');
  // What a merge driver prints comes before the tree.
  fields[0].erase(0, fields[0].size() - std::min<size_t>(fields[0].size(), 40));
  if (!IsObjectId(fields[0]))
    return status.ok() ? absl::InternalError("git merge-tree named no tree") : status;
  if (status.ok()) return Merged{fields[0]};
  Merged merged = ReadConflicts(fields, ours, theirs);
  if (merged.conflicts.empty()) return status;
  return merged;
}

}  // namespace platy::git
