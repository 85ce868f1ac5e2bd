// Acting on what the forge says of a pull request.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "coordinator/rules/merge_queue/flakes.h"
#include "coordinator/rules/merge_queue/merge_queue.h"
#include "coordinator/rules/merge_queue/pull_stack.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/scheduling/superseded.h"

namespace platy {
namespace {

// How long checks may take to begin: any at all, and those that the branch requires.
constexpr int64_t kWaitForAnyCheckMs = 15'000;
constexpr int64_t kWaitForRequiredMs = 120'000;
// A run waits this long for a forge that is down.
constexpr int64_t kLongestOutageMs = 600'000;
// A refusal is believed when it comes this often, since a forge takes a moment to catch up.
constexpr int kMostRefusals = 3;
constexpr int64_t kRefusalPauseMs = 2000;
constexpr int64_t kFaultPauseMs = 60'000;
// How often it is built again because the branch has moved, before a person has to merge it.
constexpr int kMostLaps = 8;
// A forge's checks are slow to repeat, so they get fewer tries than `run.verify`.
constexpr int kFailuresToBlame = 2;
constexpr size_t kLongestRequest = 16 << 10;
// Ends a proposal's `failed_runs` once the forge has been told to run those again.
constexpr char kRunAgain[] = " again";

std::string Names(const std::vector<std::string>& names) { return OneLine(ListSome(names)); }

void ForgetNumber(v1::Task& record) {
  v1::PullRequest& pull = *record.mutable_pull_request();
  if (pull.number() != 0) pull.set_former_number(pull.number());
  pull.clear_number();
}

}  // namespace

void MergeQueue::Heard(const std::string& task_id, int64_t order_id, const PullNews& news) {
  had_outage_ |= news.kind == PullNews::kOutage;
  if (!Has(task_id) || entries_.at(task_id).watch.order_id != order_id) return;
  Entry& entry = entries_.at(task_id);
  TaskEntry& task = *entry.task;
  Watch& watch = entry.watch;
  watch.order_id = 0;
  watch.is_merging = false;
  if (news.kind == PullNews::kOutage || news.kind == PullNews::kFault)
    return TakeTrouble(entry, news);
  watch.faults = 0;
  watch.down_since_ms.reset();
  watch.tip = news.tip;
  if (news.kind == PullNews::kUnchanged) return;
  if (news.kind != PullNews::kOpen) last_change_ms_ = ledger_.now().steady_ms;
  if (news.number != 0 && news.number != task.record.pull_request().number()) {
    graph_.Edit(task, [&](v1::Task& record) {
      record.mutable_pull_request()->set_number(news.number);
      record.mutable_pull_request()->set_url(news.url);
    });
    graph_.Log("pull_request_opened", task, "has the pull request " + news.url);
  } else if (news.kind == PullNews::kPublished) {
    graph_.Log("pull_request_updated", task, "updated its pull request " + news.url);
  }
  if (news.kind == PullNews::kPublished) return TakePublished(entry);
  if (news.kind == PullNews::kMerged) return TakeMerged(entry, news);
  if (news.kind == PullNews::kClosed) return TakeClosed(entry);
  if (IsFollowed(entry) && !task.record.outdated()) return TakeNews(entry, news);
  // The run that takes it up looks again.
  watch.stamp = news.stamp;
  watch.stage = Watch::kChecking;
  watch.look_at_ms = INT64_MAX;
}

void MergeQueue::TakeNews(Entry& entry, const PullNews& news) {
  TaskEntry& task = *entry.task;
  const std::string url = task.record.pull_request().url();
  switch (news.kind) {
    case PullNews::kPushedTo:
      return TakePush(entry, news);
    case PullNews::kFolded:
      // That merge moves the branch under it, so it may just have been built again.
      if (!task.record.pull_request().head().empty()) {
        Save(entry, v1::LANDING_STATE_PROPOSED);
        graph_.Edit(task, [](v1::Task& record) {
          ForgetNumber(record);
          record.set_proposed(true);
          record.mutable_pull_request()->set_folded(true);
        });
        entry.watch = {};
        return AwaitPerson(entry, absl::StrCat("its pull request ", url, " was merged into ",
                                               news.note, ", and lands when that does"));
      }
      [[fallthrough]];
    case PullNews::kLost:
      graph_.Edit(task, ForgetNumber);
      graph_.Log("candidate_outdated", task,
                 absl::StrCat("its work has not reached the branch through ", url,
                              ", so it gets another pull request"));
      return RebuildItem(entry);
    case PullNews::kBehind:
      if (++entry.laps > kMostLaps) {
        entry.watch.refusals = kMostRefusals;
        return TakeRefusal(entry, "the branch moves each time before its checks have passed");
      }
      [[fallthrough]];
    case PullNews::kStale:
      if (task.owner()->record.forge().auto_merge()) {
        const bool is_publishing = entry.landing.state() == v1::LANDING_STATE_PUBLISHING;
        if (!turn_item_.empty() && turn_item_ != task.spec().item_id() && !is_publishing)
          return AwaitChecks(entry, "its pull request " + url + " waits for its turn to be merged");
        if (turn_item_.empty()) turn_item_ = task.spec().item_id();
      }
      graph_.Log("candidate_outdated", task, "the branch moved; building and verifying again");
      return RebuildItem(entry);
    case PullNews::kCannotRerun:
      // A new commit starts every check.
      return Rebuild(entry);
    case PullNews::kRerunning:
      *entry.landing.mutable_proposal()->mutable_failed_runs() += kRunAgain;
      Save(entry, v1::LANDING_STATE_PROPOSED);
      graph_.Edit(task, [&](v1::Task& record) {
        record.mutable_pull_request()->set_checks_since(ledger_.now().wall_ms);
      });
      return AwaitChecks(entry, "waits for the checks of " + url + " to run again");
    case PullNews::kRefused:
      return TakeRefusal(entry, news.note);
    case PullNews::kEnqueued:
      if (++entry.laps > kMostRefusals) {
        entry.watch.refusals = kMostRefusals;
        entry.laps = kMostLaps + 1;
        return TakeRefusal(entry, "the forge's merge queue has dropped it each time");
      }
      [[fallthrough]];
    case PullNews::kStillQueued:
      entry.watch.is_enqueued = true;
      return AwaitChecks(entry, "its pull request " + url + " is in the forge's merge queue");
    default:
      return Judge(entry, news);
  }
}

void MergeQueue::TakePublished(Entry& entry) {
  const v1::Landing& landing = entry.landing;
  Save(entry, v1::LANDING_STATE_PROPOSED);
  graph_.Edit(*entry.task, [&](v1::Task& record) {
    v1::PullRequest& pull = *record.mutable_pull_request();
    if (pull.head() != landing.candidate()) pull.set_checks_since(ledger_.now().wall_ms);
    pull.set_head(landing.candidate());
    pull.set_parent(landing.parent());
    pull.set_base(entry.watch.base);
    pull.clear_unconfirmed();
    record.set_proposed(true);
  });
  AwaitChecks(entry, "waits for the checks of " + entry.task->record.pull_request().url());
}

void MergeQueue::TakePush(Entry& entry, const PullNews& news) {
  TaskEntry& task = *entry.task;
  const bool was_pushed = entry.landing.state() == v1::LANDING_STATE_PROPOSED;
  NoteSuperseded(ledger_, task.record.work(), news.work);
  *entry.landing.mutable_work() = news.work;
  entry.landing.clear_already_done();
  entry.landing.mutable_proposal()->clear_check_failures();
  graph_.Edit(task, [&](v1::Task& record) {
    *record.mutable_work() = news.work;
    v1::PullRequest& pull = *record.mutable_pull_request();
    pull.set_head(news.commit);
    pull.set_kept(news.commit);
    pull.set_parent(news.parent);
    pull.set_checks_since(ledger_.now().wall_ms);
    pull.clear_unconfirmed();
  });
  graph_.Log("pull_request_pushed_to", task,
             absl::StrCat("somebody pushed ", news.commit.substr(0, 10), " to ",
                          task.record.pull_request().branch(), "; their commits are kept"));
  if (news.failure.kind() != v1::FAILURE_KIND_UNSPECIFIED)
    return Return(entry, news.failure, /*lost_race=*/true);
  if (!was_pushed) return Rebuild(entry);
  // The candidate stays what was verified.
  Save(entry, v1::LANDING_STATE_PROPOSED);
  AwaitChecks(entry, "waits for the checks of " + task.record.pull_request().url());
}

void MergeQueue::WarnOfOvertakenWork(const Entry& entry) {
  TaskEntry& task = *entry.task;
  const std::string warning = absl::StrCat(
      task.record.pull_request().url(), " was merged before the newest work on ",
      task.spec().item_id(), " was pushed. That has not landed, and is saved as the commit ",
      entry.landing.work().commit().substr(0, 10));
  graph_.Log("work_overtaken", task, warning);
  if (task.owner() == nullptr) return;
  task.owner()->record.add_warnings(warning);
  ledger_.Put(task.owner()->record);
}

void MergeQueue::TakeMerged(Entry& entry, const PullNews& news) {
  TaskEntry& last = *entry.task;
  RunEntry* const run = last.owner();
  const std::string url = last.record.pull_request().url();
  graph_.Log("pull_request_merged", last, url + " was merged");
  if (news.lacks_newest_work) WarnOfOvertakenWork(entry);
  // The rest is known when the run that follows it is still there.
  if (run != nullptr && run->record.forge().auto_merge() && health_.count(run->id()) != 0) {
    if (news.is_as_verified) {
      HealthOf(*run).Landed(news.commit);
    } else {
      graph_.Log("merge_raced", last,
                 absl::StrCat("the merge made ", news.commit.substr(0, 10),
                              ", which is not what was verified; it is verified now"));
      HealthOf(*run).LandedUnverified(news.commit);
    }
  }
  std::vector<TaskEntry*> tasks = graph_.TasksOf(last.spec().item_id());
  std::erase_if(tasks, [&](const TaskEntry* task) {
    return task != &last && (!Has(task->id()) || task->record.pull_request().place() == 0);
  });
  for (TaskEntry* task : tasks) {
    Entry& each = entries_.at(task->id());
    each.landing.set_candidate(news.commit);
    Close(each, v1::LANDING_STATE_LANDED);
    graph_.Land(*task, news.commit);
  }
}

void MergeQueue::TakeClosed(Entry& entry) {
  TaskEntry& task = *entry.task;
  v1::Failure failure;
  failure.set_kind(v1::FAILURE_KIND_REJECTED);
  failure.set_summary(absl::StrCat("its pull request ", task.record.pull_request().url(),
                                   " was closed without being merged"));
  graph_.Edit(task, ForgetNumber);
  if (!task.can_redo()) return Return(entry, failure, /*lost_race=*/false);
  Close(entry, v1::LANDING_STATE_WITHDRAWN);
  graph_.Edit(task, [&](v1::Task& record) {
    *record.mutable_failure() = failure;
    record.set_interrupted(true);
    record.set_parked(true);
    record.set_state(v1::TASK_STATE_HELD);
    record.set_pause(v1::PAUSE_INTERRUPTED);
    record.set_reason(absl::StrCat("is parked, because ", failure.summary(), "; `platy resume ",
                                   task.spec().item_id(), "` lets it go on"));
  });
  graph_.Log("task_parked", task, task.record.reason());
}

void MergeQueue::TakeTrouble(Entry& entry, const PullNews& news) {
  Watch& watch = entry.watch;
  const int64_t now_ms = ledger_.now().steady_ms;
  if (watch.stage == Watch::kToMerge) watch.stage = Watch::kChecking;
  if (!watch.down_since_ms) watch.down_since_ms = now_ms;
  const bool lasts = news.kind == PullNews::kFault
                         ? ++watch.faults >= kMostRefusals
                         : now_ms - *watch.down_since_ms >= kLongestOutageMs;
  if (news.kind == PullNews::kFault)
    watch.retry_at_ms = now_ms + (lasts ? kFaultPauseMs : kRefusalPauseMs);
  // One that waits for a person keeps its reason.
  if (entry.task->state() != v1::TASK_STATE_MERGING) return;
  watch.look_at_ms = 0;
  if (lasts) {
    AwaitPerson(entry, news.note + ". The work is kept, and " +
                           CommandThatRuns(entry.task->spec()) + " goes on from there");
  } else {
    Await(entry, "waits for the forge: " + news.note);
  }
}

void MergeQueue::TakeRefusal(Entry& entry, const std::string& why) {
  const std::string url = entry.task->record.pull_request().url();
  if (++entry.watch.refusals >= kMostRefusals)
    return Rest(entry, absl::StrCat("its pull request ", url, " cannot be merged yet: ", why));
  AwaitChecks(entry, "waits for the forge to allow the merge of " + url);
  entry.watch.look_at_ms = ledger_.now().steady_ms + kRefusalPauseMs * entry.watch.refusals;
}

void MergeQueue::Judge(Entry& entry, const PullNews& news) {
  const TaskEntry& task = *entry.task;
  const PullStanding& standing = news.standing;
  const v1::PullRequest& pull = task.record.pull_request();
  const std::string name = "its pull request " + pull.url();
  const bool had_stamp = !entry.watch.stamp.empty();
  const bool has_changed = std::exchange(entry.watch.stamp, news.stamp) != news.stamp && had_stamp;
  if (has_changed) last_change_ms_ = ledger_.now().steady_ms;
  if (TakeRequests(entry, standing)) return;

  const int64_t age_ms = ledger_.now().wall_ms - pull.checks_since();
  const bool has_time = age_ms < task.owner()->settings().timeout_ms();
  const bool is_stacked = pull.base() != entry.landing.branch();
  const bool has_failed = standing.failure.kind() != v1::FAILURE_KIND_UNSPECIFIED;
  if (has_failed && !(standing.has_running_jobs && has_time)) return TakeFailure(entry, standing);
  if (!standing.running.empty() && has_time)
    return AwaitChecks(entry, absl::StrCat(name, " waits for ", Names(standing.running)));
  // A forge may run no checks for a pull request into another branch than the target.
  const bool expects_more = !standing.not_started.empty() && !is_stacked;
  if (age_ms < (expects_more ? kWaitForRequiredMs : standing.has_checks ? 0 : kWaitForAnyCheckMs))
    return AwaitChecks(entry, name + " waits for its checks to begin");
  if (!standing.inherited.empty() && standing.is_behind && !is_stacked && ++entry.laps <= kMostLaps)
    return RebuildItem(entry);

  std::string wait;
  if (!standing.inherited.empty()) {
    wait = absl::StrCat("fails ", Names(standing.inherited), ", but so does ", pull.base());
  } else if (!standing.running.empty() || expects_more) {
    wait = absl::StrCat("has no result yet from ",
                        Names(standing.running.empty() ? standing.not_started : standing.running));
  } else {
    NoteForgeFlake(entry);
    if (!standing.requests.empty()) {
      wait = absl::StrCat("waits for another review by ", OneLine(standing.requests[0].author, 80));
    } else if (is_stacked) {
      wait = "is stacked on " + pull.base() + ", and waits for that to be merged";
    } else if (!standing.hindrance.empty()) {
      wait = standing.hindrance;
    } else if (!task.owner()->record.forge().auto_merge()) {
      wait = "waits for a person to merge it";
    }
  }
  if (wait.empty()) return QueueToMerge(entry, has_changed);
  Rest(entry, absl::StrCat(name, " ", wait));
  // A stamp counts whole seconds, and so may hide a second change.
  if (has_changed) entry.watch.look_at_ms = ledger_.now().steady_ms + kRefusalPauseMs;
}

bool MergeQueue::TakeRequests(Entry& entry, const PullStanding& standing) {
  TaskEntry& task = *entry.task;
  const auto& heard = task.record.pull_request().heard();
  std::vector<ChangeRequest> fresh = standing.requests;
  std::erase_if(fresh, [&](const ChangeRequest& request) {
    return std::count(heard.begin(), heard.end(), request.id) != 0;
  });
  if (fresh.empty() || !task.can_redo()) return false;
  Close(entry, v1::LANDING_STATE_SENT_BACK);
  // A person's no spends no attempt. As guidance it is in every later brief, the reviewer's too.
  graph_.Edit(task, [&](v1::Task& record) {
    for (const ChangeRequest& request : fresh) {
      record.mutable_pull_request()->add_heard(request.id);
      record.add_guidance(absl::StrCat(OneLine(request.author, 80),
                                       " asks for changes to the pull request:\n",
                                       Head(request.text, kLongestRequest)));
    }
    record.set_state(v1::TASK_STATE_QUEUED);
    record.clear_reason();
    record.clear_failures();
    record.clear_approved_commit();
    record.clear_review();
    record.clear_failure();
    record.mutable_failure()->set_kind(v1::FAILURE_KIND_REJECTED);
    record.mutable_failure()->set_summary(absl::StrCat(
        OneLine(fresh[0].author, 80), " asks for changes to ", record.pull_request().url()));
  });
  graph_.Log("task_retrying", task, task.record.failure().summary());
  return true;
}

void MergeQueue::TakeFailure(Entry& entry, const PullStanding& standing) {
  const TaskEntry& task = *entry.task;
  const v1::PullRequest& pull = task.record.pull_request();
  const std::string name = "its pull request " + pull.url();
  // The failure may be one that it has inherited.
  const Stack stack = StackOf(graph_, task);
  if (stack.missing != nullptr) {
    return Rest(entry,
                absl::StrCat(name, " fails, and waits for ", stack.missing->id(), " under it"));
  }
  for (const TaskEntry* other : PullsUnder(graph_, task)) {
    if (other->state() == v1::TASK_STATE_MERGING && other->owner() != nullptr)
      return AwaitChecks(entry, absl::StrCat(name, " waits for the checks of ", other->id()));
  }
  v1::Proposal& proposal = *entry.landing.mutable_proposal();
  if (proposal.failed_runs() == standing.failed_runs) {
    // A restart has come between the failure and the order to run it again.
    AwaitChecks(entry, name + " waits for its checks to run again");
    entry.watch.stage = Watch::kToRerun;
    return;
  }
  if (proposal.failed_runs() == standing.failed_runs + kRunAgain &&
      ledger_.now().wall_ms - pull.checks_since() < kWaitForRequiredMs) {
    return AwaitChecks(entry, name + " waits for its checks to run again");
  }
  proposal.set_failed_runs(standing.failed_runs);
  proposal.set_check_failures(proposal.check_failures() + 1);
  *proposal.mutable_check_failure() = standing.failure;
  const bool has_flakes = !task.owner()->record.flaky().empty();
  if (proposal.check_failures() >= kFailuresToBlame + (has_flakes ? 1 : 0)) {
    return Return(entry, standing.failure, /*lost_race=*/false);
  }
  Save(entry, v1::LANDING_STATE_PROPOSED);
  graph_.Log("pull_request_check_failed", task,
             standing.failure.summary() + "; it runs again before the work is blamed");
  AwaitChecks(entry, name + " waits for its checks to run again");
  entry.watch.stage = Watch::kToRerun;
}

void MergeQueue::NoteForgeFlake(Entry& entry) {
  v1::Proposal& proposal = *entry.landing.mutable_proposal();
  if (proposal.check_failures() == 0) return;
  RunEntry& run = *entry.task->owner();
  run.verifications += proposal.check_failures() + 1;
  NotePass(ledger_, run, entry.task,
           {.commit = entry.task->record.pull_request().head(),
            .failures = proposal.check_failures(),
            .failure = proposal.check_failure()});
  proposal.clear_check_failures();
  proposal.clear_check_failure();
  Save(entry, v1::LANDING_STATE_PROPOSED);
}

void MergeQueue::QueueToMerge(Entry& entry, bool has_changed) {
  const TaskEntry& task = *entry.task;
  const v1::PullRequest& pull = task.record.pull_request();
  Watch& watch = entry.watch;
  // What somebody else pushed has to pass too.
  if (entry.landing.candidate() != pull.head()) return Rebuild(entry);
  if (const TaskEntry* missing = StackOf(graph_, task).missing)
    return Rest(entry, absl::StrCat("its pull request ", pull.url(), " waits for ", missing->id()));
  const bool has_run_again = watch.refusals >= kMostRefusals && task.in_flight();
  if (has_changed || has_run_again) watch.refusals = 0;
  const bool is_overdue = watch.is_enqueued && ledger_.now().wall_ms - pull.checks_since() >
                                                   2 * task.owner()->settings().timeout_ms();
  if (entry.laps > kMostLaps || is_overdue)
    return Rest(entry, "its pull request " + pull.url() + " waits for a person to merge it");
  if (watch.refusals < kMostRefusals) {
    AwaitChecks(entry, watch.is_enqueued
                           ? watch.text
                           : "its pull request " + pull.url() + " waits for its turn to be merged");
  } else {
    Rest(entry, task.record.reason());
  }
  watch.stage = Watch::kToMerge;
}

void MergeQueue::Return(Entry& entry, const v1::Failure& failure, bool lost_race) {
  graph_.SetState(*entry.task, v1::TASK_STATE_MERGING);
  SendBack(entry, failure, lost_race);
}

// Checks do not change a pull request's stamp, so these two say when to look in any case: the less
// often, the longer ago they began.
void MergeQueue::AwaitChecks(Entry& entry, const std::string& text) {
  const int64_t age_ms = ledger_.now().wall_ms - entry.task->record.pull_request().checks_since();
  entry.watch.stage = Watch::kChecking;
  entry.watch.look_at_ms = ledger_.now().steady_ms + std::clamp<int64_t>(age_ms / 10, 1000, 60'000);
  Await(entry, text);
}

void MergeQueue::Rest(Entry& entry, const std::string& reason) {
  const int64_t age_ms = ledger_.now().wall_ms - entry.task->record.pull_request().checks_since();
  entry.watch.stage = Watch::kChecking;
  entry.watch.look_at_ms = ledger_.now().steady_ms + std::clamp<int64_t>(age_ms, 5000, 3'600'000);
  AwaitPerson(entry, reason);
}

void MergeQueue::Await(Entry& entry, const std::string& text) {
  entry.watch.text = text;
  if (entry.task->state() != v1::TASK_STATE_MERGING && !entry.task->record.outdated())
    graph_.SetState(*entry.task, v1::TASK_STATE_MERGING);
}

void MergeQueue::AwaitPerson(Entry& entry, const std::string& reason) {
  TaskEntry& task = *entry.task;
  if (task.record.outdated() ||
      (task.state() == v1::TASK_STATE_BLOCKED && task.record.reason() == reason)) {
    return;
  }
  graph_.SetState(task, v1::TASK_STATE_BLOCKED, std::string(reason));
  graph_.Log("landing_blocked", task, task.record.reason());
}

}  // namespace platy
