// Handoffs: tasks that a host has its own worker do, in a worktree of its own. While one is handed
// out no run starts it, and it lands through the same merge queue.
#ifndef PLATY_COORDINATOR_RULES_ORIGINS_HANDOFF_COMMANDS_H_
#define PLATY_COORDINATOR_RULES_ORIGINS_HANDOFF_COMMANDS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/rules/commands.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

namespace v1 {
class Terms;
class Turn;
}  // namespace v1

// How a worker says that its assignment has ended.
struct HandIn {
  v1::HandoffStatus status = v1::HANDOFF_STATUS_COMPLETED;
  std::string summary;
  v1::VerificationStatus verification = v1::VERIFICATION_STATUS_UNSPECIFIED;
  std::vector<std::string> changed_files;
  // Of an assignment that is given up: where a run's agent would go on.
  v1::Work saved;
  bool must_have_started = false;
};

// In the order of a handoff's life. Most return the handoff as they leave it.
class HandoffCommands : public Commands {
 public:
  using Commands::Commands;

  // Hands out the item's first task whose dependencies have landed and whose surfaces nobody is
  // changing.
  absl::StatusOr<v1::Handoff> Queue(const ItemWork& item, const std::string& worker,
                                    const v1::RunSettings& settings);
  absl::StatusOr<v1::Handoff> ClaimOldest(const std::string& worker, const std::string& claimant);
  absl::StatusOr<v1::Handoff> NoteWorktree(const std::string& task_id, const std::string& path,
                                           const std::string& branch, const std::string& base);
  // Claims the task unless it is claimed, and prepares an assignment.
  absl::StatusOr<v1::Handoff> Assign(const std::string& task_id, const v1::Terms& terms,
                                     const v1::Bundle& bundle);
  absl::StatusOr<v1::Handoff> Start(const v1::Turn& turn, const std::string& worker_session);
  // Starts an attempt at the live assignment, for a worker-agent that a person started.
  absl::StatusOr<v1::Lease> Attach(const std::string& task_id, const v1::RunSettings& settings);
  // Unless it is completed with changes, the task goes back to the runs.
  absl::StatusOr<v1::Handoff> Finish(const v1::Turn& turn, const HandIn& result);
  // Starts a run that only lands the task's work. Returns its id, or "" if that work is on its way.
  absl::StatusOr<std::string> Integrate(v1::Run run, const ItemWork& item,
                                        const std::string& task_id, const v1::Work& work);

  // Ends the handoff and gives the task back. `work`, if any, is where a run's agent would go on.
  void Abandon(const std::string& task_id, v1::HandoffStatus status, const std::string& why,
               const v1::Work& work = {});
  void NoteWorktreeRemoved(const std::string& task_id, const std::string& summary);
};

// Keeps runs from one of the item's tasks, until it lands, is cancelled or is taken back.
absl::Status HandOut(State& state, const ItemWork& item, const std::string& task_id,
                     const std::string& holder);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_ORIGINS_HANDOFF_COMMANDS_H_
