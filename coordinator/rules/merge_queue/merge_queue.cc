// Building candidates and moving the branch. merge_queue_checks.cc verifies them.
#include "coordinator/rules/merge_queue/merge_queue.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "coordinator/rules/merge_queue/clearance.h"
#include "coordinator/rules/merge_queue/pull_stack.h"

namespace platy {
namespace {

constexpr int kLargestBatch = 8;
// Bounds the candidates that one failure throws away.
constexpr size_t kLongestChain = 128;
constexpr int64_t kProbeIntervalMs = 500;

bool IsWanted(const TaskEntry& task) { return task.owner() != nullptr && task.owner()->running(); }

}  // namespace

void MergeQueue::Welcome(RunEntry& run, bool is_new) {
  health_.try_emplace(run.id(), ledger_, pool_, run, is_new, run.last_landed);
}

void MergeQueue::TakeLeave(const RunEntry& run) {
  Suspend(run);
  health_.erase(run.id());
}

void MergeQueue::Enqueue(TaskEntry& task, v1::Landing landing) {
  landing.set_ticket(ledger_.last_event());
  Entry& entry = entries_[task.id()] = {std::move(landing), &task};
  waiting_[entry.landing.ticket()] = &entry;
  Save(entry, v1::LANDING_STATE_QUEUED);
}

void MergeQueue::Restore(const std::vector<v1::Landing>& landings) {
  std::map<std::string, Entry*> moving_by_parent;
  std::set<std::string> moving_candidates;
  for (const v1::Landing& landing : landings) {
    Entry& entry = entries_[landing.task_id()] = {landing, graph_.Find(landing.task_id())};
    if (landing.state() == v1::LANDING_STATE_MOVING) {
      moving_by_parent[landing.parent()] = &entry;
      moving_candidates.insert(landing.candidate());
    } else if (landing.state() == v1::LANDING_STATE_BLOCKED) {
      blocked_[landing.ticket()] = &entry;
    } else if (landing.state() == v1::LANDING_STATE_PUBLISHING ||
               landing.state() == v1::LANDING_STATE_PROPOSED) {
      proposed_[landing.ticket()] = &entry;
    } else {
      waiting_[landing.ticket()] = &entry;
    }
  }
  auto link = std::find_if(moving_by_parent.begin(), moving_by_parent.end(), [&](const auto& pair) {
    return moving_candidates.count(pair.first) == 0;
  });
  for (; link != moving_by_parent.end();
       link = moving_by_parent.find(link->second->landing.candidate())) {
    link->second->trial.candidate.passed = true;
    chain_.push_back(link->second);
  }
  StartMove(/*is_repeat=*/true);
}

void MergeQueue::Withdraw(const std::string& task_id) {
  if (Has(task_id)) Close(entries_.at(task_id), v1::LANDING_STATE_WITHDRAWN);
}

void MergeQueue::SendBack(const std::string& task_id, const v1::Failure& failure) {
  SendBack(entries_.at(task_id), failure, /*lost_race=*/false);
}

void MergeQueue::Suspend(const RunEntry& run) {
  if (chain_run_ == run.id()) Truncate(moving_);
  HealthOf(run).Stop();
}

void MergeQueue::Unblock(const std::string& task_id) {
  if (!Has(task_id)) return;
  Entry& entry = entries_.at(task_id);
  if (blocked_.erase(entry.landing.ticket()) == 0) return;
  waiting_[entry.landing.ticket()] = &entry;
  entry.verifiers_lost = 0;
  entry.landing.clear_obstacle();
  Save(entry, v1::LANDING_STATE_QUEUED);
  graph_.SetState(*entry.task, v1::TASK_STATE_MERGING);
}

void MergeQueue::TakeUp(const std::string& task_id, bool with_pull_requests) {
  Entry& entry = entries_.at(task_id);
  if (proposed_.count(entry.landing.ticket()) == 0) return Unblock(task_id);
  if (!with_pull_requests) return Rebuild(entry);
  if (!entry.task->record.pull_request().folded()) LookAgain(entry);
}

void MergeQueue::Built(int64_t build_id, const BuildResult& result) {
  if (building_ == nullptr || build_id != build_id_) return;
  Entry& entry = *std::exchange(building_, nullptr);
  TaskEntry& task = *entry.task;
  switch (result.kind) {
    case BuildResult::kBuilt:
      entry.paths = result.paths;
      if (TurnHolder(entry) == nullptr) Accept(entry, result);
      break;
    case BuildResult::kRejected:
      SendBack(entry, result.failure, /*lost_race=*/!result.failure.conflicts().empty());
      break;
    case BuildResult::kDeferred:
      if (!chain_.empty()) entry.deferred_behind = chain_.back()->task->id();
      break;
    case BuildResult::kUnchanged:
    case BuildResult::kAlreadyLanded:
      // Work that has never had a candidate is not what the pull request held.
      if (result.kind == BuildResult::kAlreadyLanded && task.record.pull_request().number() != 0 &&
          entry.landing.candidate().empty())
        WarnOfOvertakenWork(entry);
      Close(entry, v1::LANDING_STATE_WITHDRAWN);
      graph_.Edit(task, [&](v1::Task& record) {
        record.set_unchanged(result.kind == BuildResult::kUnchanged);
      });
      graph_.Land(task, "");
      break;
    case BuildResult::kBlocked:
      if (result.obstacle == v1::OBSTACLE_STACK) graph_.WaitForMerge(task);
      Block(entry, result.obstacle, result.note);
      break;
  }
}

void MergeQueue::Accept(Entry& entry, const BuildResult& result) {
  TaskEntry& task = *entry.task;
  waiting_.erase(entry.landing.ticket());
  entry.landing.set_candidate(result.candidate);
  entry.landing.set_parent(result.parent);
  const bool is_proposal = entry.landing.has_proposal();
  if (is_proposal) entry.landing.mutable_proposal()->set_tip(result.tip);
  graph_.Claim(task, result.paths);

  Trial& trial = entry.trial;
  trial.candidate.commit = result.candidate;
  // A person who closes an item changes no file, and the branch need not pass for that.
  const bool is_empty_by_request = !entry.landing.has_work() && !entry.landing.already_done();
  trial.candidate.passed = task.owner()->settings().verify().empty() ||
                           (is_empty_by_request && (is_proposal || chain_.empty() ||
                                                    chain_.back()->trial.candidate.passed));
  const bool is_decided =
      !entry.landing.altered().empty() || task.record.approved_commit() == SubjectOf(entry.landing);
  if (!trial.candidate.passed && !is_decided && !result.strict_candidate.empty()) {
    trial.strict.commit = result.strict_candidate;
    trial.protected_paths = result.protected_paths;
    trial.batched = false;
  }
  chain_.push_back(&entry);
  if (!result.note.empty()) graph_.Log("scope_warning", task, result.note);
}

void MergeQueue::Moved(const MoveResult& result) {
  const size_t count = std::exchange(moving_, 0);
  if (result.kind != MoveResult::kMoved) {
    for (size_t i = 0; i < count; ++i) Save(*chain_[i], v1::LANDING_STATE_QUEUED);
    if (result.kind == MoveResult::kTipChanged && count > 0) {
      graph_.Log("candidate_outdated", *chain_.front()->task,
                 "the branch moved; building and verifying again");
    }
    Truncate(0);
    for (const auto& [task_id, reason] : result.blocked)
      Block(entries_.at(task_id), result.obstacle, reason);
    return;
  }
  if (!result.warning.empty())
    graph_.Log("checkout_warning", *chain_.front()->task, result.warning);
  const std::string tip = chain_[count - 1]->landing.candidate();
  RunEntry* const run = chain_.front()->task->owner();
  for (size_t i = 0; i < count; ++i) {
    Entry& entry = *chain_.front();
    chain_.pop_front();
    TaskEntry& task = *entry.task;
    const std::string commit = entry.landing.candidate();
    Close(entry, v1::LANDING_STATE_LANDED);
    graph_.Land(task, commit);
    ++window_;
    batch_limit_ = std::min(batch_limit_ + 1, kLargestBatch);
  }
  if (run == nullptr) return;
  HealthOf(*run).Landed(tip);
  UnblockBroken(*run);
}

void MergeQueue::Advance() {
  MakeCharges();
  JudgeFirst();
  for (auto& [run_id, health] : health_) health.Advance();
  AskPeople();
  ProposePassed();
  Restack();
  StartMove();
  StartBuild();
  StartVerifications();
  Probe();
  StartRound();
}

std::optional<int64_t> MergeQueue::NextDeadline() const {
  std::optional<int64_t> next;
  if (std::any_of(blocked_.begin(), blocked_.end(),
                  [](const auto& pair) { return IsWanted(*pair.second->task); })) {
    next = probe_at_ms_;
  }
  if (const auto due = NextRound()) next = std::min(next.value_or(*due), *due);
  for (const auto& [run_id, health] : health_) {
    if (const auto due = health.NextDeadline()) next = std::min(next.value_or(*due), *due);
  }
  return next;
}

bool MergeQueue::IsMoving(const std::string& task_id) const {
  return Has(task_id) && (LandingOf(task_id).state() == v1::LANDING_STATE_MOVING ||
                          entries_.at(task_id).watch.is_merging);
}

bool MergeQueue::AwaitsPerson(const std::string& task_id) const {
  return Has(task_id) && LandingOf(task_id).obstacle() == v1::OBSTACLE_REVIEW;
}

bool MergeQueue::IsMovingFor(const RunEntry& run) const {
  return (moving_ > 0 && chain_.front()->task->owner() == &run) ||
         std::any_of(proposed_.begin(), proposed_.end(), [&](const auto& pair) {
           return pair.second->watch.is_merging && pair.second->task->owner() == &run;
         });
}

bool MergeQueue::IsMoveOutdated() const {
  return std::any_of(chain_.begin(), chain_.begin() + static_cast<std::ptrdiff_t>(moving_),
                     [](const Entry* entry) { return entry->task->record.outdated(); });
}

bool MergeQueue::WaitsForRemote(const RunEntry& run) const {
  return std::any_of(blocked_.begin(), blocked_.end(), [&](const auto& pair) {
    return pair.second->landing.obstacle() == v1::OBSTACLE_REMOTE &&
           pair.second->task->owner() == &run;
  });
}

std::vector<TaskEntry*> MergeQueue::DueForReview() const {
  std::vector<TaskEntry*> due;
  if (chain_.size() == moving_ || health_.at(chain_run_).run().settings().reviewer().empty())
    return due;
  const std::vector<bool> passed = Passed();
  for (size_t i = moving_; i < chain_.size(); ++i) {
    TaskEntry* task = chain_[i]->task;
    if (passed[i] && ClearanceOf(task->owner()->record, task->record, chain_[i]->landing) ==
                         Clearance::kNeedsReviewer) {
      due.push_back(task);
    }
  }
  return due;
}

std::string MergeQueue::Describe(const std::string& task_id) const {
  const Entry& entry = entries_.at(task_id);
  const TaskEntry& task = *entry.task;
  if (proposed_.count(entry.landing.ticket()) != 0) return entry.watch.text;
  if (IsMoving(task_id)) return "verified; the branch is being moved";
  if (const BranchHealth* health =
          health_.count(task.owner()->id()) != 0 ? &HealthOf(*task.owner()) : nullptr;
      health != nullptr && health->is_down()) {
    return "waits in the merge queue for " + health->Wait();
  }
  if (!InChain(task_id)) {
    if (const TaskEntry* holder = TurnHolder(entry)) {
      return absl::StrCat("waits for ", holder->id(),
                          ", whose turn it is to change the same files");
    }
    return InChain(entry.deferred_behind)
               ? "conflicts with a change ahead in the merge queue; waits to see if that lands"
               : "waits in the merge queue";
  }
  const Trial& trial = entry.trial;
  if (trial.candidate.passed) {
    if (!trial.strict.commit.empty() && !trial.strict.passed) {
      return "verified; is being verified again with the branch's versions of the protected files";
    }
    return ClearanceOf(task.owner()->record, task.record, entry.landing) ==
                   Clearance::kNeedsReviewer
               ? "verified; waits for the reviewer"
               : "verified; waits for the changes ahead in the merge queue";
  }
  if (trial.candidate.failures > 0) {
    return "failed verification; it and what is under it are being verified again before it is "
           "blamed";
  }
  return trial.candidate.running()
             ? "is being verified"
             : "waits in the merge queue for a verifier, or for its batch to be verified";
}

void MergeQueue::StartBuild() {
  if (building_ != nullptr || chain_.size() >= kLongestChain) return;
  if (!chain_.empty() &&
      (chain_.back()->landing.has_proposal()
           ? CountUnresolved() >= chain_.back()->task->owner()->settings().verifiers()
           : chain_.back()->trial.ends_chain)) {
    return;
  }
  const auto next = std::find_if(waiting_.begin(), waiting_.end(), [&](const auto& pair) {
    const Entry& entry = *pair.second;
    return IsWanted(*entry.task) && !InChain(entry.deferred_behind) && TurnHolder(entry) == nullptr;
  });
  if (next == waiting_.end()) return;
  Entry& entry = *next->second;
  const RunEntry& run = *entry.task->owner();
  if (run.id() != chain_run_) {
    // Another run may verify with other commands, so nothing carries over.
    if (!chain_.empty()) return;
    chain_run_ = run.id();
    window_ = run.settings().verifiers();
    batch_limit_ = kLargestBatch;
  }
  building_ = &entry;
  entry.deferred_behind.clear();
  // A commit says how it was verified, so that is decided before it is made.
  entry.trial.batched =
      !entry.landing.already_done() &&
      (CountUnresolved() >=
           std::min({window_, run.settings().verifiers(),
                     std::max(pool_.Capacity(run.id(), v1::JOB_KIND_VERIFICATION), 1)}) ||
       std::ssize(waiting_) > run.settings().verifiers() || HealthOf(run).hangs());
  entry.landing.set_remote(run.settings().remote());
  entry.landing.set_unverified(run.settings().verify().empty());
  entry.landing.set_parent(chain_.empty() ? "" : chain_.back()->landing.candidate());
  if (run.uses_pull_requests()) {
    PrepareProposal(entry);
  } else {
    entry.landing.clear_proposal();
  }
  ledger_.Emit(BuildCandidate{++build_id_, entry.landing, SpecWithReach(graph_, *entry.task),
                              SiblingsOf(entry), run.settings(), run.record.author(),
                              run.record.committer(), entry.trial.batched,
                              run.record.commit_subject(), entry.task->record.answer()});
}

// Only work that has passed is shown to a person. Once approved, it is built and verified again.
void MergeQueue::AskPeople() {
  const std::vector<bool> passed = Passed();
  std::vector<Entry*> due;
  for (size_t i = moving_; i < chain_.size() && passed[i]; ++i) {
    const TaskEntry& task = *chain_[i]->task;
    if (ClearanceOf(task.owner()->record, task.record, chain_[i]->landing) ==
        Clearance::kNeedsPerson) {
      due.push_back(chain_[i]);
    }
  }
  for (Entry* entry : due) {
    TaskEntry& task = *entry->task;
    const std::string subject = SubjectOf(entry->landing);
    Block(*entry, v1::OBSTACLE_REVIEW, DescribeQuestion(task.record, entry->landing));
    graph_.Ask(task, kReviewScope,
               entry->landing.already_done() ? "asks to close with no change"
                                             : "asks to land " + subject.substr(0, 10),
               task.spec().title(), subject);
  }
}

void MergeQueue::StartMove(bool is_repeat) {
  if (moving_ > 0 || (!chain_.empty() && chain_.front()->landing.has_proposal())) return;
  const std::vector<bool> passed = Passed();
  for (size_t i = 0; i < chain_.size() && passed[i]; ++i) {
    const TaskEntry& task = *chain_[i]->task;
    if (!is_repeat &&
        ClearanceOf(task.owner()->record, task.record, chain_[i]->landing) != Clearance::kCleared)
      break;
    if (chain_[i]->trial.candidate.passed) moving_ = i + 1;
  }
  if (moving_ == 0) return;
  MoveBranch move = {.is_repeat = is_repeat};
  for (size_t i = 0; i < moving_; ++i) {
    Save(*chain_[i], v1::LANDING_STATE_MOVING);
    move.landings.push_back(chain_[i]->landing);
    move.tasks.push_back(chain_[i]->task->spec());
  }
  ledger_.Emit(std::move(move));
}

void MergeQueue::Probe() {
  if (blocked_.empty() || ledger_.now().steady_ms < probe_at_ms_) return;
  probe_at_ms_ = ledger_.now().steady_ms + kProbeIntervalMs;
  for (const auto& [ticket, entry] : blocked_) {
    const v1::Obstacle obstacle = entry->landing.obstacle();
    if (!IsWanted(*entry->task) || obstacle == v1::OBSTACLE_REVIEW ||
        obstacle == v1::OBSTACLE_STACK)
      continue;
    ledger_.Emit(ProbeLanding{entry->landing});
  }
}

void MergeQueue::UnblockBroken(const RunEntry& run) {
  for (const auto& [ticket, entry] : std::map(blocked_)) {
    if (entry->landing.obstacle() == v1::OBSTACLE_BROKEN_BRANCH && entry->task->owner() == &run) {
      Unblock(entry->task->id());
    }
  }
}

std::map<std::string, bool> MergeQueue::SiblingsOf(const Entry& entry) const {
  const TaskEntry& task = *entry.task;
  std::map<std::string, bool> siblings;
  for (const TaskEntry* other : graph_.TasksOf(task.spec().item_id())) {
    if (other == &task) continue;
    siblings[other->id()] =
        other->state() == v1::TASK_STATE_LANDED ||
        (entry.landing.has_proposal() ? entry.landing.proposal().is_last() : InChain(other->id()));
  }
  return siblings;
}

bool MergeQueue::InChain(const std::string& task_id) const {
  return !task_id.empty() && std::any_of(chain_.begin(), chain_.end(), [&](const Entry* entry) {
    return entry->task->id() == task_id;
  });
}

const TaskEntry* MergeQueue::TurnHolder(const Entry& entry) const {
  if (entry.paths.empty()) return nullptr;
  // Two tasks that each have a turn must not wait for each other.
  const bool has_turn = !entry.task->record.contested_paths().empty();
  return graph_.FindTurnHolder(entry.paths, [&](const TaskEntry& other) {
    return other.state() == v1::TASK_STATE_RUNNING ||
           (!has_turn && Has(other.id()) && !InChain(other.id()));
  });
}

void MergeQueue::Truncate(size_t index) {
  building_ = nullptr;
  for (; chain_.size() > index; chain_.pop_back()) {
    ResetChecks(*chain_.back());
    chain_.back()->trial = {};
    waiting_[chain_.back()->landing.ticket()] = chain_.back();
  }
}

void MergeQueue::Detach(Entry& entry) {
  const auto position = std::find(chain_.begin(), chain_.end(), &entry);
  if (position != chain_.end() && entry.landing.has_proposal()) {
    ResetChecks(entry);
    entry.trial = {};
    chain_.erase(position);
  } else if (position != chain_.end()) {
    Truncate(position - chain_.begin());
  }
  if (building_ == &entry) building_ = nullptr;
  waiting_.erase(entry.landing.ticket());
  blocked_.erase(entry.landing.ticket());
  proposed_.erase(entry.landing.ticket());
}

void MergeQueue::Block(Entry& entry, v1::Obstacle obstacle, const std::string& reason) {
  entry.landing.set_obstacle(obstacle);
  Detach(entry);
  blocked_[entry.landing.ticket()] = &entry;
  probe_at_ms_ = ledger_.now().steady_ms + kProbeIntervalMs;
  Save(entry, v1::LANDING_STATE_BLOCKED);
  graph_.SetState(*entry.task, v1::TASK_STATE_BLOCKED, reason);
  // That usually passes in a moment, and what it waits for has its own events.
  if (obstacle != v1::OBSTACLE_STACK) graph_.Log("landing_blocked", *entry.task, reason);
}

void MergeQueue::SendBack(Entry& entry, const v1::Failure& failure, bool lost_race) {
  TaskEntry& task = *entry.task;
  *entry.landing.mutable_failure() = failure;
  Close(entry, v1::LANDING_STATE_SENT_BACK);
  // The same commit could come back with another base, and so be another change.
  graph_.Edit(task, [](v1::Task& record) {
    record.clear_approved_commit();
    if (record.has_review()) record.mutable_review()->clear_work_commit();
  });
  if (lost_race) return graph_.Redo(task, failure);
  graph_.Fail(task, failure);
}

void MergeQueue::Close(Entry& entry, v1::LandingState state) {
  Detach(entry);
  Save(entry, state);
  entries_.erase(entry.task->id());
}

void MergeQueue::Save(Entry& entry, v1::LandingState state) {
  entry.landing.set_state(state);
  ledger_.Put(entry.landing, entry.task->spec().item_id());
}

}  // namespace platy
