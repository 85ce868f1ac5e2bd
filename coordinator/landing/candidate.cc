#include "coordinator/landing/candidate.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/closure.h"
#include "coordinator/backlog/commit_message.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/landing/gates/gate.h"
#include "coordinator/landing/protected/strict_tree.h"
#include "coordinator/rules/jobs/tool_limits.h"
#include "coordinator/rules/jobs/worker_pool.h"

namespace platy {
namespace {

// Nobody is there to type a passphrase.
constexpr absl::Duration kLongestSigning = absl::Seconds(30);
constexpr size_t kMostConflictsKept = 1000;

BuildResult Rejection(v1::Failure failure) {
  return {.kind = BuildResult::kRejected, .failure = std::move(failure)};
}

// A file that is just as a person pushed it to the pull request is not the agent's doing.
bool IsAsPushed(const git::Repository& repository, const v1::Landing& landing,
                const std::string& path) {
  const std::string& kept = landing.proposal().kept();
  if (kept.empty()) return false;
  const absl::StatusOr<git::Entry> theirs = repository.EntryAt(kept, path);
  return theirs.ok() && theirs == repository.EntryAt(landing.work().commit(), path);
}

// A rejection if the work is at fault in itself; otherwise kBuilt, perhaps with a warning.
absl::StatusOr<BuildResult> Inspect(const git::Repository& repository,
                                    const BuildCandidate& order) {
  const v1::Work& work = order.landing.work();
  if (!order.landing.has_work()) return BuildResult();
  ASSIGN_OR_RETURN(std::vector<git::Change> changes, repository.Diff(work.base(), work.commit()));
  BuildResult result;
  for (const git::Change& change : changes) result.paths.push_back(CleanUtf8(change.path));
  // A person has asked for exactly this commit.
  if (!order.task.commit_message().empty()) return result;
  if (changes.empty()) {
    if (MayChangeNothing(order.task)) return BuildResult{BuildResult::kUnchanged};
    v1::Failure failure;
    failure.set_kind(v1::FAILURE_KIND_NO_CHANGE);
    failure.set_summary("the agent finished without changing anything");
    return Rejection(failure);
  }
  std::erase_if(changes, [&](const git::Change& change) {
    return IsAsPushed(repository, order.landing, change.path);
  });
  Proposal proposal = {repository, order, changes};
  ASSIGN_OR_RETURN(const Objection objection, PassGates(proposal));
  if (objection) return Rejection(*objection);
  result.note = proposal.warning;
  return result;
}

// The paths that the merge changes and the work's own diff does not show. A merge follows renames,
// so a base that a worker has made up could lead it to any file.
absl::StatusOr<std::vector<std::string>> UnseenChanges(const git::Repository& repository,
                                                       const v1::Landing& landing,
                                                       const std::string& parent,
                                                       const std::string& merged_tree) {
  const v1::Work& work = landing.work();
  std::vector<std::string> unseen;
  // A landing is named for the lease under which its work was handed in.
  if (!IsOfJoinedWorker(landing.id()) || repository.Contains(parent, work.base())) return unseen;
  ASSIGN_OR_RETURN(const auto shown, repository.Diff(work.base(), work.commit()));
  ASSIGN_OR_RETURN(const auto made, repository.Diff(parent, merged_tree));
  std::set<std::string> paths;
  for (const git::Change& change : shown) paths.insert(change.path);
  for (const git::Change& change : made) {
    if (paths.count(change.path) == 0) unseen.push_back(change.path);
  }
  return unseen;
}

// It must stay true whichever commit of a batch turns out to be the one that runs.
std::string VerificationOf(const BuildCandidate& order) {
  const auto& verify = order.settings.verify();
  if (verify.empty()) return "not verified: the run had no commands to verify with";
  return absl::StrCat(order.batched ? "in a batch, whose last commit passed: " : "passed: ",
                      OneLine(absl::StrJoin(verify, "; ")));
}

std::string LandingMessage(const BuildCandidate& order, bool closes_item,
                           const std::string& verification) {
  if (!order.task.commit_message().empty()) return order.task.commit_message();
  MessageParts parts = {
      .subject_pattern = order.subject_pattern,
      .summary = absl::StrCat(order.landing.already_done() ? "No change was needed.\n\n" : "",
                              order.summary),
      .closes_item = closes_item,
      .trailers = absl::StrCat(LandingTrailers(order.task, closes_item), kVerificationTrailer, ": ",
                               verification, "\n")};
  if (order.settings.merge_style() == v1::MERGE_STYLE_APPLY_CHANGED_FILES) {
    parts.trailers += "Platypus-Integration-Strategy: apply_changed_files\n";
  }
  return CommitMessage(order.task, order.landing, parts);
}

absl::StatusOr<std::string> CommitCandidate(git::Repository& repository,
                                            const BuildCandidate& order, bool closes_item,
                                            const std::string& parent, const std::string& tree) {
  const v1::Work& work = order.landing.work();
  git::NewCommit commit = {tree,
                           {parent},
                           LandingMessage(order, closes_item, VerificationOf(order)),
                           order.author,
                           order.committer};
  // If the branch was rewritten since the work began, a merge would bring the old history back.
  if (order.settings.merge_style() == v1::MERGE_STYLE_MERGE_COMMIT &&
      order.task.commit_message().empty() && order.landing.has_work() &&
      repository.Contains(parent, work.base())) {
    // A rebase drops the merge and keeps this commit, so it has the trailers too.
    git::NewCommit side = commit;
    ASSIGN_OR_RETURN(side.tree, repository.TreeOf(work.commit()));
    side.parents = {work.base()};
    side.message = LandingMessage(order, closes_item, "as its merge says");
    ASSIGN_OR_RETURN(commit.parents.emplace_back(), CommitAsConfigured(repository, side));
  }
  return CommitAsConfigured(repository, commit);
}

}  // namespace

absl::StatusOr<std::string> CommitAsConfigured(git::Repository& repository,
                                               const git::NewCommit& commit) {
  const git::Git git(repository.work_dir());
  ASSIGN_OR_RETURN(const std::string signs,
                   git.Run({"config", "--type=bool", "--default=false", "commit.gpgsign"}));
  if (signs != "true") return repository.Commit(commit);
  std::vector<std::string> arguments = {"-c", "core.fsync=objects", "commit-tree", "-S",
                                        commit.tree};
  for (const std::string& parent : commit.parents)
    arguments.insert(arguments.end(), {"-p", parent});
  return git.As(commit.author, commit.committer)
      .Within(kLongestSigning)
      .Run(arguments, {.input = commit.message});
}

absl::StatusOr<std::string> LandingTip(const git::Repository& repository, const std::string& remote,
                                       const std::string& branch) {
  std::optional<std::string> seen;
  if (!remote.empty()) seen = repository.TargetOf(git::RemoteRef(branch));
  return seen ? *seen : repository.LocalTip(branch);
}

absl::StatusOr<BuildResult> BuildCandidateCommit(git::Repository& repository,
                                                 const BuildCandidate& order, bool closes_item) {
  ASSIGN_OR_RETURN(BuildResult result, Inspect(repository, order));
  if (result.kind != BuildResult::kBuilt) return result;
  const v1::Landing& landing = order.landing;
  const v1::Work& work = landing.work();
  ASSIGN_OR_RETURN(const std::string tip,
                   LandingTip(repository, landing.remote(), landing.branch()));
  result.parent = landing.parent().empty() ? tip : landing.parent();
  if (!landing.has_work()) {
    ASSIGN_OR_RETURN(const std::string tree, repository.TreeOf(result.parent));
    ASSIGN_OR_RETURN(result.candidate,
                     CommitCandidate(repository, order, closes_item, result.parent, tree));
    return result;
  }
  ASSIGN_OR_RETURN(git::Merged merged, repository.Merge(work.base(), result.parent, work.commit()));
  if (!merged.conflicts.empty()) {
    if (result.parent != tip && !landing.has_proposal()) {
      ASSIGN_OR_RETURN(merged, repository.Merge(work.base(), tip, work.commit()));
      if (merged.conflicts.empty()) return BuildResult{BuildResult::kDeferred};
    }
    v1::Failure failure = FailureAbout(
        v1::FAILURE_KIND_CONFLICT,
        absl::StrCat("it conflicts with ",
                     landing.proposal().under().empty() ? landing.branch() : "the work under it",
                     " in"),
        merged.conflicts);
    merged.conflicts.resize(std::min(merged.conflicts.size(), kMostConflictsKept));
    failure.mutable_conflicts()->Assign(merged.conflicts.begin(), merged.conflicts.end());
    return Rejection(failure);
  }
  ASSIGN_OR_RETURN(const auto unseen,
                   UnseenChanges(repository, landing, result.parent, merged.tree));
  if (!unseen.empty()) {
    return Rejection(FailureAbout(
        v1::FAILURE_KIND_CONFLICT,
        absl::StrCat("it began outside ", landing.branch(), ", and would also change"), unseen));
  }
  ASSIGN_OR_RETURN(result.candidate,
                   CommitCandidate(repository, order, closes_item, result.parent, merged.tree));
  if (!order.task.commit_message().empty()) return result;
  ASSIGN_OR_RETURN(StrictTree strict,
                   MakeStrictTree(repository, order, result.parent, merged.tree));
  const auto is_as_pushed = [&](const auto& path) { return IsAsPushed(repository, landing, path); };
  if (std::all_of(strict.paths.begin(), strict.paths.end(), is_as_pushed)) return result;
  result.protected_paths = std::move(strict.paths);
  ASSIGN_OR_RETURN(result.strict_candidate,
                   repository.Commit({strict.tree,
                                      {result.parent},
                                      LandingMessage(order, closes_item, VerificationOf(order)),
                                      order.author,
                                      order.committer}));
  return result;
}

absl::StatusOr<StartingPoint> PrepareStart(git::Repository& repository,
                                           const v1::RunSettings& settings, const v1::Work& saved,
                                           const v1::Identity& author, const std::string& head) {
  ASSIGN_OR_RETURN(
      const std::string tip,
      head.empty() ? LandingTip(repository, settings.remote(), settings.branch()) : head);
  if (saved.commit().empty()) return StartingPoint{tip, tip};
  ASSIGN_OR_RETURN(git::Merged merged, repository.Merge(saved.base(), tip, saved.commit()));
  ASSIGN_OR_RETURN(const std::string start,
                   repository.Commit({merged.tree, {tip}, "Saved work\n", author, author}));
  return StartingPoint{tip, start, std::move(merged.conflicts), std::move(merged.explanation)};
}

}  // namespace platy
