#include "tests/simulation/faults.h"

#include "absl/strings/str_format.h"

namespace platy::simulation {
namespace {

struct Kind {
  Fault fault;
  const char* name;
  // At its most likely.
  int one_in;
};

constexpr Kind kKinds[] = {
    {Fault::kRequestLost, "request lost", 12},
    {Fault::kRequestDoubled, "request doubled", 6},
    {Fault::kReplyLost, "reply lost", 12},
    {Fault::kReplyDoubled, "reply doubled", 12},
    {Fault::kMessageOvertaken, "message held back and overtaken", 15},
    {Fault::kStreamBroken, "stream broken", 15},
    {Fault::kWorkerPaused, "worker paused past its leases", 15},
    {Fault::kWorkerKilled, "worker killed", 20},
    {Fault::kCoordinatorPaused, "coordinator paused past the leases", 40},
    {Fault::kCoordinatorKilled, "coordinator killed", 25},
    {Fault::kCrashBeforeSync, "crash before a sync", 35},
    {Fault::kCrashAfterSync, "crash after a sync", 35},
    {Fault::kSyncFailed, "sync failed", 70},
    {Fault::kCrashAfterMove, "crash between a move and its record", 4},
    {Fault::kFailover, "failover", 30},
    {Fault::kDeposedBeforeMove, "failover just before a move", 3},
    {Fault::kPushUnanswered, "push unanswered", 3},
    {Fault::kCheckoutClash, "move blocked by local edits", 3},
    {Fault::kOutsideCommit, "outside commit", 6},
    {Fault::kBranchBroken, "outside commit that breaks the branch", 3},
    {Fault::kClosedByHand, "outside commit that closes an item", 3},
    {Fault::kItemHeld, "item held by its files", 8},
    {Fault::kSetUpFailed, "set-up failed on one machine", 6},
    {Fault::kAgentFailed, "agent failed", 5},
    {Fault::kRateLimit, "rate limit", 10},
    {Fault::kBadWork, "work that fails verification", 3},
    {Fault::kFlakyCheck, "flaky verification", 5},
    {Fault::kOutage, "outage", 25},
    {Fault::kQuestion, "agent asked a question", 10},
    {Fault::kGaveUp, "agent gave up", 10},
    {Fault::kAlreadyDone, "agent found nothing to do", 10},
    {Fault::kTestsAltered, "work that passes only with its own tests", 4},
    {Fault::kRevise, "reviewer asked for changes", 4},
    {Fault::kNoVerdict, "reviewer gave no verdict", 2},
    {Fault::kItemRewritten, "item rewritten", 15},
    {Fault::kForgeDown, "forge down", 5},
    {Fault::kForgeCheckFailed, "check of the forge failed", 2},
    {Fault::kPullMerged, "pull request merged by a person", 6},
    {Fault::kPullClosed, "pull request closed", 15},
    {Fault::kPullPushedTo, "pull request pushed to", 10},
    {Fault::kPullConflicts, "pull request in conflict with the branch", 3},
    {Fault::kChangesRequested, "changes requested on a pull request", 12},
    {Fault::kMergeRaced, "merge met by a push", 3},
};
static_assert(std::size(kKinds) == static_cast<size_t>(Fault::kCount));

}  // namespace

Faults::Faults(Random& random, const Timeline& timeline, Tally& tally, bool is_bad_night,
               bool trace)
    : random_(random), timeline_(timeline), tally_(tally), trace_(trace) {
  for (const Kind& kind : kKinds) {
    const bool is_nobodys = kind.fault == Fault::kFlakyCheck || kind.fault == Fault::kOutage;
    if (is_bad_night ? is_nobodys : random.OneIn(2))
      one_in_[static_cast<size_t>(kind.fault)] = kind.one_in << random.Below(2);
  }
}

bool Faults::Strikes(Fault fault) {
  const int one_in = one_in_[static_cast<size_t>(fault)];
  if (stopped_ || one_in == 0 || !random_.OneIn(one_in)) return false;
  for (const Kind& kind : kKinds) {
    if (kind.fault != fault) continue;
    Count(kind.name);
    if (trace_) Trace(absl::StrCat("FAULT ", kind.name));
  }
  return true;
}

void Faults::Trace(absl::string_view line) const {
  if (trace_) absl::PrintF("%7d  %s\n", timeline_.now_ms(), line);
}

Tally Faults::EmptyTally() {
  Tally tally;
  for (const Kind& kind : kKinds) tally[kind.name] = 0;
  return tally;
}

}  // namespace platy::simulation
