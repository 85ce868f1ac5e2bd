// Verifying the merge queue's candidates, and deciding who is to blame for a failure.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "coordinator/rules/merge_queue/flakes.h"
#include "coordinator/rules/merge_queue/merge_queue.h"

namespace platy {
namespace {

// The commit of the branch that has to pass before the landing is blamed.
const std::string& GroundOf(const v1::Landing& landing) {
  return landing.has_proposal() ? landing.proposal().tip() : landing.parent();
}

}  // namespace

std::optional<MergeQueue::Verification> MergeQueue::VerificationUnder(
    const std::string& lease) const {
  for (const auto& [run_id, health] : health_) {
    if (health.check().lease == lease) return Verification{&health.check(), &health.run()};
  }
  for (const Entry* entry : chain_) {
    for (const Check* check :
         {&entry->trial.candidate, &entry->trial.strict, &entry->trial.alone}) {
      if (check->lease == lease)
        return Verification{check, entry->task->owner(),
                            check == &entry->trial.strict || entry->landing.already_done()};
    }
  }
  return std::nullopt;
}

void MergeQueue::Verified(const std::string& lease, const v1::Failure& failure) {
  RunEntry& run = *VerificationUnder(lease)->run;
  if (!WasCutShort(failure)) ++run.verifications;
  if (BranchHealth& health = HealthOf(run); health.check().lease == lease) {
    const int passes = health.passes();
    health.Verified(failure);
    if (health.passes() > passes) UnblockBroken(run);
    if (!health.is_down() || chain_run_ != run.id()) return;
    // What has failed meanwhile, or is about to, says nothing about the changes.
    for (Entry* entry : chain_) {
      entry->trial.strict.Reset(pool_);
      entry->trial.rechecked = false;
      if (!entry->trial.candidate.passed) ResetChecks(*entry);
    }
    return;
  }
  for (size_t index = 0; true; ++index) {
    Entry& entry = *chain_[index];
    for (Check* check : {&entry.trial.candidate, &entry.trial.strict, &entry.trial.alone}) {
      if (check->lease != lease) continue;
      check->lease.clear();
      if (failure.kind() == v1::FAILURE_KIND_UNSPECIFIED) {
        NotePass(ledger_, run, entry.task, *check);
        check->passed = true;
        if (check == &entry.trial.candidate) {
          entry.trial.ends_chain = false;
          entry.trial.alone.Reset(pool_);
        }
      } else if (!WasCutShort(failure)) {
        ++check->failures;
        check->failure = failure;
        if (check == &entry.trial.candidate)
          CandidateFailed(index);
        else if (check == &entry.trial.strict)
          StrictFailed(entry);
      } else if (failure.kind() == v1::FAILURE_KIND_LOST &&
                 ++entry.verifiers_lost >= kMostVerifiersLost) {
        SendBack(entry, failure, /*lost_race=*/false);
      }
      return;
    }
  }
}

void MergeQueue::CandidateFailed(size_t index) {
  Trial& trial = chain_[index]->trial;
  const BranchHealth& health = health_.at(chain_run_);
  if (health.hangs() && trial.candidate.timed_out()) {
    // Those that it stood for would each take as long to fail.
    const std::vector<Entry*> batch(chain_.begin() + static_cast<std::ptrdiff_t>(moving_),
                                    chain_.begin() + static_cast<std::ptrdiff_t>(index) + 1);
    for (auto entry = batch.rbegin(); entry != batch.rend(); ++entry) {
      if (!(*entry)->trial.candidate.passed) BlameBranch(**entry);
    }
    return;
  }
  trial.failed_since_parent_passed = trial.parent_passed;
  trial.ends_chain = trial.candidate.failures > 1 || trial.candidate.timed_out() ||
                     health.is_broken() || chain_.back()->trial.ends_chain;
  if (trial.ends_chain && !chain_[index]->landing.has_proposal()) Truncate(index + 1);
}

void MergeQueue::StrictFailed(Entry& entry) {
  Trial& trial = entry.trial;
  // The candidate's pass stands for one try. It is repeated before the last.
  const int needed = FailuresNeeded(*entry.task->owner(), trial.strict) - 1;
  if (!trial.rechecked && trial.strict.failures + 1 >= needed) {
    trial.rechecked = true;
    trial.batched = false;
    return trial.candidate.Reset(pool_);
  }
  if (trial.strict.failures < needed) return;
  entry.landing.mutable_altered()->Assign(trial.protected_paths.begin(),
                                          trial.protected_paths.end());
  *entry.landing.mutable_altered_failure() = trial.strict.failure;
  trial.strict = {};
  Save(entry, v1::LANDING_STATE_QUEUED);
  graph_.Log("expectations_altered", *entry.task,
             "it passes only with its changes to protected files; without them, " +
                 entry.landing.altered_failure().summary());
}

void MergeQueue::MakeCharges() {
  for (auto& [run_id, health] : health_) {
    for (const BranchHealth::Charge& charge : health.TakeCharges()) {
      TaskEntry* task = graph_.Find(charge.task_id);
      if (task != nullptr && task->state() == v1::TASK_STATE_QUEUED &&
          task->record.attempts() == charge.attempt && task->record.has_failure())
        graph_.Fail(*task, v1::Failure(task->record.failure()), charge.note);
    }
  }
}

void MergeQueue::JudgeFirst() {
  if (chain_.empty()) return;
  Entry& entry = *chain_.front();
  Trial& trial = entry.trial;
  const Check& candidate = trial.candidate;
  if (candidate.passed || candidate.failures == 0) return;
  RunEntry& run = *entry.task->owner();
  BranchHealth& health = HealthOf(run);
  const std::string& parent = GroundOf(entry.landing);
  const int needed = FailuresNeeded(run, candidate);
  if (!trial.parent_passed) {
    if (health.IsBrokenAt(parent)) {
      if (!candidate.running()) BlameBranch(entry);
      return;
    }
    // The parent is verified beside the last try but one, so that the last comes after its pass.
    if (candidate.failures + 2 < needed && !health.is_broken()) return;
    if (!trial.doubted_at) trial.doubted_at = health.passes();
    trial.parent_passed = health.passes() > *trial.doubted_at && health.last_good() == parent;
    if (!trial.parent_passed) health.Doubt(parent);
    return;
  }
  if (candidate.running() || candidate.failures < needed || !trial.failed_since_parent_passed)
    return;
  const bool alone_is_open =
      !trial.alone.commit.empty() && !trial.alone.passed && trial.alone.failures == 0;
  if (alone_is_open) return;
  ++run.real_failures;
  window_ = std::max(window_ / 2, 1);
  batch_limit_ = std::max(batch_limit_ / 2, 1);
  v1::Failure failure = candidate.failure;
  if (trial.alone.passed) {
    failure.set_summary(
        absl::StrCat("it passed alone, but with what has landed since, ", failure.summary()));
  }
  SendBack(entry, failure, /*lost_race=*/trial.alone.passed);
}

void MergeQueue::BlameBranch(Entry& entry) {
  const v1::Failure& cause = health_.at(chain_run_).cause();
  const Check& candidate = entry.trial.candidate;
  entry.landing.set_parent(std::string(GroundOf(entry.landing)));
  graph_.Edit(*entry.task, [&](v1::Task& task) {
    *task.mutable_failure() = candidate.failures > 0 ? candidate.failure : cause;
  });
  Block(
      entry, v1::OBSTACLE_BROKEN_BRANCH,
      absl::StrCat("the branch ", entry.landing.branch(), " is broken: even without this change, ",
                   absl::StripSuffix(cause.summary(), "."),
                   ". Repair the branch or platy.yaml, then `platy run`; or `platy retry ",
                   entry.task->spec().item_id(), "` to have the agent try"));
}

void MergeQueue::StartVerifications() {
  if (chain_.size() == moving_ || health_.at(chain_run_).is_down()) return;
  const RunEntry& run = health_.at(chain_run_).run();
  for (size_t index = moving_; index < chain_.size(); ++index) FollowUp(index);
  window_ = std::min(window_, run.settings().verifiers());
  int free = window_ -
             static_cast<int>(std::count_if(chain_.begin(), chain_.end(), [](const Entry* entry) {
               return entry->trial.candidate.running();
             }));
  for (; free > 0 && pool_.HasFreeSlot(run.id(), v1::JOB_KIND_VERIFICATION); --free) {
    const std::optional<size_t> index = NextToVerify(free);
    if (!index) return;
    StartCheck(chain_[*index]->trial.candidate, *chain_[*index]);
  }
}

void MergeQueue::FollowUp(size_t index) {
  Entry& entry = *chain_[index];
  Trial& trial = entry.trial;
  Check& candidate = trial.candidate;
  if (candidate.passed) {
    if (!trial.strict.commit.empty() && !trial.strict.passed) StartCheck(trial.strict, entry);
    return;
  }
  if (candidate.failures == 0) return;
  if (index > 0) {
    // It is tried once more at once, unless it may have inherited its failure.
    size_t before = index - 1;
    while (before > 0 && chain_[before]->trial.candidate.untried()) --before;
    const Check& under = chain_[before]->trial.candidate;
    if (!trial.ends_chain && (under.passed || under.untried())) StartCheck(candidate, entry);
    return;
  }
  const RunEntry& run = *entry.task->owner();
  const int needed = FailuresNeeded(run, candidate);
  if (!trial.parent_passed) {
    if (candidate.failures + 1 < needed && !HealthOf(run).is_broken()) StartCheck(candidate, entry);
    return;
  }
  if (candidate.failures < needed || !trial.failed_since_parent_passed)
    StartCheck(candidate, entry);
  // Whether it has only lost a race decides whether its agent spends an attempt.
  const v1::Work& work = entry.landing.work();
  if (entry.task->can_redo() && entry.landing.has_work() && work.base() != entry.landing.parent() &&
      !candidate.timed_out()) {
    trial.alone.commit = work.commit();
    if (trial.alone.untried()) StartCheck(trial.alone, entry);
  }
}

std::optional<size_t> MergeQueue::NextToVerify(int free_verifiers) const {
  for (size_t index = moving_; index < chain_.size(); ++index) {
    const Trial& trial = chain_[index]->trial;
    if (!trial.batched && trial.candidate.untried()) return index;
  }
  // The unverified stretch at the end of the chain, or just before its failed end.
  const bool bisecting = chain_.back()->trial.ends_chain;
  const size_t end = chain_.size() - (bisecting ? 1 : 0);
  size_t begin = end;
  while (begin > moving_ && chain_[begin - 1]->trial.candidate.untried()) --begin;
  const int length = static_cast<int>(end - begin);
  if (length == 0) return std::nullopt;
  if (bisecting) return begin + (length - 1) / 2;
  const BranchHealth& health = health_.at(chain_run_);
  if (health.hangs()) return building_ == nullptr ? std::optional(end - 1) : std::nullopt;
  if (length <= health.run().settings().verifiers()) return begin;
  return begin + std::min((length + free_verifiers - 1) / free_verifiers, batch_limit_) - 1;
}

void MergeQueue::StartCheck(Check& check, const Entry& entry) {
  if (check.running() || !check.Start(pool_, *entry.task->owner(), entry.task->id())) return;
  const Trial& trial = entry.trial;
  // A candidate may stand for those before it, so its checks must see their changes too.
  const Entry& first = entry.landing.has_proposal() ? entry : *chain_[moving_];
  check.base = &check == &trial.alone ? entry.landing.work().base() : first.landing.parent();
  graph_.Log(
      "verification_started", *entry.task,
      absl::StrCat("verifying ", check.commit.substr(0, 10),
                   &check == &trial.strict  ? " with the branch's versions of the protected files"
                   : &check == &trial.alone ? " without what has landed since it began"
                   : check.failures > 0     ? " again"
                                            : ""));
}

void MergeQueue::ResetChecks(Entry& entry) {
  Trial& trial = entry.trial;
  for (Check* check : {&trial.candidate, &trial.strict, &trial.alone}) check->Reset(pool_);
  trial = {.candidate = trial.candidate,
           .strict = trial.strict,
           .protected_paths = trial.protected_paths,
           .batched = trial.batched};
}

std::vector<bool> MergeQueue::Passed() const {
  std::vector<bool> passed(chain_.size());
  bool vouched = false;
  for (size_t index = chain_.size(); index-- > 0;) {
    const Trial& trial = chain_[index]->trial;
    vouched = trial.candidate.passed || (vouched && trial.batched && trial.candidate.untried());
    passed[index] = vouched && (trial.strict.commit.empty() || trial.strict.passed);
  }
  return passed;
}

int MergeQueue::CountUnresolved() const {
  const std::vector<bool> passed = Passed();
  return static_cast<int>(std::count(passed.begin(), passed.end(), false));
}

}  // namespace platy
