#include "coordinator/backlog/project.h"

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/plan_file.h"

namespace platy {

ProjectView Project::View(const std::string& branch) {
  ProjectView view;
  view.config = LoadConfig(layout_.root);
  view.branch = !branch.empty() ? branch : view.config.run.branch();
  if (view.branch.empty()) {
    view.branch = WithRepository([](git::Repository& repository) -> absl::StatusOr<std::string> {
                    return CleanUtf8(repository.CurrentBranch().value_or(""));
                  }).value_or("");
  }
  absl::MutexLock lock(&mutex_);
  Refresh(items_, view.config.items_dir, FolderIndex::Kind::kItems);
  Refresh(epics_, view.config.epics_dir, FolderIndex::Kind::kEpics);
  Refresh(plans_, kPlansDir, FolderIndex::Kind::kPlans);
  for (const FolderIndex* index : {&*items_, &*epics_, &*plans_}) {
    if (!index->refusal().empty()) view.config.problems.Add(std::string(index->refusal()));
  }
  view.tip = Follow(view.branch);

  Branch& entry = BranchNamed(view.branch);
  const std::pair versions(files_version_, entry.closure.version());
  if (entry.backlog == nullptr || entry.versions != versions) {
    std::map<FolderIndex::Kind, FolderIndex::Files> merged = borrowed_;
    const auto files = [&](const FolderIndex& own, FolderIndex::Kind kind) -> const auto& {
      FolderIndex::Files& all = merged[kind];
      if (all.empty()) return own.files();
      for (const auto& [name, file] : own.files()) all[name] = file;
      return std::as_const(all);
    };
    entry.backlog = std::make_shared<Backlog>(
        files(*items_, FolderIndex::Kind::kItems), files(*epics_, FolderIndex::Kind::kEpics),
        files(*plans_, FolderIndex::Kind::kPlans), entry.closure, completions_);
    entry.versions = versions;
  }
  view.backlog = entry.backlog;
  view.files_version = files_version_;
  return view;
}

absl::StatusOr<bool> Project::HasLanded(const std::string& branch, const std::string& id) {
  absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(Follow(branch).status());
  const ClosureIndex& closure = BranchNamed(branch).closure;
  return closure.CommitOf(id) != nullptr || IsCompleted(id, completions_, closure);
}

void Project::NoteCompleted(const std::string& item_id, const std::string& commit) {
  absl::MutexLock lock(&mutex_);
  completions_[item_id] = commit;
  ++files_version_;
}

void Project::Borrow(const v1::FolderCache& files) {
  absl::MutexLock lock(&mutex_);
  for (const v1::CachedFile& file : files.files()) {
    const auto [kind, path] =
        file.has_item()   ? std::pair(FolderIndex::Kind::kItems, file.item().path())
        : file.has_epic() ? std::pair(FolderIndex::Kind::kEpics, file.epic().path())
                          : std::pair(FolderIndex::Kind::kPlans, file.plan().path());
    borrowed_[kind][BaseName(path)] = std::make_shared<v1::CachedFile>(file);
  }
  ++files_version_;
}

Project::Branch& Project::BranchNamed(const std::string& name) {
  const auto found = branches_.find(name);
  if (found != branches_.end()) return found->second;
  return branches_.emplace(name, Branch{ClosureIndex(layout_, name)}).first->second;
}

absl::StatusOr<std::string> Project::Follow(const std::string& branch) {
  ClosureIndex& closure = BranchNamed(branch).closure;
  return WithRepository([&](git::Repository& repository) -> absl::StatusOr<std::string> {
    absl::StatusOr<std::string> tip = repository.Tip(branch);
    if (absl::IsNotFound(tip.status())) {
      return absl::FailedPreconditionError(
          repository.CurrentBranch() == branch
              ? absl::StrCat("the branch ", branch,
                             " has no commit yet; make a first one: git add ",
                             "-A && git commit -m \"Start\"")
              : absl::StrCat("there is no branch ", branch, "; create it with `git branch ", branch,
                             "`, or correct run.branch in platy.yaml"));
    }
    if (tip.ok()) RETURN_IF_ERROR(closure.AdvanceTo(repository, *tip));
    return tip;
  });
}

void Project::Refresh(std::optional<FolderIndex>& index, const std::string& folder,
                      FolderIndex::Kind kind) {
  const bool moved = !index || index->folder() != folder;
  if (moved) index.emplace(layout_, folder, kind);
  if (index->Refresh() || moved) ++files_version_;
}

}  // namespace platy
