#include "tests/simulation/forge.h"

#include <algorithm>

namespace platy::simulation {

PullNews Forge::CarryOut(const PullOrder& order) {
  const bool is_down = faults_.Strikes(Fault::kForgeDown);
  // It may have done what was asked, and only its answer is lost.
  PullNews news = is_down && random_.OneIn(2) ? PullNews() : Try(order);
  news.tip = branch_.tip();
  return is_down ? PullNews{random_.OneIn(3) ? PullNews::kFault : PullNews::kOutage, "it is down"}
                 : news;
}

PullNews Forge::Try(const PullOrder& order) {
  const v1::PullRequest& known = order.task.pull_request();
  if (order.step == PullOrder::kPublish) return Publish(order);
  if (known.folded()) {
    if (!branch_.HasLanded(order.task.spec().item_id())) return {PullNews::kLost};
    return {.kind = PullNews::kMerged, .commit = branch_.tip()};
  }
  Require(known.number() != 0, order.landing.task_id(), " asks about no pull request");
  Pull& pull = pulls_.at(known.number() - 1);
  if (order.step == PullOrder::kRerun) {
    if (random_.OneIn(2)) return {PullNews::kCannotRerun};
    StartCheck(known.head());
    return {PullNews::kRerunning};
  }
  if (!order.is_due && (order.stamp.empty() || order.stamp == About(pull, {}).stamp)) return {};
  if (std::optional<PullNews> surprise = Surprise(order, pull)) return *surprise;
  return order.step == PullOrder::kMerge ? Merge(order, pull) : Look(order, pull);
}

PullNews Forge::Publish(const PullOrder& order) {
  const v1::PullRequest& known = order.task.pull_request();
  const std::string& candidate = order.landing.candidate();
  branch_.CheckProposed(candidate, order.task.spec());
  const auto found = std::find_if(pulls_.begin(), pulls_.end(), [&](const Pull& pull) {
    return known.number() != 0 ? pull.number == known.number()
                               : pull.branch == known.branch() && pull.state == Pull::kOpen;
  });
  const bool is_new = found == pulls_.end();
  Pull& pull = is_new ? pulls_.emplace_back(Pull{std::ssize(pulls_) + 1, known.branch()}) : *found;
  if (pull.state != Pull::kOpen || (pull.was_pushed_to && pull.head != known.head()))
    return *Surprise(order, pull);
  pull.base = order.base;
  pull.was_pushed_to = false;
  if (std::exchange(pull.head, candidate) != candidate) StartCheck(candidate);
  ++pull.changes;
  faults_.Count(order.base == kBranch ? "pull request published" : "pull request stacked");
  return About(pull, PullNews::kPublished);
}

PullNews Forge::Look(const PullOrder& order, const Pull& pull) {
  const bool is_behind = !branch_.Contains(pull.head, branch_.tip());
  if (branch_.HasLanded(order.task.spec().item_id()) ||
      (is_behind && pull.base == kBranch && faults_.Strikes(Fault::kPullConflicts))) {
    return About(pull, PullNews::kStale);
  }
  PullNews news = About(pull, PullNews::kOpen);
  news.standing = {.has_checks = true, .requests = pull.requests, .is_behind = is_behind};
  const CheckRun& check = checks_.at(pull.head);
  if (timeline_.now_ms() < check.ends_ms) {
    news.standing.running = {"ci"};
  } else if (check.fails) {
    news.standing.failure.set_kind(v1::FAILURE_KIND_CHECK);
    news.standing.failure.set_summary("the forge's check failed");
    news.standing.failure.set_command("ci");
    news.standing.failed_runs = absl::StrCat(pull.head, " ", check.number);
  }
  return news;
}

PullNews Forge::Merge(const PullOrder& order, Pull& pull) {
  const CheckRun& check = checks_.at(pull.head);
  if (pull.base != kBranch || timeline_.now_ms() < check.ends_ms || check.fails)
    return About(pull, PullNews::kRefused);
  if (!branch_.Contains(pull.head, branch_.tip())) return About(pull, PullNews::kBehind);
  branch_.CheckProposed(pull.head, order.task.spec());
  for (const std::string& id : order.task.pull_request().heard()) {
    Require(std::none_of(pull.requests.begin(), pull.requests.end(),
                         [&](const ChangeRequest& request) { return request.id == id; }),
            order.landing.task_id(), " is merged against a reviewer's wish");
  }
  const bool is_raced = faults_.Strikes(Fault::kMergeRaced);
  if (is_raced) branch_.CommitFromOutside(branch_.is_broken());
  branch_.Squash(pull.head);
  pull.state = Pull::kMerged;
  pull.merge_commit = branch_.tip();
  faults_.Count("pull request merged by Platy");
  PullNews news = *Surprise(order, pull);
  news.is_as_verified = !is_raced;
  return news;
}

std::optional<PullNews> Forge::Surprise(const PullOrder& order, const Pull& pull) {
  const v1::PullRequest& known = order.task.pull_request();
  if (pull.state == Pull::kClosed) return About(pull, PullNews::kClosed);
  if (pull.state == Pull::kFolded) return About(pull, PullNews::kFolded);
  if (pull.state == Pull::kMerged) return About(pull, PullNews::kMerged);
  if (pull.head == known.head()) return std::nullopt;
  // A coordinator that was deposed may have pushed late, which looks the same.
  PullNews news = About(pull, PullNews::kPushedTo);
  news.commit = pull.head;
  news.parent = order.landing.parent();
  news.work.set_base(order.landing.parent());
  news.work.set_commit(branch_.AddSnapshot(order.landing.id(), order.landing.work().commit(),
                                           /*bad=*/false, /*alters_tests=*/false));
  return news;
}

void Forge::Meddle() {
  if (pulls_.empty()) return;
  Pull& pull = random_.Among(pulls_);
  if (pull.state != Pull::kOpen) return;
  if (faults_.Strikes(Fault::kPullMerged)) {
    MergeByHand(pull);
  } else if (faults_.Strikes(Fault::kPullClosed)) {
    pull.state = Pull::kClosed;
  } else if (faults_.Strikes(Fault::kChangesRequested)) {
    pull.requests.push_back({absl::StrCat(pull.number, "/", pull.changes), "mate", "Change it"});
  } else if (faults_.Strikes(Fault::kPullPushedTo)) {
    pull.head = branch_.CommitOnto(pull.head);
    pull.was_pushed_to = true;
    StartCheck(pull.head);
  } else if (pull.requests.empty() || !random_.OneIn(4)) {
    return;
  } else {
    pull.requests.clear();
  }
  ++pull.changes;
}

void Forge::MergeAll() {
  for (Pull& pull : pulls_) {
    if (pull.state == Pull::kOpen && pull.base == kBranch) MergeByHand(pull);
  }
}

void Forge::MergeByHand(Pull& pull) {
  pull.state = pull.base == kBranch ? Pull::kMerged : Pull::kFolded;
  if (pull.state == Pull::kMerged) branch_.Squash(pull.head);
  pull.merge_commit = branch_.tip();
  ++pull.changes;
}

void Forge::StartCheck(const std::string& commit) {
  CheckRun& check = checks_[commit];
  check = {timeline_.now_ms() + random_.Below(kLeaseMs), faults_.Strikes(Fault::kForgeCheckFailed),
           check.number + 1};
}

PullNews Forge::About(const Pull& pull, PullNews::Kind kind) {
  return {.kind = kind,
          .note = pull.base,
          .commit = pull.merge_commit,
          .number = pull.number,
          .url = absl::StrCat("#", pull.number),
          .stamp = absl::StrCat(pull.changes, " ", pull.state)};
}

}  // namespace platy::simulation
