#include "coordinator/backlog/project.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/backlog/landing_memory.h"
#include "coordinator/backlog/plan_file.h"

namespace platy {

Project::Project(Layout layout, std::string home)
    : layout_(std::move(layout)),
      home_(std::move(home)),
      memory_(std::make_unique<LandingMemory>()) {}

Project::~Project() = default;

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
  RefreshFiles(view.config);
  for (const FolderIndex* index : {&*items_, &*epics_, &*plans_}) {
    if (!index->refusal().empty()) view.config.problems.Add(std::string(index->refusal()));
  }
  view.tip = Follow(view.branch);
  Branch& entry = BranchNamed(view.branch);
  Link(entry);
  view.backlog = entry.backlog;
  view.files_version = files_version_;
  return view;
}

absl::StatusOr<bool> Project::HasLanded(const std::string& branch, const std::string& id) {
  const Config config = LoadConfig(layout_.root);
  absl::MutexLock lock(&mutex_);
  RefreshFiles(config);
  RETURN_IF_ERROR(Follow(branch).status());
  Branch& entry = BranchNamed(branch);
  // Only the files are needed of it, so a landing does not have the whole backlog linked again.
  if (entry.backlog == nullptr || entry.versions.first != files_version_) Link(entry);
  const BacklogItem* item = entry.backlog->Find(id);
  if (item == nullptr && IsTaskId(id)) {
    item = entry.backlog->Find(ItemOfTask(id));
    return entry.closure.OfTask(id, item == nullptr ? nullptr : item->file).done();
  }
  if (entry.closure.OfItem(id, item == nullptr ? nullptr : item->file, completions_).done())
    return true;
  if (item == nullptr || entry.closure.UnderOtherId(*item->file).second.empty()) return false;
  Link(entry);
  return entry.backlog->Find(id)->closed();
}

void Project::NoteLanded(const v1::Landing& landing, const v1::TaskSpec&) {
  absl::MutexLock lock(&mutex_);
  Remember(landing.candidate());
}

absl::Status Project::RecallLandings(
    absl::FunctionRef<absl::StatusOr<std::vector<v1::Landing>>()> read) {
  {
    absl::MutexLock lock(&mutex_);
    if (!OpenHistory().ok() || memory_->store_was_read()) return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Landing> landings, read());
  // Those that are still on the branch are taken in at once.
  if (!landings.empty()) View(landings.back().branch());
  absl::MutexLock lock(&mutex_);
  for (const v1::Landing& landing : landings) {
    if (history_->HasCommit(landing.candidate())) {
      Remember(landing.candidate());
    } else if (IsTaskId(landing.task_id()) && git::IsObjectId(landing.candidate())) {
      RememberedLanding lost = {.commit = landing.candidate(),
                                .task_id = absl::AsciiStrToUpper(landing.task_id()),
                                .closes_item = true};
      lost.item.set_id(ItemOfTask(lost.task_id));
      memory_->Add({lost}, "").IgnoreError();
    }
  }
  memory_->NoteStoreWasRead().IgnoreError();
  return absl::OkStatus();
}

std::string Project::LastLandingOf(const std::string& task_id) {
  absl::MutexLock lock(&mutex_);
  std::string commit;
  if (!OpenHistory().ok()) return commit;
  for (const RememberedLanding& landing : memory_->LandingsOf(ItemOfTask(task_id))) {
    if (landing.task_id == task_id) commit = landing.commit;
  }
  return commit;
}

void Project::ForgetLanded(const std::string& item_id, const std::string& branch) {
  const ProjectView view = View(branch);
  absl::MutexLock lock(&mutex_);
  Branch& entry = BranchNamed(view.branch);
  const BacklogItem* item = entry.backlog->Find(item_id);
  if (item == nullptr || item->doubt.empty()) return;
  std::vector<Closure> closures = {entry.closure.OfItem(item_id, item->file, completions_)};
  for (int i = 0; item->plan != nullptr && i < item->plan->tasks_size(); ++i)
    closures.push_back(entry.closure.OfTask(item->plan->tasks(i).id(), item->file));
  for (const Closure& closure : closures) {
    for (const std::string& commit : closure.doubted_commits)
      memory_->Dismiss(absl::AsciiStrToUpper(item_id), commit).IgnoreError();
  }
  // A run that holds the item plans it again.
  ++files_version_;
}

void Project::NoteCompleted(const std::string& item_id, const std::string& commit,
                            const v1::Item* item) {
  absl::MutexLock lock(&mutex_);
  completions_[item_id] = commit;
  ++files_version_;
  if (!commit.empty()) {
    Remember(commit);
  } else if (item != nullptr && OpenHistory().ok()) {
    if (const absl::StatusOr<std::string> head = history_->LocalTip(""); head.ok())
      memory_->Add(RememberedCompletion{*head, IdentityOf(*item)}).IgnoreError();
  }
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

absl::Status Project::OpenHistory() {
  if (history_ != nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(history_, git::Repository::Open(layout_.root));
  memory_->Load(*history_);
  return absl::OkStatus();
}

void Project::Remember(const std::string& commit) {
  if (!git::IsObjectId(commit) || !OpenHistory().ok() || memory_->Knows(commit)) return;
  v1::MarkedCommit marks = ReadMarks(history_->MessageOf(commit).value_or(""));
  marks.set_commit(commit);
  if (const std::optional<RememberedLanding> landing = LandingOf(marks))
    memory_->Add({*landing}, commit).IgnoreError();
}

void Project::RefreshFiles(const Config& config) {
  Refresh(items_, config.items_dir, FolderIndex::Kind::kItems);
  Refresh(epics_, config.epics_dir, FolderIndex::Kind::kEpics);
  Refresh(plans_, kPlansDir, FolderIndex::Kind::kPlans);
}

void Project::Link(Branch& branch) {
  const std::pair versions(files_version_, branch.closure.version());
  if (branch.backlog != nullptr && branch.versions == versions) return;
  std::map<FolderIndex::Kind, FolderIndex::Files> merged = borrowed_;
  const auto files = [&](const FolderIndex& own, FolderIndex::Kind kind) -> const auto& {
    FolderIndex::Files& all = merged[kind];
    if (all.empty()) return own.files();
    for (const auto& [name, file] : own.files()) all[name] = file;
    return std::as_const(all);
  };
  // The last backlog keeps its files where they are until the new one is made.
  branch.closure.StartRound();
  branch.backlog = std::make_shared<Backlog>(
      files(*items_, FolderIndex::Kind::kItems), files(*epics_, FolderIndex::Kind::kEpics),
      files(*plans_, FolderIndex::Kind::kPlans), branch.closure, completions_);
  branch.closure.EndRound();
  branch.versions = versions;
}

Project::Branch& Project::BranchNamed(const std::string& name) {
  return branches_.try_emplace(name, layout_, name, *memory_).first->second;
}

absl::StatusOr<std::string> Project::Follow(const std::string& branch) {
  RETURN_IF_ERROR(OpenHistory());
  absl::StatusOr<std::string> tip = history_->Tip(branch);
  if (absl::IsNotFound(tip.status())) {
    return absl::FailedPreconditionError(
        history_->CurrentBranch() == branch
            ? absl::StrCat("the branch ", branch, " has no commit yet; make a first one: git add ",
                           "-A && git commit -m \"Start\"")
            : absl::StrCat("there is no branch ", branch, "; create it with `git branch ", branch,
                           "`, or correct run.branch in platy.yaml"));
  }
  if (tip.ok())
    RETURN_IF_ERROR(BranchNamed(branch).closure.AdvanceTo(*history_, *tip, items_->folder()));
  return tip;
}

void Project::Refresh(std::optional<FolderIndex>& index, const std::string& folder,
                      FolderIndex::Kind kind) {
  const bool moved = !index || index->folder() != folder;
  if (moved) index.emplace(layout_, folder, kind);
  if (index->Refresh() || moved) ++files_version_;
}

}  // namespace platy
