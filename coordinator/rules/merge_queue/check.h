// The verifications of one commit.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_CHECK_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_CHECK_H_

#include <string>

#include "coordinator/rules/jobs/worker_pool.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

struct Check {
  bool running() const { return !lease.empty(); }
  bool untried() const { return !running() && !passed && failures == 0; }
  bool timed_out() const { return failures > 0 && failure.kind() == v1::FAILURE_KIND_TIMEOUT; }

  // Has a worker verify the commit. Returns false if none is free. `task_id` is empty for a commit
  // of the branch itself.
  bool Start(WorkerPool& pool, const RunEntry& run, const std::string& task_id);
  // Stops a verification that is under way, and forgets all results.
  void Reset(WorkerPool& pool);

  std::string commit;
  // The commit of the branch that it builds on.
  std::string base;
  std::string lease;
  bool passed = false;
  int failures = 0;
  // The newest.
  v1::Failure failure;
};

// A job that ends this way says nothing about its commit.
bool WasCutShort(const v1::Failure& failure);

// After this many verifiers were lost on one commit, the loss counts as its failure.
inline constexpr int kMostVerifiersLost = 5;

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_CHECK_H_
