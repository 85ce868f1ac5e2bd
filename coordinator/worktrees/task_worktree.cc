#include "coordinator/worktrees/task_worktree.h"

#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/submodules.h"
#include "coordinator/landing/work_archive.h"

namespace platy {
namespace {

constexpr int kMostFilesShown = 500;

bool IsPlainRef(const std::string& ref) {
  return ref[0] != '-' && !absl::StrContains(ref, "..") &&
         std::all_of(ref.begin(), ref.end(),
                     [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("/._-", c); });
}

}  // namespace

TaskWorktree::TaskWorktree(ToolCall& call, const v1::HandoffTask& task)
    : call_(call),
      task_(task),
      path_(absl::StrCat(call.services().project.layout().handoffs_dir(), "/", task.id())),
      branch_("platy/task/" + task.id()),
      git_(call.Git(path_).With("GIT_CEILING_DIRECTORIES", DirName(path_))) {}

bool TaskWorktree::exists() const { return Exists(path_ + "/.git"); }

absl::Status TaskWorktree::Require() const {
  if (exists()) return absl::OkStatus();
  if (task_.workspace_path().empty())
    return Skipped(NotNow(task_.id(), " has no worktree."), "Call prepare_worker_handoff.");
  return absl::NotFoundError(absl::StrCat("the worktree ", CleanUtf8(path_),
                                          " is gone; worktree_create makes it again from ",
                                          branch_));
}

absl::StatusOr<std::string> TaskWorktree::Create(const std::string& base_ref) const {
  ASSIGN_OR_RETURN(std::string base, call_.view().tip);
  const git::Git project = call_.Git(call_.root());
  if (!base_ref.empty()) {
    if (!IsPlainRef(base_ref))
      return Invalid(
          "base_ref may hold letters, digits and /._- only, with no leading - and no ..");
    base = project.Run({"rev-parse", "--verify", "--quiet", base_ref + "^{commit}"}).value_or("");
    if (base.empty()) return absl::NotFoundError("base_ref names no commit: " + OneLine(base_ref));
  }
  if (exists()) return base;
  // With --force, git overlooks its record of a worktree whose folder was removed by hand.
  const bool has_branch =
      project.Do({"show-ref", "--verify", "--quiet", "refs/heads/" + branch_}).ok();
  RETURN_IF_ERROR(has_branch ? project.Do({"worktree", "add", "-q", "--force", path_, branch_})
                             : project.Do({"worktree", "add", "-q", "--force", "--no-track", "-b",
                                           branch_, path_, base}));
  return base;
}

absl::StatusOr<std::string> TaskWorktree::Tree() const {
  RETURN_IF_ERROR(Require());
  ASSIGN_OR_RETURN(const std::string git_dir, git_.Run({"rev-parse", "--absolute-git-dir"}));
  // A second name for the index: git replaces the file that it writes, and keeps the first's times.
  const std::string index = git_dir + "/platy-index-" + RandomId();
  std::error_code missing;
  std::filesystem::create_hard_link(git_dir + "/index", index, missing);
  const absl::Cleanup remove = [&] { RemoveTree(index).IgnoreError(); };
  const git::Git scratch = git_.With("GIT_INDEX_FILE", index);
  if (missing) RETURN_IF_ERROR(scratch.Do({"read-tree", "HEAD"}));
  RETURN_IF_ERROR(scratch.Do({"-c", "core.fsync=objects", "add", "--all"}));
  return scratch.Run({"-c", "core.fsync=objects", "write-tree"});
}

absl::StatusOr<TaskWorktree::Survey> TaskWorktree::Examine() const {
  Survey survey;
  ASSIGN_OR_RETURN(survey.tree, Tree());
  // A merge that is resolved but not committed has brought the branch's changes in too.
  const std::string tip = call_.view().tip.value_or("HEAD");
  absl::StatusOr<std::string> base = git_.Run({"merge-base", tip, "HEAD", "MERGE_HEAD"});
  if (!base.ok()) base = git_.Run({"merge-base", tip, "HEAD"});
  survey.base = base.value_or(task_.workspace_base_ref());
  ASSIGN_OR_RETURN(const std::vector<std::string> changes,
                   git_.List({"diff-tree", "-r", "-z", "--name-status", survey.base, survey.tree}));
  for (size_t i = 0; i + 1 < changes.size(); i += 2) survey.files[changes[i + 1]] = changes[i];
  ASSIGN_OR_RETURN(
      const std::vector<std::string> status,
      git_.List({"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"}));
  survey.dirty = !status.empty();
  for (const std::string& entry : status) {
    const std::string code = entry.substr(0, 2);
    survey.has_conflicts |= absl::StrContains(code, 'U') || code == "AA" || code == "DD";
    if (const auto file = survey.files.find(entry.substr(3));
        code == "??" && file != survey.files.end())
      file->second = code;
  }
  return survey;
}

absl::StatusOr<v1::WorktreeChanges> TaskWorktree::Describe(const Survey& survey,
                                                           size_t max_diff_bytes) const {
  v1::WorktreeChanges changes;
  changes.set_root(CleanUtf8(call_.root()));
  changes.set_task_id(task_.id());
  changes.set_path(CleanUtf8(path_));
  changes.set_dirty(survey.dirty);
  changes.set_meaningful_changes(!survey.files.empty());
  changes.set_file_count(static_cast<int>(survey.files.size()));
  changes.set_state_reason(absl::StrCat(Count(changes.file_count(), "file"), " changed since ",
                                        git::Abbreviate(survey.base),
                                        survey.dirty ? "; not all is committed" : ""));
  for (const auto& [path, status] : survey.files) {
    if (changes.files_size() == kMostFilesShown) break;
    v1::WorktreeChanges::File& file = *changes.add_files();
    file.set_status(status);
    file.set_path(CleanUtf8(path));
  }
  std::string diff;
  const auto keep = [&](absl::string_view piece) {
    absl::StrAppend(&diff, piece);
    return diff.size() <= max_diff_bytes;
  };
  const absl::Status status =
      git_.Run({"diff-tree", "-p", "--no-color", "--no-ext-diff", survey.base, survey.tree},
               {.on_output = keep})
          .status();
  if (diff.size() <= max_diff_bytes) RETURN_IF_ERROR(status);
  changes.set_diff(Head(diff, max_diff_bytes));
  changes.set_truncated(diff.size() > max_diff_bytes ||
                        changes.files_size() < changes.file_count());
  return changes;
}

absl::StatusOr<v1::Work> TaskWorktree::Save(const Survey& survey) const {
  ASSIGN_OR_RETURN(const std::string head, git_.Run({"rev-parse", "HEAD"}));
  const v1::Identity platy = git::PlatyIdentity();
  v1::Work work;
  work.set_base(survey.base);
  work.set_commit(head);
  Project& project = call_.services().project;
  if (survey.dirty) {
    const auto commit = [&](git::Repository& repository) {
      return repository.Commit({survey.tree, {head}, "Saved work\n", platy, platy});
    };
    ASSIGN_OR_RETURN(*work.mutable_commit(), project.WithRepository(commit));
  }
  RETURN_IF_ERROR(SetWorkRef(project, task_.id(), work.commit()));
  return work;
}

absl::StatusOr<v1::Work> TaskWorktree::CommitAndSave(const std::string& message) const {
  ASSIGN_OR_RETURN(Survey survey, Examine());
  if (!survey.dirty) return Save(survey);
  RETURN_IF_ERROR(git_.Do({"-c", "core.fsync=objects", "add", "--all"}));
  RETURN_IF_ERROR(git_.Do(
      {"-c", "core.fsync=objects", "commit", "-q", "--allow-empty", "--no-gpg-sign", "--file", "-"},
      message));
  survey.dirty = false;
  return Save(survey);
}

absl::Status TaskWorktree::RefuseInnerWork(const Survey& survey) const {
  RETURN_IF_ERROR(git::RefuseWorkInSubmodules(git_, path_));
  ASSIGN_OR_RETURN(const std::vector<std::string> entries,
                   git_.List({"ls-tree", "-r", "-d", "-z", survey.tree}));
  const std::vector<std::string> submodules = git::CheckedOutSubmodules(git_, path_);
  for (const std::string& entry : entries) {
    const std::string path = entry.substr(entry.find('\t') + 1);
    if (absl::StartsWith(entry, "160000") && !ListDir(path_ + "/" + path).empty() &&
        std::count(submodules.begin(), submodules.end(), path) == 0) {
      return absl::FailedPreconditionError(OneLine(path) + " is a repository of its own");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> TaskWorktree::SetAside() const {
  RETURN_IF_ERROR(git::DetachSubmodules(git_, path_));
  return MoveAside(path_, call_.services().project.layout().kept_dir(), task_.id());
}

absl::Status TaskWorktree::Remove(bool with_branch) const {
  const git::Git project = call_.Git(call_.root());
  RETURN_IF_ERROR(project.Do({"worktree", "remove", "--force", path_}));
  return with_branch ? project.Do({"update-ref", "-d", "refs/heads/" + branch_}) : absl::OkStatus();
}

}  // namespace platy
