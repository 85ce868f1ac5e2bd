// What `platy gc` removes. Each adds what it removed, or would, to the response.
#ifndef PLATY_COORDINATOR_UPKEEP_GARBAGE_H_
#define PLATY_COORDINATOR_UPKEEP_GARBAGE_H_

#include <set>
#include <string>

#include "absl/time/time.h"
#include "coordinator/handlers/tool_call.h"
#include "platy/v1/upkeep.pb.h"

namespace platy::upkeep {

struct Policy {
  // What is no newer than this is old.
  absl::Time cutoff;
  int64_t max_log_bytes = 0;
  int64_t max_events = 0;
  bool drop_unlanded = false;
  bool dry_run = false;
};

using Collected = v1::CollectGarbageResponse;

// Returns the commits of the snapshots that stay.
absl::StatusOr<std::set<std::string>> CollectSnapshots(ToolCall& call, const Policy& policy,
                                                       Collected& collected);

// Keeps the records that say what became of the snapshots that stay.
absl::Status CollectHistory(ToolCall& call, const Policy& policy,
                            const std::set<std::string>& snapshots, Collected& collected);

// Logs, workers' mirrors and slots, and folders that were set aside.
absl::Status CollectFiles(ToolCall& call, const Policy& policy, Collected& collected);

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_GARBAGE_H_
