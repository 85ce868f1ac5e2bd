// The coordinator's rules: every command that can change its state. Commands and the time go in;
// changed records, events and effects come out.
#ifndef PLATY_COORDINATOR_RULES_RULES_H_
#define PLATY_COORDINATOR_RULES_RULES_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "common/base/status.h"
#include "coordinator/rules/jobs/job_commands.h"
#include "coordinator/rules/merge_queue/queue_commands.h"
#include "coordinator/rules/origins/graph_commands.h"
#include "coordinator/rules/origins/handoff_commands.h"
#include "coordinator/rules/records/approvals.h"
#include "coordinator/rules/records/record_commands.h"
#include "coordinator/rules/runs/run_commands.h"
#include "coordinator/rules/scheduling/saved_work.h"
#include "coordinator/rules/scheduling/steering.h"
#include "coordinator/rules/state.h"

namespace platy {

// Whatever is done through one of these is committed together.
class Rules {
 public:
  explicit Rules(State& own)
      : state(own),
        runs(own),
        steering(own),
        jobs(own),
        queue(own),
        approvals(own),
        records(own),
        handoffs(own),
        graphs(own),
        saved_work(own),
        receipts_(own.receipts) {}

  // Makes a request safe to repeat. If it has been answered, fills `response` with that answer.
  // Otherwise runs `commands`, which fill it, and unless they fail stores it with their changes.
  absl::Status Once(const std::string& request_id, google::protobuf::Message& response,
                    absl::FunctionRef<absl::Status()> commands) {
    if (receipts_.Recall(request_id, response)) return absl::OkStatus();
    RETURN_IF_ERROR(commands());
    receipts_.Keep(request_id, response);
    return absl::OkStatus();
  }

  const State& state;
  RunCommands runs;
  SteeringCommands steering;
  JobCommands jobs;
  QueueCommands queue;
  ApprovalCommands approvals;
  RecordCommands records;
  HandoffCommands handoffs;
  GraphCommands graphs;
  SavedWorkCommands saved_work;

 private:
  Receipts& receipts_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_RULES_H_
