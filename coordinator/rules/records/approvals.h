// Questions for people, and their answers.
#ifndef PLATY_COORDINATOR_RULES_RECORDS_APPROVALS_H_
#define PLATY_COORDINATOR_RULES_RECORDS_APPROVALS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/rules/commands.h"
#include "coordinator/rules/scheduling/task_graph.h"
#include "platy/v1/worker.pb.h"

namespace platy {

class ApprovalCommands : public Commands {
 public:
  using Commands::Commands;

  // For a question that no task waits for, such as one about plans.
  const v1::Approval& Ask(v1::Approval question);
  // Does nothing unless it is pending.
  void Withdraw(const std::string& approval_id);
  // Answers a pending approval of any scope, and acts on the answer.
  absl::StatusOr<const v1::Approval*> Respond(const std::string& approval_id, bool approve,
                                              const std::string& responder,
                                              const std::string& reason);
};

// The approvals that the task waits for, oldest first.
std::vector<const v1::Approval*> QuestionsOf(const State& state, const TaskEntry& task);

// Pauses the task until a person lets it start.
void AskToStart(State& state, TaskEntry& task);
// Puts an agent's new requests to use a tool to a person, and passes their answers on.
void RelayRequests(State& state, TaskEntry& task, const v1::HeartbeatRequest& heartbeat,
                   v1::HeartbeatResponse& response);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_RECORDS_APPROVALS_H_
