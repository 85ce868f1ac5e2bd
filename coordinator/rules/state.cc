#include "coordinator/rules/state.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "coordinator/rules/jobs/endings.h"
#include "coordinator/rules/jobs/job_commands.h"
#include "coordinator/rules/jobs/reviews.h"
#include "coordinator/rules/runs/run_commands.h"
#include "coordinator/rules/scheduling/scheduler.h"

namespace platy {

void State::Begin(Now now) {
  ledger.set_now(now);
  records.Expire();
  while (const LeaseEntry* expired = pool.Expired()) {
    const v1::Lease lease = expired->lease;
    const std::string name = pool.NameOf(lease.worker_id());
    // A worker that has gone quiet gets no more work until it calls again.
    if (const auto session = pool.SessionOf(lease.worker_id())) JobCommands(*this).Leave(*session);
    LoseLease(*this, lease.token(), absl::StrCat("the lease expired: no heartbeat from ", name));
  }
  for (const RunEntry& run : runs.active()) {
    if (!run.is_abandoned() || now.steady_ms < run.abandon_at_ms) continue;
    RunCommands(*this).Stop(run.id(), run.record.attached() ? "the command that started it is gone"
                                                            : "its worker is gone");
  }
}

void State::Settle() {
  // An ended run hands its tasks to the next, which may then have work.
  for (bool again = true; again;) {
    again = false;
    queues.Advance();
    DropReviews(*this);
    for (RunEntry& run : runs.active()) {
      StartReviews(*this, run);
      // Work that was parked when it was finished goes straight to the merge queue.
      const int merging = run.count[v1::TASK_STATE_MERGING];
      StartAttempts(*this, run);
      again |= run.count[v1::TASK_STATE_MERGING] > merging;
    }
    if (again) continue;
    const auto over = std::find_if(runs.active().begin(), runs.active().end(),
                                   [&](const RunEntry& run) { return IsOver(*this, run); });
    again = over != runs.active().end();
    if (again) EndRun(*this, *over);
  }
}

std::optional<int64_t> State::NextDeadline() const {
  std::optional<int64_t> next = Earlier(pool.NextDeadline(), rate_limits.NextDeadline());
  for (const RunEntry& run : runs.active()) {
    if (run.running() && run.is_abandoned()) next = Earlier(next, run.abandon_at_ms);
  }
  return Earlier(next, queues.NextDeadline());
}

}  // namespace platy
