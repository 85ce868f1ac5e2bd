#include "coordinator/rules/merge_queue/branch_health.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "coordinator/rules/merge_queue/flakes.h"

namespace platy {
namespace {

constexpr int kFewestBranchFailures = 3;
constexpr int64_t kFirstPauseMs = 1000;
constexpr int64_t kLongestPauseMs = 60'000;

}  // namespace

BranchHealth::BranchHealth(Ledger& ledger, WorkerPool& pool, RunEntry& run, bool is_new,
                           const std::string& last_good)
    : ledger_(ledger),
      pool_(pool),
      run_(run),
      tip_(last_good.empty() ? run.record.base_commit() : last_good),
      last_good_(last_good) {
  if (is_new && !tip_.empty() && !run.settings().verify().empty()) Examine(tip_);
}

void BranchHealth::Doubt(const std::string& commit) {
  if (condition_ == Condition::kSettled || (is_broken() && suspect_ != commit)) Examine(commit);
}

void BranchHealth::DoubtSetup() {
  if (tip_.empty() || is_broken()) return;
  Doubt(tip_);
  holds_agents_ = true;
}

bool BranchHealth::DoubtBeforeCharging(Charge charge) {
  if (last_good_.empty() || is_broken() || run_.settings().verify().empty() ||
      pool_.Capacity(run_.id(), v1::JOB_KIND_VERIFICATION) == 0)
    return false;
  if (!is_down()) charges_.push_back(std::move(charge));
  DoubtSetup();
  return true;
}

std::vector<BranchHealth::Charge> BranchHealth::TakeCharges() {
  if (condition_ == Condition::kDoubted) return {};
  return std::exchange(charges_, {});
}

void BranchHealth::Landed(const std::string& commit) {
  tip_ = commit;
  // During an outage, the pass may be from before it.
  if (is_down()) {
    last_good_ = commit;
    Aim(suspect_ = commit);
  } else {
    check_.Reset(pool_);
    Trust(commit);
  }
}

void BranchHealth::LandedUnverified(const std::string& commit) {
  if (run_.settings().verify().empty() || pool_.Capacity(run_.id(), v1::JOB_KIND_VERIFICATION) == 0)
    return;
  owes_verdict_ = true;
  NoteTip(commit);
  if (!is_down()) Examine(commit);
}

void BranchHealth::NoteTip(const std::string& tip) {
  if (std::exchange(tip_, tip) == tip || suspect_ == tip) return;
  if (is_broken()) Examine(tip);
  if (is_down()) {
    Aim(suspect_ = tip);
    retry_at_ms_ = 0;
  }
}

void BranchHealth::Advance() {
  const bool is_open = condition_ == Condition::kDoubted || is_down();
  if (is_open && run_.running() && !check_.running() && ledger_.now().steady_ms >= retry_at_ms_) {
    check_.Start(pool_, run_, "");
  }
}

void BranchHealth::Verified(const v1::Failure& failure) {
  check_.lease.clear();
  if (failure.kind() == v1::FAILURE_KIND_UNSPECIFIED) return TakePass();
  if (failure.kind() == v1::FAILURE_KIND_LOST ? ++verifiers_lost_ < kMostVerifiersLost
                                              : WasCutShort(failure))
    return;
  ++check_.failures;
  check_.failure = failure;
  TakeFailure();
}

void BranchHealth::Stop() { check_.Reset(pool_); }

std::optional<int64_t> BranchHealth::NextDeadline() const {
  const bool pauses = is_down() && run_.running() && retry_at_ms_ > ledger_.now().steady_ms;
  return pauses ? std::optional(retry_at_ms_) : std::nullopt;
}

std::string BranchHealth::Wait() const {
  if (is_down()) {
    return absl::StrCat("an outage to end: on a commit that passed earlier, ", cause_.summary());
  }
  if (charges_.empty() && (condition_ != Condition::kDoubted || !holds_agents_)) return "";
  return absl::StrCat("the branch ", run_.settings().branch(), " to be verified by itself");
}

void BranchHealth::Examine(const std::string& commit) {
  holds_agents_ = is_broken();
  condition_ = Condition::kDoubted;
  verifiers_lost_ = 0;
  is_suspect_alone_ = false;
  Aim(suspect_ = commit);
}

void BranchHealth::Aim(const std::string& commit) {
  check_.Reset(pool_);
  check_.commit = check_.base = commit;
}

void BranchHealth::TakePass() {
  const bool was_down = is_down();
  if (was_down) {
    Log("outage_ended", absl::StrCat("verification passes again, after ",
                                     FormatMillis(ledger_.now().steady_ms - down_since_ms_)));
  } else {
    NotePass(ledger_, run_, nullptr, check_);
  }
  retry_at_ms_ = 0;
  if (check_.commit == suspect_) return Trust(suspect_);
  condition_ = Condition::kDoubted;
  is_suspect_alone_ = !was_down;
  Aim(suspect_);
}

void BranchHealth::TakeFailure() {
  // One failure of a branch that has passed is most often a flake, which need not stop anybody.
  holds_agents_ |= last_good_.empty() || check_.failures > 1;
  const bool is_believed =
      is_down() || is_suspect_alone_ || check_.timed_out() ||
      check_.failures >= std::max(FailuresNeeded(run_, check_), kFewestBranchFailures);
  if (!is_believed) return;
  holds_agents_ = true;
  cause_ = check_.failure;
  if (last_good_.empty() || is_suspect_alone_) return Break();
  if (check_.commit != last_good_) return Aim(last_good_);

  const int64_t now_ms = ledger_.now().steady_ms;
  if (!is_down()) {
    condition_ = Condition::kDown;
    charges_.clear();
    down_since_ms_ = now_ms;
    pause_ms_ = 0;
    Log("outage_started", "no agent starts and nobody is blamed while the run waits for " + Wait());
  } else if (now_ms - down_since_ms_ >= run_.settings().timeout_ms()) {
    cause_.set_summary(absl::StrCat(cause_.summary(),
                                    " (it passed earlier, and has now failed for ",
                                    FormatMillis(now_ms - down_since_ms_), ")"));
    return Break();
  }
  pause_ms_ = std::clamp(pause_ms_ * 3 / 2, kFirstPauseMs, kLongestPauseMs);
  retry_at_ms_ = now_ms + pause_ms_;
}

void BranchHealth::Trust(const std::string& commit) {
  condition_ = Condition::kSettled;
  owes_verdict_ = false;
  holds_agents_ = false;
  last_good_ = commit;
  ++passes_;
}

void BranchHealth::Break() {
  condition_ = Condition::kBroken;
  if (std::exchange(owes_verdict_, false)) {
    run_.record.add_warnings(absl::StrCat("a merge on the forge met another change, and ",
                                          run_.settings().branch(),
                                          " now fails: ", cause_.summary()));
    ledger_.Put(run_.record);
  }
  Log("branch_broken", absl::StrCat("the branch ", run_.settings().branch(),
                                    " is broken: by itself, ", cause_.summary()));
}

void BranchHealth::Log(const char* type, std::string summary) {
  ledger_.Log(type, run_.id(), "", "", std::move(summary));
}

}  // namespace platy
