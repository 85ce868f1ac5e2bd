#include "coordinator/landing/candidate.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "common/git/submodules.h"
#include "coordinator/backlog/closure.h"
#include "coordinator/state/surfaces.h"
#include "coordinator/state/tool_limits.h"
#include "coordinator/state/worker_pool.h"

namespace platy {
namespace {

constexpr size_t kMostPathsListed = 200;

BuildResult Rejection(v1::FailureKind kind, absl::string_view summary,
                      std::vector<std::string> paths) {
  BuildResult result = {BuildResult::kRejected};
  for (std::string& path : paths) path = OneLine(path);
  result.failure.set_kind(kind);
  result.failure.set_summary(absl::StrCat(summary, ": ", ListSome(paths)));
  paths.resize(std::min(paths.size(), kMostPathsListed));
  result.failure.set_detail(absl::StrJoin(paths, "\n"));
  return result;
}

absl::StatusOr<std::vector<std::string>> FilesWithMarkers(const git::Repository& repository,
                                                          const std::vector<git::Change>& changes) {
  const std::string marker = absl::StrCat("\n", git::kConflictMarker);
  std::vector<std::string> paths;
  for (const git::Change& change : changes) {
    if (change.after.mode != git::kModeFile && change.after.mode != git::kModeExecutable) continue;
    ASSIGN_OR_RETURN(const std::string text, repository.ReadBlob(change.after.id));
    if (absl::StartsWith(text, git::kConflictMarker) || absl::StrContains(text, marker)) {
      paths.push_back(change.path);
    }
  }
  return paths;
}

// A rejection if the work is at fault in itself; otherwise kBuilt, perhaps with a warning.
absl::StatusOr<BuildResult> Inspect(const git::Repository& repository,
                                    const BuildCandidate& order) {
  const v1::Work& work = order.landing.work();
  ASSIGN_OR_RETURN(const std::vector<git::Change> changes,
                   repository.Diff(work.base(), work.commit()));
  if (changes.empty()) {
    if (MayChangeNothing(order.task)) return BuildResult{BuildResult::kUnchanged};
    BuildResult result = {BuildResult::kRejected};
    result.failure.set_kind(v1::FAILURE_KIND_NO_CHANGE);
    result.failure.set_summary("the agent finished without changing anything");
    return result;
  }
  if (LimitsOf(order.task).no_edits()) {
    std::vector<std::string> paths;
    paths.reserve(changes.size());
    for (const git::Change& change : changes) paths.push_back(change.path);
    return Rejection(v1::FAILURE_KIND_SCOPE, "its allowed tools do not write, but it changed",
                     paths);
  }
  std::vector<std::string> outside, forbidden;
  for (const git::Change& change : changes) {
    if (Covers(".platy", change.path) && change.after.mode != 0) forbidden.push_back(change.path);
    if (!InScope(order.task.surfaces(), order.settings.guarded_paths(), change.path))
      outside.push_back(change.path);
  }
  if (!forbidden.empty()) {
    return Rejection(v1::FAILURE_KIND_SCOPE, "it changed Platy's own state", forbidden);
  }
  if (const auto embedded = git::EmbeddedRepositories(changes); !embedded.empty()) {
    return Rejection(v1::FAILURE_KIND_SCOPE, "it added a git repository that is no submodule",
                     embedded);
  }
  BuildResult result;
  if (!outside.empty()) {
    BuildResult rejection =
        Rejection(v1::FAILURE_KIND_SCOPE, "it changed files out of scope", outside);
    if (order.settings.enforce_scope()) return rejection;
    result.note = rejection.failure.summary();
  }
  if (order.landing.attempt() > 1) {
    ASSIGN_OR_RETURN(const std::vector<std::string> marked, FilesWithMarkers(repository, changes));
    if (!marked.empty())
      return Rejection(v1::FAILURE_KIND_CONFLICT, "it left conflict markers in", marked);
  }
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

std::string LandingMessage(const BuildCandidate& order, bool closes_item, absl::string_view verb) {
  std::string message =
      absl::StrCat(verb, " ", order.task.item_id(), ": ", OneLine(order.task.title()), "\n\n",
                   kTaskTrailer, ": ", order.task.id(), "\n");
  if (closes_item) absl::StrAppend(&message, kClosesTrailer, ": ", order.task.item_id(), "\n");
  const auto& verify = order.settings.verify();
  absl::StrAppend(&message, kVerificationTrailer, ": ",
                  verify.empty() ? "not verified: run.verify has no commands"
                                 : "passed: " + OneLine(absl::StrJoin(verify, "; ")),
                  "\n");
  if (order.settings.merge_style() == v1::MERGE_STYLE_APPLY_CHANGED_FILES) {
    message += "Platypus-Integration-Strategy: apply_changed_files\n";
  }
  return message;
}

absl::StatusOr<std::string> CommitAsConfigured(git::Repository& repository,
                                               const git::NewCommit& commit) {
  if (!repository.ConfigIsTrue("commit.gpgsign")) return repository.Commit(commit);
  std::vector<std::string> arguments = {"-c", "core.fsync=objects", "commit-tree", "-S",
                                        commit.tree};
  for (const std::string& parent : commit.parents)
    arguments.insert(arguments.end(), {"-p", parent});
  return git::Git(repository.common_dir())
      .As(commit.author, commit.committer)
      .Run(arguments, {.input = commit.message});
}

absl::StatusOr<std::string> CommitCandidate(git::Repository& repository,
                                            const BuildCandidate& order, bool closes_item,
                                            const std::string& parent, const std::string& tree) {
  constexpr absl::string_view kWorkVerb = "Worker result for";
  const v1::Work& work = order.landing.work();
  const v1::MergeStyle style = order.settings.merge_style();
  git::NewCommit commit = {
      tree,
      {parent},
      LandingMessage(order, closes_item,
                     style == v1::MERGE_STYLE_FAST_FORWARD ? kWorkVerb : "Integrate"),
      order.author,
      order.committer};
  // If the branch was rewritten since the work began, a merge would bring the old history back.
  if (style == v1::MERGE_STYLE_MERGE_COMMIT && repository.Contains(parent, work.base())) {
    // No trailer here: reverting the merge must undo all that marks the task as landed.
    git::NewCommit side = commit;
    ASSIGN_OR_RETURN(side.tree, repository.TreeOf(work.commit()));
    side.parents = {work.base()};
    side.message =
        absl::StrCat(kWorkVerb, " ", order.task.item_id(), ": ", OneLine(order.task.title()), "\n");
    ASSIGN_OR_RETURN(commit.parents.emplace_back(), CommitAsConfigured(repository, side));
  }
  return CommitAsConfigured(repository, commit);
}

}  // namespace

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
  ASSIGN_OR_RETURN(git::Merged merged, repository.Merge(work.base(), result.parent, work.commit()));
  if (!merged.conflicts.empty()) {
    if (result.parent != tip) {
      ASSIGN_OR_RETURN(merged, repository.Merge(work.base(), tip, work.commit()));
      if (merged.conflicts.empty()) return BuildResult{BuildResult::kDeferred};
    }
    return Rejection(v1::FAILURE_KIND_CONFLICT,
                     absl::StrCat("it conflicts with ", landing.branch(), " in"), merged.conflicts);
  }
  ASSIGN_OR_RETURN(const auto unseen,
                   UnseenChanges(repository, landing, result.parent, merged.tree));
  if (!unseen.empty()) {
    return Rejection(v1::FAILURE_KIND_CONFLICT,
                     absl::StrCat("it began outside ", landing.branch(), ", and would also change"),
                     unseen);
  }
  ASSIGN_OR_RETURN(result.candidate,
                   CommitCandidate(repository, order, closes_item, result.parent, merged.tree));
  return result;
}

absl::StatusOr<StartingPoint> PrepareStart(git::Repository& repository,
                                           const v1::RunSettings& settings, const v1::Work& saved,
                                           const v1::Identity& author) {
  ASSIGN_OR_RETURN(const std::string tip,
                   LandingTip(repository, settings.remote(), settings.branch()));
  if (saved.commit().empty()) return StartingPoint{tip, tip};
  ASSIGN_OR_RETURN(git::Merged merged, repository.Merge(saved.base(), tip, saved.commit()));
  ASSIGN_OR_RETURN(const std::string start,
                   repository.Commit({merged.tree, {tip}, "Saved work\n", author, author}));
  return StartingPoint{tip, start, std::move(merged.conflicts)};
}

}  // namespace platy
