#include "coordinator/state/merge_queue.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace platy {
namespace {

constexpr int kLargestBatch = 8;
// Bounds the candidates that one failure throws away.
constexpr size_t kLongestChain = 128;
constexpr int kMostVerifiersLost = 5;
constexpr int64_t kProbeIntervalMs = 500;

bool IsWanted(const TaskEntry& task) { return task.owner() != nullptr && task.owner()->running(); }

bool WasCutShort(const v1::Failure& failure) {
  return failure.kind() == v1::FAILURE_KIND_LOST || failure.kind() == v1::FAILURE_KIND_INTERRUPTED;
}

}  // namespace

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
    } else {
      waiting_[landing.ticket()] = &entry;
    }
  }
  auto link = std::find_if(moving_by_parent.begin(), moving_by_parent.end(), [&](const auto& pair) {
    return moving_candidates.count(pair.first) == 0;
  });
  for (; link != moving_by_parent.end();
       link = moving_by_parent.find(link->second->landing.candidate())) {
    link->second->check.verdict = Verdict::kPassed;
    chain_.push_back(link->second);
  }
  StartMove();
}

void MergeQueue::Withdraw(const std::string& task_id) {
  if (Has(task_id)) Close(entries_.at(task_id), v1::LANDING_STATE_WITHDRAWN);
}

void MergeQueue::Suspend(const std::string& run_id) {
  if (chain_run_ == run_id) Truncate(moving_);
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

void MergeQueue::Built(int64_t build_id, const BuildResult& result) {
  if (building_ == nullptr || build_id != build_id_) return;
  Entry& entry = *std::exchange(building_, nullptr);
  TaskEntry& task = *entry.task;
  switch (result.kind) {
    case BuildResult::kBuilt:
      waiting_.erase(entry.landing.ticket());
      entry.landing.set_candidate(result.candidate);
      entry.landing.set_parent(result.parent);
      if (task.owner()->settings().verify().empty()) entry.check.verdict = Verdict::kPassed;
      chain_.push_back(&entry);
      if (!result.note.empty()) graph_.Log("scope_warning", task, result.note);
      break;
    case BuildResult::kRejected:
      SendBack(entry, result.failure);
      break;
    case BuildResult::kDeferred:
      if (!chain_.empty()) entry.deferred_behind = chain_.back()->task->id();
      break;
    case BuildResult::kUnchanged:
    case BuildResult::kAlreadyLanded:
      Close(entry, v1::LANDING_STATE_WITHDRAWN);
      graph_.Edit(task, [&](v1::Task& record) {
        record.set_unchanged(result.kind == BuildResult::kUnchanged);
      });
      graph_.Land(task, "");
      break;
    case BuildResult::kBlocked:
      Block(entry, result.obstacle, result.note);
      break;
  }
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
    for (const auto& [task_id, reason] : result.blocked) {
      Block(entries_.at(task_id), result.obstacle, reason);
    }
    return;
  }
  if (!result.warning.empty())
    graph_.Log("checkout_warning", *chain_.front()->task, result.warning);
  for (size_t i = 0; i < count; ++i) {
    Entry& entry = *chain_.front();
    chain_.pop_front();
    TaskEntry& task = *entry.task;
    base_commit_ = entry.landing.candidate();
    Close(entry, v1::LANDING_STATE_LANDED);
    graph_.Land(task, base_commit_);
    ++window_;
    batch_limit_ = std::min(batch_limit_ + 1, kLargestBatch);
  }
  base_check_ = {Verdict::kPassed};
  // The branch passes now, whatever it did before.
  for (const auto& [ticket, entry] : std::map(blocked_)) {
    if (entry->landing.obstacle() == v1::OBSTACLE_BROKEN_BRANCH) Unblock(entry->task->id());
  }
}

void MergeQueue::Verified(const std::string& lease, const v1::Failure& failure) {
  const auto found = std::find_if(chain_.begin(), chain_.end(),
                                  [&](const Entry* entry) { return entry->check.lease == lease; });
  const bool of_base = base_check_.lease == lease;
  if (!of_base && found == chain_.end()) return;
  Entry& entry = of_base ? *chain_.front() : **found;
  Check& check = of_base ? base_check_ : entry.check;
  if (failure.kind() == v1::FAILURE_KIND_UNSPECIFIED) {
    check = {Verdict::kPassed};
  } else if (WasCutShort(failure)) {
    check = {};
    if (failure.kind() == v1::FAILURE_KIND_LOST && ++entry.verifiers_lost >= kMostVerifiersLost) {
      SendBack(entry, failure);
    }
  } else {
    check = {Verdict::kFailed, "", failure};
    if (!of_base) Truncate(found - chain_.begin() + 1);
  }
}

void MergeQueue::Advance() {
  JudgeFirst();
  AskForReviews();
  StartMove();
  StartBuild();
  StartVerifications();
  Probe();
}

std::optional<int64_t> MergeQueue::NextDeadline() const {
  const bool probing = std::any_of(blocked_.begin(), blocked_.end(),
                                   [](const auto& pair) { return IsWanted(*pair.second->task); });
  return probing ? std::optional(probe_at_ms_) : std::nullopt;
}

bool MergeQueue::IsMoving(const std::string& task_id) const {
  return Has(task_id) && entries_.at(task_id).landing.state() == v1::LANDING_STATE_MOVING;
}

bool MergeQueue::AwaitsReview(const std::string& task_id) const {
  return Has(task_id) && entries_.at(task_id).landing.obstacle() == v1::OBSTACLE_REVIEW;
}

bool MergeQueue::IsMovingFor(const RunEntry& run) const {
  return moving_ > 0 && chain_.front()->task->owner() == &run;
}

bool MergeQueue::WaitsForRemote(const RunEntry& run) const {
  return std::any_of(blocked_.begin(), blocked_.end(), [&](const auto& pair) {
    return pair.second->landing.obstacle() == v1::OBSTACLE_REMOTE &&
           pair.second->task->owner() == &run;
  });
}

std::optional<std::string> MergeQueue::CommitUnder(const std::string& lease) const {
  if (base_check_.lease == lease) return base_commit_;
  for (const Entry* entry : chain_) {
    if (entry->check.lease == lease) return entry->landing.candidate();
  }
  return std::nullopt;
}

std::string MergeQueue::Describe(const std::string& task_id) const {
  const Entry& entry = entries_.at(task_id);
  if (IsMoving(task_id)) return "verified; the branch is being moved";
  if (!InChain(task_id)) {
    return InChain(entry.deferred_behind)
               ? "conflicts with a change ahead in the merge queue; waits to see if that lands"
               : "waits in the merge queue";
  }
  switch (entry.check.verdict) {
    case Verdict::kNone:
      return "waits in the merge queue for a verifier, or for its batch to be verified";
    case Verdict::kRunning:
      return "is being verified";
    case Verdict::kPassed:
      return "verified; waits for the changes ahead in the merge queue";
    case Verdict::kFailed:
      break;
  }
  return "failed verification; what is under it is being checked before it is blamed";
}

void MergeQueue::StartBuild() {
  if (building_ != nullptr || chain_.size() >= kLongestChain) return;
  if (!chain_.empty() && chain_.back()->check.verdict == Verdict::kFailed) return;
  const auto next = std::find_if(waiting_.begin(), waiting_.end(), [&](const auto& pair) {
    return IsWanted(*pair.second->task) && !InChain(pair.second->deferred_behind);
  });
  if (next == waiting_.end()) return;
  Entry& entry = *next->second;
  const RunEntry& run = *entry.task->owner();
  if (run.id() != chain_run_) {
    // Another run may verify with other commands, so nothing carries over.
    if (!chain_.empty()) return;
    chain_run_ = run.id();
    base_commit_.clear();
    window_ = run.settings().verifiers();
    batch_limit_ = kLargestBatch;
  }
  building_ = &entry;
  entry.deferred_behind.clear();
  entry.landing.set_remote(run.settings().remote());
  entry.landing.set_parent(chain_.empty() ? "" : chain_.back()->landing.candidate());
  ledger_.Emit(BuildCandidate{++build_id_, entry.landing, entry.task->spec(),
                              SiblingsOf(*entry.task), run.settings(), run.record.author(),
                              run.record.committer()});
}

void MergeQueue::StartVerifications() {
  if (chain_.size() == moving_) return;
  const RunEntry& run = *chain_.back()->task->owner();
  window_ = std::min(window_, run.settings().verifiers());
  int free =
      window_ - static_cast<int>(std::count_if(chain_.begin(), chain_.end(), [](auto* entry) {
        return entry->check.verdict == Verdict::kRunning;
      }));
  for (; free > 0 && pool_.HasFreeSlot(run.id(), v1::JOB_KIND_VERIFICATION); --free) {
    const std::optional<size_t> index = NextToVerify(free);
    if (!index) return;
    Entry& entry = *chain_[*index];
    StartCheck(entry.check, entry);
    graph_.Log("verification_started", *entry.task,
               absl::StrCat("verifying ", entry.landing.candidate().substr(0, 10)));
  }
}

std::optional<size_t> MergeQueue::NextToVerify(int free_verifiers) const {
  // The unverified stretch at the end of the chain, or just before its failed end.
  const bool bisecting = chain_.back()->check.verdict == Verdict::kFailed;
  const size_t end = chain_.size() - (bisecting ? 1 : 0);
  size_t begin = end;
  while (begin > moving_ && chain_[begin - 1]->check.verdict == Verdict::kNone) --begin;
  const int length = static_cast<int>(end - begin);
  if (length == 0) return std::nullopt;
  if (bisecting) return begin + (length - 1) / 2;
  if (length <= chain_.back()->task->owner()->settings().verifiers()) return begin;
  return begin + std::min((length + free_verifiers - 1) / free_verifiers, batch_limit_) - 1;
}

void MergeQueue::StartCheck(Check& check, const Entry& entry) {
  const RunEntry& run = *entry.task->owner();
  check.verdict = Verdict::kRunning;
  check.lease =
      pool_.Grant(run.id(), v1::JOB_KIND_VERIFICATION, entry.task->id(), run.settings().lease_ms())
          .token();
}

void MergeQueue::CancelCheck(Check& check) {
  if (check.verdict == Verdict::kRunning) {
    pool_.RequestStop(check.lease);
    pool_.Release(check.lease);
  }
  check = {};
}

size_t MergeQueue::CountPassed() const {
  size_t passed = 0;
  for (size_t i = 0; i < chain_.size(); ++i) {
    const Verdict verdict = chain_[i]->check.verdict;
    if (verdict == Verdict::kRunning || verdict == Verdict::kFailed) break;
    if (verdict == Verdict::kPassed) passed = i + 1;
  }
  return passed;
}

// Only work that has passed is shown to a person. Once approved, it is built and verified again.
void MergeQueue::AskForReviews() {
  if (moving_ > 0 || chain_.empty() || !chain_.front()->task->owner()->settings().review()) return;
  const auto passed = static_cast<std::ptrdiff_t>(CountPassed());
  for (Entry* entry : std::vector(chain_.begin(), chain_.begin() + passed)) {
    TaskEntry& task = *entry->task;
    const std::string& commit = entry->landing.work().commit();
    if (task.record.approved_commit() == commit) continue;
    Block(*entry, v1::OBSTACLE_REVIEW,
          absl::StrCat("waits for a review: see `platy diff ", task.id(), "`, then `platy approve ",
                       task.id(), "` or `platy reject ", task.id(), " REASON`"));
    graph_.Ask(task, kReviewScope, absl::StrCat("asks to land ", commit.substr(0, 10)),
               task.spec().title(), commit);
  }
}

void MergeQueue::StartMove() {
  if (moving_ > 0) return;
  moving_ = CountPassed();
  if (moving_ == 0) return;
  MoveBranch move;
  for (size_t i = 0; i < moving_; ++i) {
    Save(*chain_[i], v1::LANDING_STATE_MOVING);
    move.landings.push_back(chain_[i]->landing);
  }
  ledger_.Emit(std::move(move));
}

void MergeQueue::JudgeFirst() {
  if (chain_.empty() || chain_.front()->check.verdict != Verdict::kFailed) return;
  Entry& entry = *chain_.front();
  if (base_commit_ != entry.landing.parent()) {
    base_commit_ = entry.landing.parent();
    base_check_ = {};
  }
  const v1::Failure failure = entry.check.failure;
  if (base_check_.verdict == Verdict::kPassed) {
    window_ = std::max(window_ / 2, 1);
    batch_limit_ = std::max(batch_limit_ / 2, 1);
    SendBack(entry, failure);
  } else if (base_check_.verdict == Verdict::kFailed) {
    graph_.Edit(*entry.task, [&](v1::Task& task) { *task.mutable_failure() = failure; });
    Block(entry, v1::OBSTACLE_BROKEN_BRANCH,
          absl::StrCat("the branch ", entry.landing.branch(),
                       " is broken: even without this change, ", base_check_.failure.summary(),
                       ". Repair the branch, or `platy retry ", entry.task->spec().item_id(),
                       "` to have the agent try"));
  } else if (base_check_.verdict == Verdict::kNone &&
             pool_.HasFreeSlot(chain_run_, v1::JOB_KIND_VERIFICATION)) {
    StartCheck(base_check_, entry);
  }
}

void MergeQueue::Probe() {
  if (blocked_.empty() || ledger_.now().steady_ms < probe_at_ms_) return;
  probe_at_ms_ = ledger_.now().steady_ms + kProbeIntervalMs;
  for (const auto& [ticket, entry] : blocked_) {
    if (!IsWanted(*entry->task) || entry->landing.obstacle() == v1::OBSTACLE_REVIEW) continue;
    ledger_.Emit(ProbeLanding{entry->landing});
  }
}

std::map<std::string, bool> MergeQueue::SiblingsOf(const TaskEntry& task) const {
  std::map<std::string, bool> siblings;
  for (const TaskEntry* other : graph_.TasksOf(task.spec().item_id())) {
    if (other == &task) continue;
    siblings[other->id()] = other->state() == v1::TASK_STATE_LANDED || InChain(other->id());
  }
  return siblings;
}

bool MergeQueue::InChain(const std::string& task_id) const {
  return !task_id.empty() && std::any_of(chain_.begin(), chain_.end(), [&](const Entry* entry) {
    return entry->task->id() == task_id;
  });
}

void MergeQueue::Truncate(size_t index) {
  building_ = nullptr;
  if (index == 0 && base_check_.verdict == Verdict::kRunning) CancelCheck(base_check_);
  for (; chain_.size() > index; chain_.pop_back()) {
    CancelCheck(chain_.back()->check);
    waiting_[chain_.back()->landing.ticket()] = chain_.back();
  }
}

void MergeQueue::Detach(Entry& entry) {
  const auto position = std::find(chain_.begin(), chain_.end(), &entry);
  if (position != chain_.end()) Truncate(position - chain_.begin());
  if (building_ == &entry) building_ = nullptr;
  waiting_.erase(entry.landing.ticket());
  blocked_.erase(entry.landing.ticket());
}

void MergeQueue::Block(Entry& entry, v1::Obstacle obstacle, const std::string& reason) {
  entry.landing.set_obstacle(obstacle);
  Detach(entry);
  blocked_[entry.landing.ticket()] = &entry;
  probe_at_ms_ = ledger_.now().steady_ms + kProbeIntervalMs;
  Save(entry, v1::LANDING_STATE_BLOCKED);
  graph_.SetState(*entry.task, v1::TASK_STATE_BLOCKED, reason);
  graph_.Log("landing_blocked", *entry.task, reason);
}

void MergeQueue::SendBack(Entry& entry, const v1::Failure& failure) {
  TaskEntry& task = *entry.task;
  *entry.landing.mutable_failure() = failure;
  Close(entry, v1::LANDING_STATE_SENT_BACK);
  // The same commit could come back with another base, and so be another change.
  if (!task.record.approved_commit().empty()) {
    graph_.Edit(task, [](v1::Task& record) { record.clear_approved_commit(); });
  }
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
