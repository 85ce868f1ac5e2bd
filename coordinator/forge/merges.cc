#include "coordinator/forge/merges.h"

#include <map>

#include "common/base/status.h"
#include "common/git/command.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/backlog/trailers.h"
#include "coordinator/forge/pull_text.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/rules/merge_queue/pull_stack.h"

namespace platy::forge {

std::string ItemClosedBy(const v1::TaskSpec& task) {
  if (task.commit_message().empty()) return IsItemId(task.item_id()) ? task.item_id() : "";
  const v1::MarkedCommit marks = ReadMarks(task.commit_message());
  return marks.closes().empty() ? "" : marks.closes(0);
}

absl::Status RememberMerge(Project& project, const std::string& branch, const v1::TaskSpec& task,
                           const std::string& commit) {
  if (!IsItemId(task.item_id())) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool is_closed, project.HasLanded(branch, task.item_id()));
  if (is_closed) return absl::OkStatus();
  v1::Landing landing;
  RETURN_IF_ERROR(project.WithRepository([&](git::Repository& repository) {
    git::NewCommit copy = {
        .message = absl::StrCat("The merge ", git::Abbreviate(commit), " with its trailers\n\n",
                                LandingTrailers(task, /*closes_item=*/true)),
        .author = git::PlatyIdentity(),
        .committer = git::PlatyIdentity()};
    ASSIGN_OR_RETURN(copy.tree, repository.TreeOf(commit));
    ASSIGN_OR_RETURN(copy.parents.emplace_back(), repository.FirstParent(commit));
    // Without a change there is nothing that the branch could be searched for.
    if (repository.TreeOf(copy.parents.front()).value_or("") == copy.tree) return absl::OkStatus();
    ASSIGN_OR_RETURN(*landing.mutable_candidate(), repository.Commit(copy));
    return absl::OkStatus();
  }));
  if (!landing.candidate().empty()) project.NoteLanded(landing, task);
  return absl::OkStatus();
}

absl::Status RememberRecentMerges(Project& project, Forge& forge, const v1::RunSettings& settings) {
  const ProjectView view = project.View(settings.branch());
  std::map<std::string, v1::TaskSpec> by_branch;
  for (const BacklogItem& item : view.backlog->items()) {
    // If history names the item and it is open all the same, its work was taken back.
    if (item.closed() || view.backlog->WasUsed(item.id())) continue;
    v1::TaskSpec task;
    task.set_id(item.id() + "-T001");
    task.set_item_id(item.id());
    task.set_item_uid(item.file->uid());
    task.set_item_digest(DigestOf(*item.file));
    by_branch[PullBranchOf(task)] = task;
  }
  if (by_branch.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Pull> pulls, forge.EndedPulls());
  for (const Pull& pull : pulls) {
    const auto task = by_branch.find(pull.branch);
    if (task == by_branch.end() || pull.state != Pull::kMerged || pull.base != settings.branch() ||
        MarkerIn(pull.body).value_or(Marker()).digest != task->second.item_digest()) {
      continue;
    }
    ASSIGN_OR_RETURN(
        const bool is_on_branch,
        project.WithRepository([&](const git::Repository& repository) -> absl::StatusOr<bool> {
          ASSIGN_OR_RETURN(const std::string tip,
                           LandingTip(repository, settings.remote(), settings.branch()));
          return repository.Contains(tip, pull.merge_commit);
        }));
    if (is_on_branch)
      RETURN_IF_ERROR(RememberMerge(project, settings.branch(), task->second, pull.merge_commit));
  }
  return absl::OkStatus();
}

}  // namespace platy::forge
