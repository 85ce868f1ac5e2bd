#include "coordinator/landing/lander.h"

#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/landing/checkout.h"
#include "coordinator/landing/checkout_hold.h"
#include "coordinator/landing/git_activity.h"
#include "coordinator/landing/leftovers.h"
#include "coordinator/landing/remote.h"
#include "coordinator/rules/merge_queue/branch_rules.h"
#include "coordinator/rules/origins/origin.h"

namespace platy {
namespace {

// An order that only brings the user's own branch up to date has no tasks.
std::string RetryCommandOf(const MoveBranch& order) {
  return CommandThatRuns(order.tasks.empty() ? v1::TaskSpec() : order.tasks.front());
}

constexpr absl::Duration kFetchInterval = absl::Seconds(2);
// For a branch on a remote that is waited for until somebody repairs it.
constexpr absl::Duration kWatchInterval = absl::Seconds(15);
constexpr absl::Duration kLongestPause = absl::Minutes(1);
constexpr absl::Duration kLongestOutage = absl::Hours(1);
// A push can fail for a passing cause, such as a lock on the server.
constexpr int kMostPushes = 3;
constexpr int kMostUpdates = 4;
constexpr absl::Duration kUpdatePause = absl::Milliseconds(250);

// Blocks each landing that touches one of the user's paths.
absl::StatusOr<MoveResult> BlameClashes(const git::Repository& repository, const MoveBranch& order,
                                        const Checkout& checkout,
                                        const std::set<std::string>& clashes) {
  MoveResult result = {.kind = MoveResult::kBlocked, .obstacle = v1::OBSTACLE_CHECKOUT};
  for (const v1::Landing& landing : order.landings) {
    ASSIGN_OR_RETURN(const auto changes, repository.Diff(landing.parent(), landing.candidate()));
    std::vector<std::string> paths;
    // A new file may be ignored, and then must not be committed, and is not stashed.
    bool are_all_new = true;
    for (const git::Change& change : changes) {
      if (clashes.count(change.path) == 0) continue;
      paths.push_back(OneLine(change.path));
      are_all_new &= change.before.mode == 0;
    }
    if (paths.empty()) continue;
    result.blocked[landing.task_id()] =
        absl::StrCat("it would overwrite your uncommitted changes to ", ListSome(paths), " in ",
                     CleanUtf8(checkout.dir()),
                     are_all_new ? "; move them aside, and " : "; commit or stash them, and ",
                     RetryCommandOf(order), " lands it");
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
  ClearIfAbandoned(lock);
  RETURN_IF_ERROR(WriteFile(journal, last.candidate()));
  const absl::Cleanup done = [&] { unlink(journal.c_str()); };
  return repository.MoveBranch(last.branch(), first.parent(), last.candidate(),
                               "platy: land " + last.task_id());
}

MoveStanding StandingAt(const git::Repository& repository, const MoveBranch& order,
                        const std::string& tip) {
  return StandingOf(order, tip,
                    [&](const std::string& commit) { return repository.Contains(tip, commit); });
}

// Brings the checkout to where its branch has moved. It tries again, since a git command that a
// killed coordinator started may still be writing the same scratch files.
absl::Status Follow(Checkout& checkout, const std::vector<git::Change>& changes,
                    const std::optional<Checkout::Survey>& survey) {
  const auto afresh = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Checkout::Survey again, checkout.Examine(changes));
    return checkout.Apply(again);
  };
  absl::Status status = survey ? checkout.Apply(*survey) : afresh();
  for (int tries = 1; !status.ok() && !absl::IsDeadlineExceeded(status) && tries < kMostUpdates;
       ++tries) {
    absl::SleepFor(kUpdatePause);
    status = afresh();
  }
  return status;
}

MoveResult BlockAll(const MoveBranch& order, v1::Obstacle obstacle, const std::string& reason) {
  MoveResult blocked = {.kind = MoveResult::kBlocked, .obstacle = obstacle};
  for (const v1::Landing& landing : order.landings) blocked.blocked[landing.task_id()] = reason;
  return blocked;
}

}  // namespace

BuildResult Lander::Build(const BuildCandidate& order) {
  const absl::StatusOr<BuildResult> result = TryBuild(order);
  if (result.ok()) return *result;
  return {
      .kind = BuildResult::kBlocked,
      .note = absl::StrCat("its commit could not be made: ", result.status().message(),
                           "; once that is repaired, ", CommandThatRuns(order.task), " lands it")};
}

MoveResult Lander::Move(const MoveBranch& order) {
  const absl::StatusOr<MoveResult> result = TryMove(order);
  for (size_t i = 0; result.ok() && result->kind == MoveResult::kMoved && i < order.tasks.size();
       ++i) {
    if (order.tasks[i].origin() != v1::ORIGIN_COMMAND)
      project_.NoteLanded(order.landings[i], order.tasks[i]);
  }
  if (result.ok()) return *result;
  return BlockAll(
      order,
      absl::IsUnavailable(result.status()) ? v1::OBSTACLE_CHECKOUT : v1::OBSTACLE_UNSPECIFIED,
      MessageOf(result.status()));
}

bool Lander::Probe(const ProbeLanding& order) { return TryProbe(order).value_or(false); }

absl::Status Lander::OpenRepository() {
  if (repository_ != nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(repository_, git::Repository::Open(project_.layout().root));
  return absl::OkStatus();
}

absl::StatusOr<BuildResult> Lander::TryBuild(const BuildCandidate& order) {
  RETURN_IF_ERROR(OpenRepository());
  if (order.landing.parent().empty()) {
    if (const absl::Status fetched = FetchIfDue(order.landing); !fetched.ok()) {
      return BuildResult{.kind = BuildResult::kBlocked,
                         .note = MessageOf(fetched),
                         .obstacle = v1::OBSTACLE_REMOTE};
    }
  }
  // A task graph is not in the backlog, so there is nothing for a trailer to close.
  const bool is_item = IsNumberedId(order.task.item_id()) || !order.task.item_digest().empty();
  if (!is_item || !order.task.commit_message().empty()) {
    return BuildCandidateCommit(*repository_, order, /*closes_item=*/false);
  }
  // The parent is fixed first, so that it holds no closure that the look below has missed.
  BuildCandidate fixed = order;
  v1::Landing& landing = fixed.landing;
  if (landing.parent().empty()) {
    ASSIGN_OR_RETURN(*landing.mutable_parent(),
                     LandingTip(*repository_, landing.remote(), landing.branch()));
  }
  const auto has_landed = [&](const std::string& id) {
    return project_.HasLanded(landing.branch(), id);
  };
  ASSIGN_OR_RETURN(const CandidateRole role, RoleOf(fixed, has_landed));
  if (role == CandidateRole::kNotNeeded) return BuildResult{BuildResult::kAlreadyLanded};
  return BuildCandidateCommit(*repository_, fixed, role == CandidateRole::kClosesItem);
}

absl::StatusOr<MoveResult> Lander::TryMove(const MoveBranch& order) {
  RETURN_IF_ERROR(OpenRepository());
  return order.landings.back().remote().empty() ? MoveLocally(order) : MoveOnRemote(order);
}

absl::StatusOr<MoveResult> Lander::MoveOnRemote(const MoveBranch& order) {
  const v1::Landing& last = order.landings.back();
  const std::string& parent = order.landings.front().parent();
  const RemoteBranch remote(project_, last.remote(), last.branch());
  // After a takeover, this clone has the candidate only if it was pushed.
  const bool is_here = repository_->HasCommit(last.candidate());
  absl::Status pushed;
  for (int tries = 0; tries < kMostPushes; ++tries) {
    const bool exists = repository_->TargetOf(git::RemoteRef(last.branch())).has_value();
    pushed =
        is_here ? remote.Push(exists ? parent : "", last.candidate()) : absl::NotFoundError("");
    const absl::StatusOr<std::string> tip = pushed.ok() ? last.candidate() : remote.Fetch();
    NoteContact(last.branch(), tip.status());
    if (!tip.ok()) return BlockAll(order, v1::OBSTACLE_REMOTE, MessageOf(tip.status()));
    // A branch that the remote lacks is made by the push.
    const MoveStanding standing =
        tip->empty() ? MoveStanding::kDue : StandingAt(*repository_, order, *tip);
    if (standing == MoveStanding::kDone) {
      contacts_[last.branch()].outage_began.reset();
      return MoveResult{.kind = MoveResult::kMoved, .warning = CatchUp(last, *tip)};
    }
    if (!is_here || standing == MoveStanding::kOvertaken)
      return MoveResult{MoveResult::kTipChanged};
  }
  // Fetching may work while pushing does not. Such an outage is waited out, but not for ever.
  Contact& contact = contacts_[last.branch()];
  if (absl::IsUnavailable(pushed) || absl::IsDeadlineExceeded(pushed)) {
    contact.outage_began = contact.outage_began.value_or(absl::Now());
    if (absl::Now() - *contact.outage_began < kLongestOutage) {
      NoteContact(last.branch(),
                  absl::UnavailableError(absl::StrCat(
                      "the remote ", last.remote(), " cannot be written to: ", pushed.message())));
      return BlockAll(order, v1::OBSTACLE_REMOTE, MessageOf(contact.outcome));
    }
  }
  contact.outage_began.reset();
  return BlockAll(
      order, v1::OBSTACLE_UNSPECIFIED,
      absl::StrCat(last.remote(), " refused the push: ", pushed.message(),
                   ". The work is kept; once that is repaired, ", RetryCommandOf(order),
                   " lands it. If the branch "
                   "is protected, set `land: pull_request` under `run:` in platy.yaml"));
}

std::string Lander::CatchUp(const v1::Landing& last, const std::string& tip) {
  if (const absl::Status opened = OpenRepository(); !opened.ok()) return MessageOf(opened);
  v1::Landing step = last;
  step.set_candidate(tip);
  step.set_parent(repository_->LocalTip(last.branch()).value_or(tip));
  if (step.parent() == tip) return "";
  std::string cause = "it has commits of its own";
  if (repository_->Contains(tip, step.parent())) {
    const absl::StatusOr<MoveResult> moved = MoveLocally({{step}});
    if (moved.ok() && moved->kind == MoveResult::kMoved) return moved->warning;
    cause = "its checkout is in use";
  }
  return absl::StrCat("landed on ", last.remote(), ", but your own ", last.branch(),
                      " stays behind, since ", cause, "; `git pull --rebase` catches up");
}

absl::Status Lander::FetchIfDue(const v1::Landing& landing) {
  if (landing.remote().empty()) return absl::OkStatus();
  const Contact& contact = contacts_[landing.branch()];
  // The longer the remote has been failing, the less often it is asked.
  const absl::Duration failing = absl::Now() - contact.outage_began.value_or(contact.last_success);
  const absl::Duration pause = contact.outcome.ok()
                                   ? kFetchInterval
                                   : std::clamp(failing / 4, kFetchInterval, kLongestPause);
  if (absl::AbsDuration(absl::Now() - contact.time) >= pause) {
    NoteContact(landing.branch(),
                RemoteBranch(project_, landing.remote(), landing.branch()).Fetch().status());
  }
  return contact.outcome;
}

void Lander::NoteContact(const std::string& branch, absl::Status outcome) {
  Contact& contact = contacts_[branch];
  contact.time = absl::Now();
  if (contact.outcome.ok()) contact.last_success = contact.time;
  contact.outcome = std::move(outcome);
}

absl::StatusOr<MoveResult> Lander::MoveLocally(const MoveBranch& order) {
  const v1::Landing& first = order.landings.front();
  const v1::Landing& last = order.landings.back();
  CheckoutHold hold(*repository_, last.branch(), RetryCommandOf(order));
  Checkout* const checkout = hold.checkout();
  const absl::Status& locked = hold.status();

  // The tip is read under the lock, which keeps `git commit` out.
  ASSIGN_OR_RETURN(const std::string tip, repository_->LocalTip(last.branch()));
  const bool moved_before = tip == last.candidate();
  const MoveStanding standing = StandingAt(*repository_, order, tip);
  if (standing == MoveStanding::kOvertaken) return MoveResult{MoveResult::kTipChanged};
  if (standing == MoveStanding::kDone && !moved_before) return MoveResult{MoveResult::kMoved};
  if (moved_before && !locked.ok()) return MoveResult{MoveResult::kMoved};
  RETURN_IF_ERROR(locked);

  std::vector<git::Change> changes;
  std::optional<Checkout::Survey> survey;
  if (checkout) {
    ASSIGN_OR_RETURN(changes, repository_->Diff(first.parent(), last.candidate()));
  }
  if (checkout && !moved_before) {
    if (const std::string operation = checkout->Operation(); !operation.empty()) {
      return absl::UnavailableError(
          absl::StrCat(operation, " is in progress in ", CleanUtf8(checkout->dir()),
                       "; finish or abort it, and ", RetryCommandOf(order), " lands the work"));
    }
    ASSIGN_OR_RETURN(survey, checkout->Examine(changes));
    if (!survey->clashes.empty())
      return BlameClashes(*repository_, order, *checkout, survey->clashes);
  }
  if (!moved_before) {
    const absl::Status moved =
        MoveRef(*repository_, project_.layout().state_dir() + "/moving", first, last);
    if (absl::IsAborted(moved)) return MoveResult{MoveResult::kTipChanged};
    RETURN_IF_ERROR(moved);
  }
  MoveResult result = {MoveResult::kMoved};
  if (const absl::Status applied = checkout ? Follow(*checkout, changes, survey) : absl::OkStatus();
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
  if (landing.obstacle() == v1::OBSTACLE_REMOTE) return FetchIfDue(landing).ok();
  if (absl::Now() - contacts_[landing.branch()].time > kWatchInterval) {
    RETURN_IF_ERROR(FetchIfDue(landing));
  }
  ASSIGN_OR_RETURN(const std::string tip,
                   LandingTip(*repository_, landing.remote(), landing.branch()));
  if (landing.obstacle() == v1::OBSTACLE_BROKEN_BRANCH) return tip != landing.parent();
  const std::optional<Checkout> checkout =
      Checkout::Of(landing.branch(), repository_->common_dir(), project_.layout().root);
  if (!checkout) return true;
  if (!checkout->Operation().empty() || checkout->IsLockedByOther() ||
      !ActiveGitCommand({checkout->dir()}).empty())
    return false;
  ASSIGN_OR_RETURN(auto changes, repository_->Diff(landing.parent(), landing.candidate()));
  for (git::Change& change : changes) {
    ASSIGN_OR_RETURN(change.before, repository_->EntryAt(tip, change.path));
  }
  ASSIGN_OR_RETURN(const Checkout::Survey survey, checkout->Examine(changes));
  return survey.clashes.empty();
}

}  // namespace platy
