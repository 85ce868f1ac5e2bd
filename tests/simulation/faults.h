// The kinds of fault, how likely each is under one seed, and how often each has struck.
#ifndef PLATY_TESTS_SIMULATION_FAULTS_H_
#define PLATY_TESTS_SIMULATION_FAULTS_H_

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "tests/simulation/timeline.h"

namespace platy::simulation {

enum class Fault {
  kRequestLost,
  kRequestDoubled,
  kReplyLost,
  kReplyDoubled,
  kMessageOvertaken,
  kStreamBroken,
  kWorkerPaused,
  kWorkerKilled,
  kCoordinatorPaused,
  kCoordinatorKilled,
  kCrashBeforeSync,
  kCrashAfterSync,
  kSyncFailed,
  kCrashAfterMove,
  kFailover,
  kDeposedBeforeMove,
  kPushUnanswered,
  kCheckoutClash,
  kOutsideCommit,
  kBranchBroken,
  kClosedByHand,
  kItemHeld,
  kSetUpFailed,
  kAgentFailed,
  kRateLimit,
  kBadWork,
  kFlakyCheck,
  kOutage,
  kQuestion,
  kGaveUp,
  kAlreadyDone,
  kTestsAltered,
  kRevise,
  kNoVerdict,
  kItemRewritten,
  kForgeDown,
  kForgeCheckFailed,
  kPullMerged,
  kPullClosed,
  kPullPushedTo,
  kPullConflicts,
  kChangesRequested,
  kMergeRaced,
  kCount,
};

// How often each thing has happened, by name.
using Tally = std::map<std::string, int64_t, std::less<>>;

class Faults {
 public:
  // Each seed has only some of the kinds, so that the rare histories that need calm also come up.
  // On a bad night there are only those that are nobody's fault: flakes and outages.
  Faults(Random& random, const Timeline& timeline, Tally& tally, bool is_bad_night, bool trace);

  // Rolls the dice, at a moment at which the fault could happen.
  bool Strikes(Fault fault);
  void Stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

  void Count(const std::string& what, int64_t times = 1) { tally_[what] += times; }
  // Prints the line, if the seed is being traced.
  void Trace(absl::string_view line) const;
  bool tracing() const { return trace_; }

  // An entry of 0 for each kind.
  static Tally EmptyTally();

 private:
  Random& random_;
  const Timeline& timeline_;
  Tally& tally_;
  const bool trace_;
  // 0: never.
  std::array<int, static_cast<size_t>(Fault::kCount)> one_in_{};
  bool stopped_ = false;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_FAULTS_H_
