// Landing through pull requests: proposing work that has passed, keeping stacks in order, and
// deciding what to ask the forge. merge_queue_news.cc acts on the answers.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "coordinator/rules/merge_queue/clearance.h"
#include "coordinator/rules/merge_queue/merge_queue.h"
#include "coordinator/rules/merge_queue/pull_stack.h"

namespace platy {
namespace {

// Between rounds that only look. The pause grows while nothing happens.
constexpr int64_t kShortestForgePauseMs = 1000;
constexpr int64_t kLongestForgePauseMs = 30'000;
// So that a round is short, and what has to be published does not wait for long.
constexpr int kMostDueLooks = 20;
// How long an item keeps its turn to be merged while no agent starts on it.
constexpr int64_t kWaitForAgentMs = 10'000;

std::string WaitForStack(const TaskEntry& task, const TaskEntry& missing) {
  return task.record.waits_for_merge()
             ? "the pull requests that it builds on conflict; it goes on when one is merged"
             : absl::StrCat("is done, and waits for ", missing.id(), ", which it builds on");
}

}  // namespace

RunEntry* MergeQueue::PullRun() const {
  for (const auto& [run_id, health] : health_) {
    if (health.run().running() && health.run().uses_pull_requests()) return &health.run();
  }
  return nullptr;
}

bool MergeQueue::IsFollowed(const Entry& entry) {
  const RunEntry* run = entry.task->owner();
  return run != nullptr && run->running() && run->uses_pull_requests();
}

void MergeQueue::PrepareProposal(Entry& entry) {
  const Stack stack = StackOf(graph_, *entry.task);
  const v1::PullRequest& pull = entry.task->record.pull_request();
  v1::Proposal& proposal = *entry.landing.mutable_proposal();
  const std::vector<std::string> heads = stack.Heads();
  proposal.mutable_under()->Assign(heads.begin(), heads.end());
  proposal.set_is_last(stack.is_last);
  proposal.set_kept(pull.kept());
  proposal.set_onto(pull.kept().empty() ? "" : pull.head());
  entry.landing.clear_parent();
  entry.trial.batched = false;
}

void MergeQueue::ProposePassed() {
  for (size_t index = 0; index < chain_.size() && chain_[index]->landing.has_proposal();) {
    Entry& entry = *chain_[index];
    const TaskEntry& task = *entry.task;
    const Stack stack = StackOf(graph_, task);
    if (Passed()[index] && stack.missing == nullptr && stack.IsAsIn(entry.landing.proposal()) &&
        ClearanceOf(task.owner()->record, task.record, entry.landing) == Clearance::kCleared) {
      Propose(entry);
    } else {
      ++index;
    }
  }
}

void MergeQueue::Propose(Entry& entry) {
  TaskEntry& task = *entry.task;
  const v1::Landing& landing = entry.landing;
  const bool is_last = landing.proposal().is_last();
  Detach(entry);
  proposed_[landing.ticket()] = &entry;
  entry.watch = {.text = "verified; its pull request is being opened or updated"};
  window_ = std::min(window_ + 1, task.owner()->settings().verifiers());

  v1::PullRequest pull = task.record.pull_request();
  int last_place = 0;
  for (TaskEntry* other : graph_.TasksOf(task.spec().item_id())) {
    const v1::PullRequest& theirs = other->record.pull_request();
    last_place = std::max(last_place, theirs.place());
    if (other == &task || !is_last || theirs.number() == 0) continue;
    // The item's plan has grown since its pull request was opened.
    pull.set_number(theirs.number());
    pull.set_url(theirs.url());
    pull.mutable_heard()->MergeFrom(theirs.heard());
    pull.mutable_unconfirmed()->MergeFrom(theirs.unconfirmed());
    graph_.Edit(*other, [](v1::Task& record) { record.mutable_pull_request()->clear_number(); });
  }
  if (pull.place() == 0) pull.set_place(last_place + 1);
  pull.set_branch(PullBranchOf(task.spec()));
  pull.clear_folded();
  if (is_last) {
    pull.add_unconfirmed(landing.candidate());
  } else {
    if (pull.number() != 0) pull.add_unconfirmed(pull.head());
    pull.set_head(landing.candidate());
    pull.set_parent(landing.parent());
  }
  Save(entry, is_last ? v1::LANDING_STATE_PUBLISHING : v1::LANDING_STATE_PROPOSED);
  graph_.Edit(task, [&](v1::Task& record) {
    *record.mutable_pull_request() = std::move(pull);
    record.set_proposed(!is_last);
    // It has had its turn.
    record.clear_contested_paths();
    record.clear_races_lost();
  });
  if (is_last) return;
  graph_.SetState(task, v1::TASK_STATE_BLOCKED,
                  "is done, and lands with the pull request of its item's last task");
  graph_.Log("task_proposed", task, task.record.reason());
}

void MergeQueue::Restack() {
  if (PullRun() == nullptr) return;
  // What is built again is missing for those on top of it.
  for (bool again = true; std::exchange(again, false);) {
    for (auto& [task_id, entry] : entries_) {
      if (IsFollowed(entry) && !IsMoving(task_id)) again |= Restack(entry);
    }
  }
}

bool MergeQueue::Restack(Entry& entry) {
  const TaskEntry& task = *entry.task;
  const Stack stack = StackOf(graph_, task);
  const bool is_stale = stack.missing == nullptr && !stack.IsAsIn(entry.landing.proposal());
  if (proposed_.count(entry.landing.ticket()) != 0) {
    if (task.record.pull_request().folded()) {
      if (!StepFor(entry, /*may_merge=*/false)) {
        if (task.state() == v1::TASK_STATE_MERGING)
          AwaitPerson(entry,
                      "its pull request was merged into another; it waits for the work under it");
      } else if (!entry.watch.down_since_ms) {
        Await(entry, "what it was merged into has landed; it is being looked for on the branch");
      }
      return false;
    }
    const bool is_publishing = entry.landing.state() == v1::LANDING_STATE_PUBLISHING;
    if ((is_publishing && entry.watch.order_id != 0) ||
        !(is_stale || (is_publishing && stack.missing != nullptr))) {
      return false;
    }
    // What has failed a check may yet go back to its agent, so it is too early to follow it.
    const auto is_in_doubt = [&](const TaskEntry* other) {
      return other->in_flight() && Has(other->id()) &&
             LandingOf(other->id()).proposal().check_failures() > 0;
    };
    if (!is_publishing && std::any_of(stack.under.begin(), stack.under.end(), is_in_doubt))
      return false;
    Rebuild(entry);
    return true;
  }
  if (entry.landing.state() == v1::LANDING_STATE_BLOCKED) {
    if (entry.landing.obstacle() == v1::OBSTACLE_STACK && stack.missing == nullptr)
      Unblock(task.id());
  } else if (stack.missing != nullptr) {
    Block(entry, v1::OBSTACLE_STACK, WaitForStack(task, *stack.missing));
  } else if (is_stale && (building_ == &entry || InChain(task.id()))) {
    Rebuild(entry);
  }
  return false;
}

void MergeQueue::Rebuild(Entry& entry) {
  Detach(entry);
  entry.watch = {};
  waiting_[entry.landing.ticket()] = &entry;
  Save(entry, v1::LANDING_STATE_QUEUED);
  graph_.Edit(*entry.task, [](v1::Task& record) {
    record.set_state(v1::TASK_STATE_MERGING);
    if (!record.outdated()) record.clear_reason();
    record.clear_proposed();
  });
}

void MergeQueue::RebuildItem(const Entry& entry) {
  for (const TaskEntry* task : graph_.TasksOf(entry.task->spec().item_id())) {
    if (task->record.proposed() || task == entry.task) Rebuild(entries_.at(task->id()));
  }
}

void MergeQueue::LookAgain(Entry& entry) {
  const TaskEntry& task = *entry.task;
  if (!entry.landing.proposal().is_last()) {
    // Until it is pushed, only this clone has its commit.
    const std::vector<TaskEntry*> parts = graph_.TasksOf(task.spec().item_id());
    if (std::none_of(parts.begin(), parts.end(), [](const TaskEntry* part) {
          return !part->record.pull_request().url().empty();
        })) {
      Rebuild(entry);
    }
    return;
  }
  entry.watch = {.order_id = entry.watch.order_id,
                 .is_merging = entry.watch.is_merging,
                 .base = entry.watch.base};
  entry.laps = 0;
  round_at_ms_ = 0;
  Await(entry, "waits for the forge to say how its pull request stands");
}

std::optional<PullOrder::Step> MergeQueue::StepFor(const Entry& entry, bool may_merge) const {
  const TaskEntry& task = *entry.task;
  if (!entry.landing.proposal().is_last()) return std::nullopt;
  const bool is_followed = IsFollowed(entry);
  if (entry.landing.state() == v1::LANDING_STATE_PUBLISHING)
    return is_followed ? std::optional(PullOrder::kPublish) : std::nullopt;
  if (task.record.pull_request().folded()) {
    // Whether its work has reached the branch is known once nothing is under it.
    const std::vector<const TaskEntry*> under = StackOf(graph_, task).under;
    const bool is_free = std::all_of(under.begin(), under.end(), [&](const TaskEntry* other) {
      return other->spec().item_id() == task.spec().item_id() && other->record.proposed();
    });
    return is_followed && is_free && PullsUnder(graph_, task).empty()
               ? std::optional(PullOrder::kLook)
               : std::nullopt;
  }
  if (is_followed && entry.watch.stage == Watch::kToRerun) return PullOrder::kRerun;
  if (is_followed && entry.watch.stage == Watch::kToMerge && may_merge &&
      (turn_item_.empty() || turn_item_ == task.spec().item_id())) {
    return PullOrder::kMerge;
  }
  return PullOrder::kLook;
}

PullOrder MergeQueue::OrderFor(Entry& entry, PullOrder::Step step) {
  const TaskEntry& task = *entry.task;
  entry.watch.order_id = ++last_order_id_;
  entry.watch.is_merging = step == PullOrder::kMerge;
  PullOrder order = {.id = entry.watch.order_id,
                     .step = step,
                     .task = task.record,
                     .landing = entry.landing,
                     .base = entry.landing.branch(),
                     .stamp = entry.watch.stamp,
                     .tip = entry.watch.tip};
  if (step != PullOrder::kPublish) return order;
  for (const TaskEntry* other : PullsUnder(graph_, task)) {
    order.base = other->record.pull_request().branch();
    order.stacked_on.push_back(other->record.pull_request().url());
  }
  entry.watch.base = order.base;
  for (const TaskEntry* part : graph_.TasksOf(task.spec().item_id())) {
    if (part != &task && part->record.proposed()) order.earlier_parts.push_back(part->record);
  }
  return order;
}

// Work that is redone because it has lost a race keeps its turn, or it could lose the next one too.
void MergeQueue::EndTurnIfOver() {
  const int64_t now_ms = ledger_.now().steady_ms;
  bool is_about_to_start = false;
  for (const TaskEntry* task : graph_.TasksOf(turn_item_)) {
    const bool is_redone =
        task->record.races_lost() > 0 && task->record.failure().conflicts_size() > 0;
    if (task->owner() == nullptr) continue;
    if (task->state() == v1::TASK_STATE_MERGING || (is_redone && task->in_flight())) {
      turn_ends_ms_ = now_ms + kWaitForAgentMs;
      return;
    }
    is_about_to_start |= is_redone && task->startable();
  }
  if (!is_about_to_start || now_ms >= turn_ends_ms_) turn_item_.clear();
}

void MergeQueue::StartRound() {
  const RunEntry* run = PullRun();
  const int64_t now_ms = ledger_.now().steady_ms;
  if (run == nullptr || is_in_round_ || now_ms < back_off_until_ms_) return;
  EndTurnIfOver();

  std::vector<std::pair<Entry*, PullOrder::Step>> steps;
  bool may_merge = true;
  bool is_urgent = false;
  for (const auto& [ticket, entry] : proposed_) {
    const std::optional<PullOrder::Step> step = StepFor(*entry, may_merge);
    if (!step || now_ms < entry->watch.retry_at_ms) continue;
    may_merge &= step != PullOrder::kMerge;
    is_urgent |= step != PullOrder::kLook;
    steps.emplace_back(entry, *step);
  }
  if (now_ms < round_at_ms_ && !is_urgent) return;
  round_at_ms_ = now_ms + kShortestForgePauseMs;
  if (steps.empty()) return;
  // Looks go last, and the one that has been due for longest first.
  std::stable_sort(steps.begin(), steps.end(), [](const auto& a, const auto& b) {
    const auto key = [](const auto& each) {
      return std::pair(each.second == PullOrder::kLook,
                       each.second == PullOrder::kLook ? each.first->watch.look_at_ms : 0);
    };
    return key(a) < key(b);
  });

  AskForge ask;
  *ask.run.mutable_settings() = run->settings();
  *ask.run.mutable_forge() = run->record.forge();
  *ask.run.mutable_author() = run->record.author();
  *ask.run.mutable_committer() = run->record.committer();
  ask.run.set_commit_subject(run->record.commit_subject());
  int due = 0;
  for (const auto& [entry, step] : steps) {
    PullOrder& order = ask.orders.emplace_back(OrderFor(*entry, step));
    // The last answer came while no run followed it, and one has taken it over since.
    const bool was_unheard = entry->watch.look_at_ms == INT64_MAX && IsFollowed(*entry) &&
                             entry->task->state() == v1::TASK_STATE_MERGING;
    if (step == PullOrder::kLook)
      order.is_due = (entry->watch.look_at_ms <= now_ms || was_unheard) && ++due <= kMostDueLooks;
  }
  is_in_round_ = true;
  ledger_.Emit(std::move(ask));
}

void MergeQueue::RoundEnded() {
  const int64_t now_ms = ledger_.now().steady_ms;
  is_in_round_ = false;
  const bool had_outage = std::exchange(had_outage_, false);
  back_off_ms_ =
      had_outage ? std::clamp(back_off_ms_ * 2, kShortestForgePauseMs, kLongestForgePauseMs) : 0;
  back_off_until_ms_ = now_ms + back_off_ms_;
  if (!last_change_ms_) last_change_ms_ = now_ms;
  round_at_ms_ = now_ms + std::clamp((now_ms - *last_change_ms_) / 10, kShortestForgePauseMs,
                                     kLongestForgePauseMs);
  for (const auto& [ticket, entry] : proposed_) {
    if (!StepFor(*entry, /*may_merge=*/false)) continue;
    const int64_t due_ms = std::max(entry->watch.look_at_ms, entry->watch.retry_at_ms);
    round_at_ms_ = std::clamp(due_ms, now_ms + kShortestForgePauseMs, round_at_ms_);
  }
}

std::optional<int64_t> MergeQueue::NextRound() const {
  if (proposed_.empty() || is_in_round_ || PullRun() == nullptr) return std::nullopt;
  return std::max(round_at_ms_, back_off_until_ms_);
}

}  // namespace platy
