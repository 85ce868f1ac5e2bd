#include "worker-agent/snapshotter.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <future>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/submodules.h"
#include "worker-agent/folder_walk.h"
#include "worker-agent/ignored_files.h"

namespace platy {
namespace {

constexpr size_t kMostAgentTips = 64;
constexpr size_t kMostCorrectionsTold = 50;

std::vector<std::string> Lines(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

absl::StatusOr<std::vector<git::Change>> Diff(const git::Git& git, const std::string& from,
                                              const std::string& to) {
  ASSIGN_OR_RETURN(const auto parts,
                   git.List({"diff-tree", "-r", "-z", "--ignore-submodules=none", from, to}));
  const auto mode = [](const std::string& octal) {
    return static_cast<uint32_t>(std::stoul(octal, nullptr, 8));
  };
  std::vector<git::Change> changes;
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    // ":<old mode> <new mode> <old id> <new id> <letter>", then the path.
    const std::vector<std::string> fields = absl::StrSplit(parts[i].substr(1), ' ');
    changes.push_back(
        {parts[i + 1], {mode(fields.at(0)), fields.at(2)}, {mode(fields.at(1)), fields.at(3)}});
  }
  return changes;
}

// In the index.
absl::Status Undo(const git::Git& git, const std::vector<git::Change>& changes) {
  std::string entries;
  for (const git::Change& change : changes) {
    absl::StrAppendFormat(&entries, "%o %s\t%s%c", change.before.mode, change.before.id,
                          change.path, '\0');
  }
  return git.Do({"update-index", "-z", "--index-info"}, entries);
}

v1::Failure RefusalOf(const std::vector<Correction>& corrections) {
  v1::Failure failure;
  failure.set_kind(v1::FAILURE_KIND_SECRET);
  failure.set_summary(corrections[0].cause);
  if (corrections.size() > 1) {
    absl::StrAppend(failure.mutable_summary(), " (and ",
                    Count(std::ssize(corrections) - 1, "more file"), ")");
  }
  std::string detail = "The work was saved without what must not be committed:\n";
  for (size_t i = 0; i < std::min(corrections.size(), kMostCorrectionsTold); ++i)
    absl::StrAppend(&detail, "- ", corrections[i].cause, ". ", corrections[i].remedy, "\n");
  failure.set_detail(detail);
  return failure;
}

}  // namespace

absl::StatusOr<std::string> Snapshotter::WriteTree() {
  const std::string& dir = worktree_.dir();
  if (journal_.start() != journal_.base()) {
    // Git would not look into the folder that an earlier attempt's repository has left.
    ASSIGN_OR_RETURN(const auto saved, Diff(mirror_git(), journal_.base(), journal_.start()));
    std::vector<std::string> emptied = git::EmbeddedRepositories(saved);
    std::erase_if(emptied,
                  [&](const std::string& path) { return Exists(dir + "/" + path + "/.git"); });
    RETURN_IF_ERROR(Untrack(emptied));
  }
  // It began as a second name for ours, and git replaces an index rather than writing into it.
  std::error_code missing;
  const bool agent_has_staged = std::filesystem::hard_link_count(dir + "/.git/index", missing) == 1;
  RETURN_IF_ERROR(AddFiles());
  if (agent_has_staged) RETURN_IF_ERROR(FollowAgentsIndex());
  RETURN_IF_ERROR(Untrack({journal_.copied().begin(), journal_.copied().end()}));
  if (!journal_.setup_tree().empty()) RETURN_IF_ERROR(UndoSetup());
  return IndexGit().Run({"write-tree"});
}

absl::Status Snapshotter::AddFiles() {
  const Filters before = worktree_.filters();
  // Git then runs nothing of the job's, so it needs no sandbox, which costs more than the command.
  if (before.empty() && index_ == worktree_.index() && IndexGit().Alone().Do({"add", "--all"}).ok())
    return absl::OkStatus();
  absl::Status added = FilesGit().Do({"add", "--all"});
  if (added.ok() || before.empty() || index_ != worktree_.index()) return added;
  // A filter may be the cause. Without it the index gets plain text, so the rules have to say so
  // first. Those that worked at the checkout are the last to be doubted.
  for (const bool doubts_all : {false, true}) {
    for (Filter& filter : worktree_.filters()) {
      if (filter.failure().empty() && (doubts_all || filter.paths().empty()))
        filter.set_failure(OneLine(added.message()));
    }
    RETURN_IF_ERROR(worktree_.StoreRules());
    if (FilesGit().Do({"add", "--all"}).ok()) return absl::OkStatus();
  }
  worktree_.filters() = before;
  RETURN_IF_ERROR(worktree_.StoreRules());
  return added;
}

absl::Status Snapshotter::Untrack(const std::vector<std::string>& paths) {
  if (paths.empty()) return absl::OkStatus();
  return IndexGit().Do({"update-index", "--force-remove", "-z", "--stdin"},
                       git::NulSeparated(paths));
}

// Of ignored files, those belong in the commit that the agent has added by force or left tracked.
absl::Status Snapshotter::FollowAgentsIndex() {
  const std::vector<std::string> list = {"ls-files", "-z", "--cached", "--ignored",
                                         "--exclude-standard"};
  const absl::StatusOr<std::vector<std::string>> wanted = worktree_.JobGit().List(list);
  if (!wanted.ok()) return absl::OkStatus();
  if (!wanted->empty()) {
    RETURN_IF_ERROR(FilesGit().Do({"update-index", "--add", "--remove", "-z", "--stdin"},
                                  git::NulSeparated(*wanted)));
  }
  // A repository that it has made anew never knew them.
  if (!Exists(worktree_.dir() + "/.git/objects/info/alternates")) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::vector<std::string> dropped, IndexGit().List(list));
  const std::set<std::string> kept(wanted->begin(), wanted->end());
  std::erase_if(dropped, [&](const std::string& path) { return kept.count(path) != 0; });
  return Untrack(dropped);
}

absl::Status Snapshotter::UndoSetup() {
  ASSIGN_OR_RETURN(std::vector<git::Change> by_setup,
                   Diff(mirror_git(), journal_.start(), journal_.setup_tree()));
  if (by_setup.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto edited, IndexGit().List({"diff-index", "--cached", "-z",
                                                       "--name-only", journal_.setup_tree()}));
  const std::set<std::string> by_agent(edited.begin(), edited.end());
  std::erase_if(by_setup,
                [&](const git::Change& change) { return by_agent.count(change.path) != 0; });
  return Undo(IndexGit(), by_setup);
}

absl::StatusOr<WorkSnapshot> Snapshotter::Take(absl::Time since) {
  const std::string& dir = worktree_.dir();
  const auto write_tree = [&]() -> absl::StatusOr<std::string> {
    RETURN_IF_ERROR(git::RefuseWorkInSubmodules(worktree_.JobGit(), dir));
    return WriteTree();
  };
  // Both look at every file, and only rarely does the survey change anything. With filters it goes
  // first, since they would get the blame for a file that cannot be read.
  auto surveying = std::async(std::launch::async, SurveyChanges, dir, since);
  if (!worktree_.filters().empty()) surveying.wait();
  absl::StatusOr<std::string> tree = write_tree();
  ASSIGN_OR_RETURN(Survey survey, surveying.get());
  if (survey.opened_up) tree = write_tree();
  RETURN_IF_ERROR(tree.status());

  ASSIGN_OR_RETURN(std::vector<git::Change> changes, Diff(mirror_git(), journal_.base(), *tree));
  for (const std::string& path : git::EmbeddedRepositories(changes)) {
    RETURN_IF_ERROR(
        MoveAside(dir + "/" + path, worktree_.kept_dir(), journal_.result().task_id()).status());
    RETURN_IF_ERROR(MakeDirs(dir + "/" + path));
  }
  std::set<std::string> accounted(journal_.copied().begin(), journal_.copied().end());
  for (const git::Change& change : changes) accounted.insert(change.path);
  std::erase_if(survey.changed,
                [&](const std::string& path) { return accounted.count(path) != 0; });
  const std::vector<std::string> ignored = IgnoredAmong(IndexGit(), dir, survey.changed);

  ChangeScreen screen(worktree_.mirror(), IndexGit(), worktree_.rules(), journal_.base());
  ASSIGN_OR_RETURN(WorkSnapshot snapshot, Commit(screen, *tree, std::move(changes)));
  for (const std::string& path : ignored)
    snapshot.ignored_files.push_back(OneLine(screen.Mask(path)));
  return snapshot;
}

absl::StatusOr<std::optional<v1::Work>> Snapshotter::TakeMeanwhile(std::string& tree) {
  // With the real index, a file that the agent has yet to ignore would stay in the work.
  index_ += ".meanwhile";
  for (const std::string& stale : {index_, index_ + ".lock"}) unlink(stale.c_str());
  if (link(worktree_.index().c_str(), index_.c_str()) != 0) return FileError("create", index_);
  RETURN_IF_ERROR(git::RefuseWorkInSubmodules(worktree_.JobGit(), worktree_.dir()));
  ASSIGN_OR_RETURN(const std::string now, WriteTree());
  if (std::exchange(tree, now) == now) return std::nullopt;
  ASSIGN_OR_RETURN(std::vector<git::Change> changes, Diff(mirror_git(), journal_.base(), now));
  ChangeScreen screen(worktree_.mirror(), IndexGit(), worktree_.rules(), journal_.base());
  ASSIGN_OR_RETURN(const WorkSnapshot snapshot, Commit(screen, now, std::move(changes)));
  return snapshot.work;
}

absl::StatusOr<std::vector<git::Change>> Snapshotter::CopiesAmong(
    std::vector<git::Change> changes) const {
  const std::set<std::string> blobs(journal_.copied_blobs().begin(), journal_.copied_blobs().end());
  std::erase_if(changes,
                [&](const git::Change& change) { return blobs.count(change.after.id) == 0; });
  if (changes.empty()) return changes;
  // What the branch has already, as in an .env.example, is no secret.
  ASSIGN_OR_RETURN(const std::string known, mirror_git().Run({"ls-tree", "-r", journal_.base()}));
  std::erase_if(changes, [&](const git::Change& change) {
    return absl::StrContains(known, change.after.id);
  });
  return changes;
}

absl::StatusOr<WorkSnapshot> Snapshotter::Commit(ChangeScreen& screen, std::string tree,
                                                 std::vector<git::Change> changes) {
  WorkSnapshot snapshot;
  bool has_changes = !changes.empty();
  ASSIGN_OR_RETURN(const std::vector<git::Change> copied, CopiesAmong(changes));
  std::set<std::string> copies;
  for (const git::Change& copy : copied) copies.insert(copy.path);
  std::erase_if(changes, [&](const git::Change& change) { return copies.count(change.path) != 0; });
  ASSIGN_OR_RETURN(std::vector<Correction> corrections, screen.Check(changes));
  std::vector<git::Change> undone;
  for (const git::Change& copy : copied) {
    // One that went along with its folder is no part of the work.
    const auto was_moved = [&](const std::string& path) {
      return BaseName(path) == BaseName(copy.path) && !Exists(worktree_.dir() + "/" + path);
    };
    if (std::any_of(journal_.copied().begin(), journal_.copied().end(), was_moved)) {
      undone.push_back(copy);
      continue;
    }
    corrections.push_back(
        {copy.path, copy.before,
         OneLine(screen.Mask(copy.path)) + " is a copy of a private file of run.copy",
         "It was left out. If the work needs such a file, write it without the private values."});
  }
  for (const Correction& correction : corrections)
    undone.push_back({.path = correction.path, .before = correction.entry});
  if (!corrections.empty()) snapshot.refusal = RefusalOf(corrections);
  if (!undone.empty()) {
    RETURN_IF_ERROR(Undo(IndexGit(), undone));
    ASSIGN_OR_RETURN(tree, IndexGit().Run({"write-tree"}));
    ASSIGN_OR_RETURN(const std::string base_tree,
                     mirror_git().Run({"rev-parse", journal_.base() + "^{tree}"}));
    has_changes = tree != base_tree;
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> tips, KeepAgentCommits(screen));
  // With a refusal there is always work, or the next attempt would start from the work before it.
  if (!has_changes && tips.empty() && !snapshot.refusal) return snapshot;

  std::vector<std::string> arguments = {"commit-tree", "--no-gpg-sign", tree};
  arguments.insert(arguments.end(), {"-m", "Snapshot of " + journal_.result().task_id()});
  arguments.insert(arguments.end(), {"-p", journal_.base()});
  for (const std::string& tip : tips) arguments.insert(arguments.end(), {"-p", tip});
  const v1::Identity platy = git::PlatyIdentity();
  snapshot.work.emplace().set_base(journal_.base());
  ASSIGN_OR_RETURN(*snapshot.work->mutable_commit(), mirror_git().As(platy, platy).Run(arguments));
  return snapshot;
}

bool Snapshotter::Leaks(ChangeScreen& screen, const std::string& commit,
                        const std::string& known) const {
  const git::Git git = worktree_.JobGit();
  if (!journal_.copied().empty()) {
    std::string by_name = known + "--\n";
    for (const std::string& path : journal_.copied()) absl::StrAppend(&by_name, path, "\n");
    const auto found =
        git.Run({"rev-list", "-1", "--full-history", commit, "--stdin"}, {.input = by_name});
    if (!found.value_or("?").empty()) return true;
  }
  const auto objects = git.Run({"rev-list", "--objects", commit, "--stdin"}, {.input = known});
  return !objects.ok() ||
         std::any_of(journal_.copied_blobs().begin(), journal_.copied_blobs().end(),
                     [&](const std::string& blob) { return absl::StrContains(*objects, blob); }) ||
         !screen.Passes(git, Lines(*objects)).value_or(false);
}

absl::StatusOr<std::vector<std::string>> Snapshotter::KeepAgentCommits(ChangeScreen& screen) const {
  const std::string objects = worktree_.dir() + "/.git/objects/";
  std::vector<std::string> tips;
  if (ListDir(objects).size() <= 1) return tips;
  std::string known = absl::StrCat("^", journal_.base(), "\n");
  for (const std::string& id : worktree_.mirror().TaggedObjects())
    absl::StrAppend(&known, "^", id, "\n");
  // If the agent has broken its repository, its files are still worth keeping.
  const auto listed = worktree_.JobGit().Run(
      {"rev-list", "--topo-order", "--parents", "--all", "--reflog", "--stdin"}, {.input = known});
  std::set<std::string> parents;
  for (const std::string& line : Lines(listed.value_or(""))) {
    const std::vector<std::string> ids = absl::StrSplit(line, ' ');
    parents.insert(ids.begin() + 1, ids.end());
    if (parents.count(ids[0]) != 0 || tips.size() == kMostAgentTips) continue;
    if (!Leaks(screen, ids[0], known)) tips.push_back(ids[0]);
  }
  for (const std::string& name : ListDir(objects)) {
    if (tips.empty() || name == "info") continue;
    const std::string to = worktree_.mirror().dir() + "/objects/" + name + "/";
    const std::string from = objects + name + "/";
    RETURN_IF_ERROR(MakeDirs(to));
    for (const std::string& file : ListDir(from)) {
      if (link((from + file).c_str(), (to + file).c_str()) != 0 && errno != EEXIST) {
        return FileError("keep", from + file);
      }
    }
  }
  return tips;
}

}  // namespace platy
