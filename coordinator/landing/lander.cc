#include "coordinator/landing/lander.h"

#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/landing/checkout.h"

namespace platy {
namespace {

// Blocks each landing that touches one of the user's paths.
absl::StatusOr<MoveResult> BlameClashes(const git::Repository& repository, const MoveBranch& order,
                                        const Checkout& checkout,
                                        const std::set<std::string>& clashes) {
  MoveResult result = {.kind = MoveResult::kBlocked, .obstacle = v1::OBSTACLE_CHECKOUT};
  for (const v1::Landing& landing : order.landings) {
    ASSIGN_OR_RETURN(const auto changes, repository.Diff(landing.parent(), landing.candidate()));
    std::vector<std::string> paths;
    for (const git::Change& change : changes) {
      if (clashes.count(change.path) != 0) paths.push_back(OneLine(change.path));
    }
    if (paths.empty()) continue;
    result.blocked[landing.task_id()] =
        absl::StrCat("it would overwrite your uncommitted changes to ", ListSome(paths), " in ",
                     CleanUtf8(checkout.dir()), "; commit or stash them, and `platy run` lands it");
  }
  return result;
}

// Moves the ref while a note says so. A lock on the ref that is found with such a note, and that
// holds no other commit, is one that a killed coordinator left.
absl::Status MoveRef(git::Repository& repository, const std::string& journal,
                     const v1::Landing& first, const v1::Landing& last) {
  const std::string lock =
      absl::StrCat(repository.common_dir(), "refs/heads/", last.branch(), ".lock");
  if (ReadFile(journal).value_or("") == last.candidate() &&
      absl::StartsWith(last.candidate() + "\n", ReadFile(lock).value_or("-"))) {
    unlink(lock.c_str());
  }
  RETURN_IF_ERROR(WriteFile(journal, last.candidate()));
  const absl::Cleanup done = [&] { unlink(journal.c_str()); };
  return repository.MoveBranch(last.branch(), first.parent(), last.candidate(),
                               "platy: land " + last.task_id());
}

}  // namespace

BuildResult Lander::Build(const BuildCandidate& order) {
  const absl::StatusOr<BuildResult> result = TryBuild(order);
  if (result.ok()) return *result;
  return {.kind = BuildResult::kBlocked,
          .note = absl::StrCat("its commit could not be made: ", result.status().message(),
                               "; once that is mended, `platy run` lands it")};
}

MoveResult Lander::Move(const MoveBranch& order) {
  const absl::StatusOr<MoveResult> result = TryMove(order);
  if (result.ok()) return *result;
  MoveResult blocked = {MoveResult::kBlocked};
  if (absl::IsUnavailable(result.status())) blocked.obstacle = v1::OBSTACLE_CHECKOUT;
  for (const v1::Landing& landing : order.landings) {
    blocked.blocked[landing.task_id()] = MessageOf(result.status());
  }
  return blocked;
}

bool Lander::Probe(const ProbeLanding& order) { return TryProbe(order).value_or(false); }

absl::Status Lander::OpenRepository() {
  if (repository_ != nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(repository_, git::Repository::Open(project_.layout().root));
  return absl::OkStatus();
}

absl::StatusOr<BuildResult> Lander::TryBuild(const BuildCandidate& order) {
  RETURN_IF_ERROR(OpenRepository());
  if (!IsItemId(order.task.item_id())) {
    // A task graph is not in the backlog, so there is nothing for a trailer to close.
    BuildCandidate plain = order;
    plain.closes_item = false;
    return BuildCandidateCommit(*repository_, plain);
  }
  ASSIGN_OR_RETURN(const bool closed,
                   project_.HasLanded(order.landing.branch(), order.task.item_id()));
  if (closed) return BuildResult{BuildResult::kAlreadyLanded};
  return BuildCandidateCommit(*repository_, order);
}

absl::StatusOr<MoveResult> Lander::TryMove(const MoveBranch& order) {
  RETURN_IF_ERROR(OpenRepository());
  const v1::Landing& first = order.landings.front();
  const v1::Landing& last = order.landings.back();
  std::optional<Checkout> checkout =
      Checkout::Of(last.branch(), repository_->common_dir(), project_.layout().root);
  const absl::Status locked = checkout ? checkout->Lock() : absl::OkStatus();
  const absl::Cleanup unlock = [&] {
    if (checkout) checkout->Unlock();
  };

  // The tip is read under the lock, which keeps `git commit` out.
  ASSIGN_OR_RETURN(const std::string tip, repository_->Tip(last.branch()));
  const bool moved_before = tip == last.candidate();
  if (tip != first.parent() && !moved_before) {
    return MoveResult{repository_->Contains(tip, last.candidate()) ? MoveResult::kMoved
                                                                   : MoveResult::kTipChanged};
  }
  if (moved_before && !locked.ok()) return MoveResult{MoveResult::kMoved};
  RETURN_IF_ERROR(locked);

  Checkout::Survey survey;
  if (checkout) {
    if (const std::string operation = checkout->Operation(); !operation.empty() && !moved_before) {
      return absl::UnavailableError(
          absl::StrCat(operation, " is in progress in ", CleanUtf8(checkout->dir()),
                       "; finish or abort it, and `platy run` lands the work"));
    }
    ASSIGN_OR_RETURN(const auto changes, repository_->Diff(first.parent(), last.candidate()));
    ASSIGN_OR_RETURN(survey, checkout->Examine(changes));
    if (!survey.clashes.empty() && !moved_before) {
      return BlameClashes(*repository_, order, *checkout, survey.clashes);
    }
  }
  if (!moved_before) {
    const absl::Status moved =
        MoveRef(*repository_, project_.layout().state_dir() + "/moving", first, last);
    if (absl::IsAborted(moved)) return MoveResult{MoveResult::kTipChanged};
    RETURN_IF_ERROR(moved);
  }
  MoveResult result = {MoveResult::kMoved};
  if (const absl::Status applied = checkout ? checkout->Apply(survey) : absl::OkStatus();
      !applied.ok()) {
    result.warning =
        absl::StrCat("the branch moved, but ", CleanUtf8(checkout->dir()),
                     " could not be updated (", applied.message(), "); run `git read-tree -mu ",
                     git::Abbreviate(first.parent()), " HEAD` there");
  }
  return result;
}

absl::StatusOr<bool> Lander::TryProbe(const ProbeLanding& order) {
  RETURN_IF_ERROR(OpenRepository());
  const v1::Landing& landing = order.landing;
  if (landing.obstacle() == v1::OBSTACLE_UNSPECIFIED) return false;
  ASSIGN_OR_RETURN(const std::string tip, repository_->Tip(landing.branch()));
  if (landing.obstacle() == v1::OBSTACLE_BROKEN_BRANCH) return tip != landing.parent();
  const std::optional<Checkout> checkout =
      Checkout::Of(landing.branch(), repository_->common_dir(), project_.layout().root);
  if (!checkout) return true;
  if (!checkout->Operation().empty() || checkout->IsLockedByOther()) return false;
  ASSIGN_OR_RETURN(auto changes, repository_->Diff(landing.parent(), landing.candidate()));
  for (git::Change& change : changes) {
    ASSIGN_OR_RETURN(change.before, repository_->EntryAt(tip, change.path));
  }
  ASSIGN_OR_RETURN(const Checkout::Survey survey, checkout->Examine(changes));
  return survey.clashes.empty();
}

}  // namespace platy
