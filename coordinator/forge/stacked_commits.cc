#include "coordinator/forge/stacked_commits.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/git/command.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/landing/gates/gate.h"
#include "coordinator/landing/remote.h"
#include "coordinator/rules/merge_queue/pull_stack.h"
#include "coordinator/rules/origins/origin.h"

namespace platy::forge {
namespace {

using Repository = std::unique_ptr<git::Repository>;

// The commits with which the task's dependencies, and its item's other tasks, have landed.
std::vector<std::string> LandedUnder(Project& project, const v1::TaskSpec& task,
                                     const std::string& branch) {
  const ProjectView view = project.View(branch);
  const BacklogItem* item = view.backlog->Find(task.item_id());
  std::vector<std::string> commits;
  if (item == nullptr) return commits;
  for (const auto& [id, commit] : item->landed_tasks) commits.push_back(commit);
  for (const std::string& id : item->file->depends_on()) {
    const BacklogItem* dependency = view.backlog->Find(id);
    if (dependency == nullptr || dependency->closed())
      commits.push_back(dependency == nullptr ? "" : dependency->closed_by);
  }
  return commits;
}

// The candidate's files and message, in a commit that only adds to the pull request's history.
absl::StatusOr<std::string> AddOnto(git::Repository& repository, const BuildCandidate& order,
                                    const BuildResult& built) {
  const v1::Proposal& proposal = order.landing.proposal();
  git::NewCommit commit = {
      .parents = {proposal.onto()}, .author = order.author, .committer = order.committer};
  ASSIGN_OR_RETURN(commit.tree, repository.TreeOf(built.candidate));
  ASSIGN_OR_RETURN(commit.message, repository.MessageOf(built.candidate));
  if (!repository.Contains(proposal.onto(), built.parent)) commit.parents.push_back(built.parent);
  // After a failure it takes a new commit to have the checks run again.
  const bool is_the_same = commit.parents.size() == 1 && proposal.check_failures() == 0 &&
                           repository.TreeOf(proposal.onto()).value_or("") == commit.tree;
  if (is_the_same) return proposal.onto();
  return CommitAsConfigured(repository, commit);
}

absl::StatusOr<BuildResult> TryBuild(Project& project, Lander& lander, BuildCandidate& order) {
  v1::Landing& landing = order.landing;
  v1::Proposal& proposal = *landing.mutable_proposal();
  ASSIGN_OR_RETURN(const Repository repository, git::Repository::Open(project.layout().root));
  absl::Status fetched = RemoteBranch(project, landing.remote(), landing.branch()).Fetch().status();
  if (fetched.ok() && !proposal.onto().empty() && !repository->HasCommit(proposal.onto())) {
    fetched = RemoteBranch(project, landing.remote(), PullBranchOf(order.task)).Fetch().status();
    if (!repository->HasCommit(proposal.onto())) proposal.clear_onto();
  }
  if (!fetched.ok()) {
    return BuildResult{
        .kind = BuildResult::kBlocked, .note = MessageOf(fetched), .obstacle = v1::OBSTACLE_REMOTE};
  }
  ASSIGN_OR_RETURN(const std::string tip,
                   LandingTip(*repository, landing.remote(), landing.branch()));
  ASSIGN_OR_RETURN(const std::optional<std::string> foundation,
                   FoundationOf(project, order.task, order.settings,
                                {proposal.under().begin(), proposal.under().end()}, order.author,
                                order.committer));
  if (!foundation) {
    return BuildResult{
        .kind = BuildResult::kBlocked,
        .note = "the pull requests that it builds on conflict; it goes on when one is merged",
        .obstacle = v1::OBSTACLE_STACK};
  }
  landing.set_parent(proposal.under().empty() ? tip : *foundation);
  // How it is merged is for the forge to say.
  order.settings.set_merge_style(v1::MERGE_STYLE_SQUASH);
  BuildResult result = lander.Build(order);
  result.tip = tip;
  if (result.kind == BuildResult::kBuilt && !proposal.onto().empty()) {
    ASSIGN_OR_RETURN(result.candidate, AddOnto(*repository, order, result));
  }
  return result;
}

}  // namespace

std::string MergeBase(const Project& project, const std::string& one, const std::string& other) {
  return git::Git(project.layout().root).Run({"merge-base", one, other}).value_or("");
}

absl::StatusOr<std::optional<std::string>> FoundationOf(Project& project, const v1::TaskSpec& task,
                                                        const v1::RunSettings& settings,
                                                        const std::vector<std::string>& under,
                                                        const v1::Identity& author,
                                                        const v1::Identity& committer) {
  ASSIGN_OR_RETURN(const Repository repository, git::Repository::Open(project.layout().root));
  ASSIGN_OR_RETURN(const std::string tip,
                   LandingTip(*repository, settings.remote(), settings.branch()));
  if (under.empty()) return tip;
  std::vector<std::string> heads = under;
  for (const std::string& landed : LandedUnder(project, task, settings.branch())) {
    const auto has_it = [&](const std::string& head) { return repository->Contains(head, landed); };
    if (landed.empty() || std::none_of(heads.begin(), heads.end(), has_it)) heads.push_back(tip);
  }
  std::string foundation = heads.front();
  for (const std::string& head : heads) {
    if (repository->Contains(foundation, head)) continue;
    if (repository->Contains(head, foundation)) {
      foundation = head;
      continue;
    }
    ASSIGN_OR_RETURN(const git::Merged merged,
                     repository->Merge(MergeBase(project, foundation, head), foundation, head));
    if (!merged.conflicts.empty()) return std::nullopt;
    const std::string message = absl::StrCat("Merge branch work that ", task.item_id(), " needs\n");
    ASSIGN_OR_RETURN(
        foundation,
        CommitAsConfigured(*repository,
                           {merged.tree, {foundation, head}, message, author, committer}));
  }
  return foundation;
}

BuildResult BuildForPullRequest(Project& project, Lander& lander, BuildCandidate order) {
  absl::StatusOr<BuildResult> result = TryBuild(project, lander, order);
  if (result.ok()) return *std::move(result);
  return {
      .kind = BuildResult::kBlocked,
      .note = absl::StrCat("its commit could not be made: ", result.status().message(),
                           "; once that is repaired, ", CommandThatRuns(order.task), " goes on")};
}

absl::StatusOr<PullNews> TakeInPush(Project& project, const PullOrder& order,
                                    const std::string& theirs, const std::string& tip) {
  ASSIGN_OR_RETURN(const Repository repository, git::Repository::Open(project.layout().root));
  const auto commit_of = [&](const std::string& tree, const std::string& parent) {
    return repository->Commit(
        {tree, {parent}, "Saved work\n", git::PlatyIdentity(), git::PlatyIdentity()});
  };
  const std::string fork = MergeBase(project, theirs, tip);
  if (fork.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the branch ", order.task.pull_request().branch(),
                     " on the remote has no history in common with this one; delete it"));
  }
  // What Platy had pushed, which they began from. A push whose answer was lost counts too.
  std::string head = order.task.pull_request().head();
  std::string parent = order.task.pull_request().parent();
  const v1::Landing& landing = order.landing;
  if (landing.state() == v1::LANDING_STATE_PUBLISHING &&
      repository->Contains(theirs, landing.candidate())) {
    head = landing.candidate();
    parent = landing.parent();
  } else if (!repository->HasCommit(head)) {
    // Nothing tells which part is not theirs.
    head = parent = fork;
  }
  PullNews news = {.kind = PullNews::kPushedTo, .commit = theirs};
  // They may have merged the target branch in, or rebased onto it.
  news.parent = repository->Contains(fork, parent) ? fork : parent;
  git::Merged files;
  if (landing.state() != v1::LANDING_STATE_PUBLISHING || landing.candidate() == head) {
    news.work.set_base(news.parent);
    ASSIGN_OR_RETURN(files.tree, repository->TreeOf(theirs));
  } else {
    // There is newer work, which gets only what they changed themselves.
    news.work.set_base(landing.parent());
    ASSIGN_OR_RETURN(const git::Merged moved, repository->Merge(parent, news.parent, head));
    ASSIGN_OR_RETURN(const std::string before, commit_of(moved.tree, news.parent));
    ASSIGN_OR_RETURN(files, repository->Merge(before, landing.candidate(), theirs));
  }
  ASSIGN_OR_RETURN(*news.work.mutable_commit(), commit_of(files.tree, news.work.base()));
  if (!files.conflicts.empty()) {
    news.failure = FailureAbout(v1::FAILURE_KIND_CONFLICT,
                                "it conflicts with what somebody pushed to its pull request in",
                                files.conflicts);
  }
  return news;
}

}  // namespace platy::forge
