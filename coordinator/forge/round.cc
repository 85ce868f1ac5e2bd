#include "coordinator/forge/round.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/forge/merges.h"
#include "coordinator/forge/pull_text.h"
#include "coordinator/forge/stacked_commits.h"
#include "coordinator/forge/standing.h"
#include "coordinator/landing/remote.h"

namespace platy::forge {
namespace {

constexpr int kMostOutages = 3;

PullNews About(const Pull& pull, PullNews news) {
  news.number = pull.number;
  news.url = pull.url;
  news.stamp = pull.stamp;
  return news;
}

// Whether it was opened for the item as that now reads, as far as anybody can tell.
bool IsForSameText(const Pull& pull, const v1::TaskSpec& task) {
  const std::optional<Marker> marker = MarkerIn(pull.body);
  return !marker || marker->digest == task.item_digest();
}

}  // namespace

PullNews Trouble(const absl::Status& status) {
  return {.kind = absl::IsUnavailable(status) ? PullNews::kOutage : PullNews::kFault,
          .note = OneLine(status.message(), 1000)};
}

PullNews Round::CarryOut(const PullOrder& order) {
  if (outages_ >= kMostOutages) return Trouble(last_outage_);
  absl::StatusOr<PullNews> news = Try(order);
  outages_ = absl::IsUnavailable(news.status()) ? outages_ + 1 : 0;
  if (outages_ > 0) last_outage_ = news.status();
  was_signed_out_ |= absl::IsUnauthenticated(news.status());
  if (!news.ok()) return Trouble(news.status());
  news->tip = tip_;
  return *std::move(news);
}

absl::StatusOr<PullNews> Round::Try(const PullOrder& order) {
  if (repository_ == nullptr) {
    ASSIGN_OR_RETURN(repository_, git::Repository::Open(project_.layout().root));
  }
  if (tip_.empty()) RETURN_IF_ERROR(FetchTip());
  if (order.step == PullOrder::kPublish) return Publish(order);
  if (order.step == PullOrder::kRerun) return Rerun(order);
  if (order.step == PullOrder::kMerge) return Merge(order);
  return order.task.pull_request().folded() ? LookForFolded(order) : Look(order);
}

absl::StatusOr<std::optional<Pull>> Round::Find(const PullOrder& order, std::string& merged_head) {
  const v1::PullRequest& known = order.task.pull_request();
  if (known.number() != 0) return forge_.GetPull(known.number());
  ASSIGN_OR_RETURN(const std::vector<Pull> pulls, forge_.PullsFrom(known.branch()));
  const Pull* newest = nullptr;
  for (const Pull& pull : pulls) {
    if (pull.branch != known.branch()) continue;
    if (pull.state == Pull::kOpen) return pull;
    if (newest == nullptr || pull.number > newest->number) newest = &pull;
  }
  if (newest == nullptr) return std::nullopt;
  // It may have been opened just before a kill, and have ended since.
  if (newest->number > known.former_number() &&
      MarkerIn(newest->body).value_or(Marker()).landing_id == order.landing.id()) {
    return *newest;
  }
  if (newest->state == Pull::kMerged) merged_head = newest->head;
  return std::nullopt;
}

absl::StatusOr<PullNews> Round::Publish(const PullOrder& order) {
  const v1::PullRequest& known = order.task.pull_request();
  const std::string& candidate = order.landing.candidate();
  std::string merged_head;
  ASSIGN_OR_RETURN(std::optional<Pull> pull, Find(order, merged_head));
  if (pull && pull->state != Pull::kOpen) {
    ASSIGN_OR_RETURN(PullNews news, Conclude(order, *pull));
    news.lacks_newest_work = news.kind == PullNews::kMerged &&
                             !BranchHas(order.landing.parent(), candidate).value_or(false);
    return news;
  }
  const RemoteBranch remote(project_, run_.settings().remote(), known.branch());
  ASSIGN_OR_RETURN(const std::string there, remote.Fetch(kFetchPatience));
  if (!repository_->HasCommit(candidate)) return PullNews{PullNews::kStale};
  // A clone that has no record of the pull request goes by what that says.
  const std::string own_head =
      known.head().empty() && pull ? MarkerIn(pull->body).value_or(Marker()).own_head : "";
  const bool is_ours =
      there == own_head || there.empty() || there == known.head() ||
      std::count(known.unconfirmed().begin(), known.unconfirmed().end(), there) != 0;
  if (!is_ours && there != merged_head && !repository_->Contains(tip_, there) &&
      !(repository_->Contains(candidate, there) && !repository_->Contains(there, candidate))) {
    PullOrder told = order;
    if (git::IsObjectId(own_head) && repository_->HasCommit(own_head)) {
      told.task.mutable_pull_request()->set_head(own_head);
      ASSIGN_OR_RETURN(*told.task.mutable_pull_request()->mutable_parent(),
                       repository_->FirstParent(own_head));
    }
    ASSIGN_OR_RETURN(PullNews news, TakeInPush(project_, told, there, tip_));
    return pull ? About(*pull, std::move(news)) : news;
  }

  const ProjectView view = project_.View(branch());
  const BacklogItem* item = view.backlog->Find(order.task.spec().item_id());
  PullText text = TextOf(run_, order, item == nullptr ? nullptr : item->file);
  // The push comes second, so that it starts the checks that the new base asks for.
  if (pull && pull->base != text.base)
    RETURN_IF_ERROR(forge_.EditPull(pull->number, {.base = text.base}));
  if (there != candidate) {
    if (const absl::Status pushed = remote.Push(there, candidate); !pushed.ok()) {
      const std::string why = absl::StrCat("the push of ", known.branch(), " to ",
                                           run_.settings().remote(), " failed: ", pushed.message());
      return absl::IsAborted(pushed) ? absl::FailedPreconditionError(why)
                                     : absl::UnavailableError(why);
    }
  }
  if (!pull) {
    ASSIGN_OR_RETURN(pull, forge_.OpenPull(known.branch(), text));
  } else {
    // People may have improved the title, or marked it as a draft there.
    if (IsForSameText(*pull, order.task.spec())) text.title.clear();
    text.body = WithPeoplesText(text.body, pull->body);
    if (pull->body != text.body)
      RETURN_IF_ERROR(forge_.EditPull(pull->number, {.title = text.title, .body = text.body}));
  }
  return About(*pull, {PullNews::kPublished});
}

absl::StatusOr<bool> Round::MayHaveChanged(const PullOrder& order) {
  if (!stamps_) {
    ASSIGN_OR_RETURN(const std::vector<Pull> pulls, forge_.RecentPulls());
    stamps_.emplace();
    for (const Pull& pull : pulls) (*stamps_)[pull.number] = pull.stamp;
  }
  // One that has never been looked at is due, and waits for its turn.
  if (order.stamp.empty()) return false;
  const auto stamp = stamps_->find(order.task.pull_request().number());
  return (stamp != stamps_->end() && stamp->second != order.stamp) ||
         (order.tip != tip_ && Conflicts(order.task.pull_request()));
}

absl::StatusOr<PullNews> Round::Look(const PullOrder& order) {
  const v1::PullRequest& known = order.task.pull_request();
  if (!order.is_due) {
    ASSIGN_OR_RETURN(const bool may_have_changed, MayHaveChanged(order));
    if (!may_have_changed) return PullNews();
  }
  ASSIGN_OR_RETURN(const Pull pull, forge_.GetPull(known.number()));
  ASSIGN_OR_RETURN(const std::optional<PullNews> surprise, Surprise(order, pull));
  if (surprise) return *surprise;
  // Its work has landed in another way. A merge of its own would have shown by now.
  const std::string& item_id = order.task.spec().item_id();
  const bool is_needless = order.tip == tip_ && IsItemId(item_id) &&
                           project_.HasLanded(branch(), item_id).value_or(false);
  if (is_needless || Conflicts(known)) return About(pull, {PullNews::kStale});

  RETURN_IF_ERROR(NeedRules());
  const bool is_behind = !repository_->Contains(known.head(), tip_);
  const std::string fork = is_behind ? MergeBase(project_, known.head(), tip_) : tip_;
  PullNews news = {PullNews::kOpen};
  ASSIGN_OR_RETURN(news.standing,
                   StandingOf(forge_, *rules_, order, {known.parent(), Or(fork, tip_)}));
  news.standing.is_behind = is_behind;
  if (pull.base != known.base())
    news.standing.hindrance = "was aimed at " + OneLine(pull.base) + " by somebody else";
  return About(pull, std::move(news));
}

absl::StatusOr<PullNews> Round::LookForFolded(const PullOrder& order) {
  const v1::PullRequest& known = order.task.pull_request();
  const v1::TaskSpec& task = order.task.spec();
  RETURN_IF_ERROR(FetchTip());
  ASSIGN_OR_RETURN(const bool has_landed, BranchHas(known.parent(), known.head()));
  if (!has_landed) return PullNews{PullNews::kLost};
  RETURN_IF_ERROR(RememberMerge(project_, branch(), task, known.head()));
  return PullNews{.kind = PullNews::kMerged, .commit = tip_};
}

absl::StatusOr<PullNews> Round::Rerun(const PullOrder& order) {
  ASSIGN_OR_RETURN(std::vector<CheckRun> failed, forge_.ChecksOf(order.task.pull_request().head()));
  std::erase_if(failed, [](const CheckRun& check) { return check.state != CheckRun::kFailed; });
  const absl::Status status = failed.empty() ? absl::OkStatus() : forge_.Rerun(failed);
  if (absl::IsUnavailable(status)) return status;
  return PullNews{status.ok() ? PullNews::kRerunning : PullNews::kCannotRerun};
}

absl::StatusOr<PullNews> Round::Merge(const PullOrder& order) {
  const v1::PullRequest& known = order.task.pull_request();
  RETURN_IF_ERROR(NeedRules());
  ASSIGN_OR_RETURN(Pull pull, forge_.GetPull(known.number()));
  ASSIGN_OR_RETURN(const std::optional<PullNews> surprise, Surprise(order, pull));
  if (surprise) return *surprise;
  const auto refused = [&](absl::string_view why) {
    return About(pull, {PullNews::kRefused, OneLine(why)});
  };
  if (pull.base != branch()) return refused("it is aimed at " + pull.base);
  // The forge's queue merges onto whatever is there, and runs the checks on that.
  if (!rules_->has_merge_queue) {
    // An administrator's token could merge it in spite of that.
    if (!pull.hindrance.empty()) return refused(pull.hindrance);
    RETURN_IF_ERROR(FetchTip());
    if (!repository_->Contains(known.head(), tip_)) return About(pull, {PullNews::kBehind});
  }
  ASSIGN_OR_RETURN(const std::string message, repository_->MessageOf(known.head()));
  const size_t end = std::min(message.find('\n'), message.size());
  const absl::StatusOr<MergeOutcome> outcome =
      forge_.Merge({.number = pull.number,
                    .head = known.head(),
                    .subject = message.substr(0, end),
                    .body = Or(message.substr(end), ""),
                    .is_one_commit = repository_->FirstParent(known.head()).value_or("") == tip_},
                   *rules_);
  if (absl::IsUnavailable(outcome.status()) || absl::IsUnauthenticated(outcome.status()))
    return outcome.status();
  if (!outcome.ok()) return refused(outcome.status().message());
  if (*outcome == MergeOutcome::kEnqueued) return About(pull, {PullNews::kEnqueued});
  if (*outcome == MergeOutcome::kStillQueued) return About(pull, {PullNews::kStillQueued});
  ASSIGN_OR_RETURN(pull, forge_.GetPull(known.number()));
  if (pull.state == Pull::kOpen) return absl::UnavailableError("it is being merged");
  return Conclude(order, pull);
}

absl::StatusOr<std::optional<PullNews>> Round::Surprise(const PullOrder& order, const Pull& pull) {
  const v1::PullRequest& known = order.task.pull_request();
  if (pull.state != Pull::kOpen) return Conclude(order, pull);
  if (pull.head == known.head() && repository_->HasCommit(known.head())) return std::nullopt;
  // The forge's answer may lag behind a push, and git's does not.
  ASSIGN_OR_RETURN(const std::string there, Fetch(known.branch()));
  if (there == known.head()) return std::nullopt;
  if (there.empty()) return About(pull, {PullNews::kStale});
  ASSIGN_OR_RETURN(PullNews news, TakeInPush(project_, order, there, tip_));
  return About(pull, std::move(news));
}

absl::StatusOr<PullNews> Round::Conclude(const PullOrder& order, const Pull& pull) {
  const v1::PullRequest& known = order.task.pull_request();
  if (pull.state == Pull::kClosed) {
    // A forge closes a pull request whose base is deleted.
    ASSIGN_OR_RETURN(const std::string base, pull.base == branch() ? tip_ : Fetch(pull.base));
    return About(pull, {base.empty() ? PullNews::kLost : PullNews::kClosed});
  }
  if (pull.base != branch()) return About(pull, {PullNews::kFolded, OneLine(pull.base)});
  RETURN_IF_ERROR(FetchTip());
  if (!IsForSameText(pull, order.task.spec())) return About(pull, {PullNews::kLost});
  const std::string commit = Or(pull.merge_commit, tip_);
  if (!repository_->Contains(tip_, commit)) {
    return absl::UnavailableError(absl::StrCat(pull.url, " is merged, but ",
                                               run_.settings().remote(), " does not show that on ",
                                               branch()));
  }
  RETURN_IF_ERROR(RememberMerge(project_, branch(), order.task.spec(), commit));
  repository_->RemoveRef(git::RemoteRef(known.branch())).IgnoreError();
  const absl::StatusOr<std::string> verified = repository_->TreeOf(order.landing.candidate());
  return About(pull, {.kind = PullNews::kMerged,
                      .commit = commit,
                      .is_as_verified = verified.ok() && verified == repository_->TreeOf(commit)});
}

absl::StatusOr<bool> Round::BranchHas(const std::string& parent, const std::string& commit) {
  if (!repository_->HasCommit(commit)) return false;
  ASSIGN_OR_RETURN(const git::Merged again, repository_->Merge(parent, tip_, commit));
  return again.conflicts.empty() && again.tree == repository_->TreeOf(tip_).value_or("");
}

// A stacked one is built again in any case, once what is under it has landed.
bool Round::Conflicts(const v1::PullRequest& pull) {
  if (pull.base() != branch() || repository_->Contains(pull.head(), tip_)) return false;
  const absl::StatusOr<git::Merged> merged =
      repository_->Merge(MergeBase(project_, pull.head(), tip_), tip_, pull.head());
  return !merged.ok() || !merged->conflicts.empty();
}

absl::StatusOr<std::string> Round::Fetch(const std::string& branch) const {
  if (!git::IsValidBranchName(branch))
    return absl::UnavailableError("the forge names a branch that cannot exist");
  return RemoteBranch(project_, run_.settings().remote(), branch).Fetch(kFetchPatience);
}

absl::Status Round::FetchTip() {
  ASSIGN_OR_RETURN(tip_, Fetch(branch()));
  if (!tip_.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(run_.settings().remote(), " has no branch ", branch(), " to aim at"));
}

absl::Status Round::NeedRules() {
  if (rules_) return absl::OkStatus();
  ASSIGN_OR_RETURN(rules_, forge_.RulesOf(branch()));
  return absl::OkStatus();
}

}  // namespace platy::forge
