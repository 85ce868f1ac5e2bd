// The coordinator's state, in parts that each own their records. There is no I/O, thread or clock
// inside, so any history replays. rules.h has the commands that change it.
#ifndef PLATY_COORDINATOR_RULES_STATE_H_
#define PLATY_COORDINATOR_RULES_STATE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "coordinator/rules/budgets/rate_limits.h"
#include "coordinator/rules/jobs/live_attempts.h"
#include "coordinator/rules/jobs/worker_pool.h"
#include "coordinator/rules/ledger.h"
#include "coordinator/rules/merge_queue/merge_queues.h"
#include "coordinator/rules/receipts.h"
#include "coordinator/rules/records/records.h"
#include "coordinator/rules/runs/run_table.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

struct State {
  // `epoch` must never repeat. Live leases get a fresh period.
  static absl::StatusOr<std::unique_ptr<State>> Restore(std::string epoch, Loaded loaded, Now now);

  State(std::string epoch, int64_t last_event) : ledger(std::move(epoch), last_event) {}
  State(const State&) = delete;

  // Every command goes between these two. The first sets the time and carries out what has become
  // due, so that no command races an expiry. The second starts whatever can start, and ends the
  // runs in which nothing can move.
  void Begin(Now now);
  void Settle();
  std::optional<int64_t> NextDeadline() const;

  Ledger ledger;
  Receipts receipts{ledger};
  Records records{ledger};
  RunTable runs{ledger};
  TaskGraph tasks{ledger, records};
  WorkerPool pool{ledger};
  LiveAttempts attempts;
  MergeQueues queues{ledger, tasks, pool};
  RateLimits rate_limits{ledger};
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_STATE_H_
