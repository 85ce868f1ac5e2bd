// Finding and changing handoffs: what the tools on tasks and assignments share.
#ifndef PLATY_COORDINATOR_PLATYPUS_HANDOFFS_H_
#define PLATY_COORDINATOR_PLATYPUS_HANDOFFS_H_

#include <string>

#include "coordinator/platypus/tool_call.h"
#include "platy/v1/handoff.pb.h"

namespace platy::platypus {

// Of a task's or an assignment's id. The text itself if it is neither.
std::string ItemIdOf(const std::string& task_id);

bool IsHandedOut(State& state, const std::string& task_id);

// Skipped if there is none.
absl::StatusOr<const v1::Handoff*> FindHandoff(State& state, const std::string& task_id);
absl::StatusOr<v1::Handoff> ReadHandoff(ToolCall& call, const std::string& task_id);

// The handoff whose last assignment the turn names. This is the fence: an earlier assignment is
// refused, and so is a task's id once it could mean several.
absl::StatusOr<const v1::Handoff*> FindTurn(State& state, const v1::Turn& turn);
absl::StatusOr<v1::Handoff> ReadTurn(ToolCall& call, const v1::Turn& turn);

inline const v1::Assignment& Current(const v1::Handoff& handoff) {
  return *handoff.assignments().rbegin();
}
inline v1::Assignment& Current(v1::Handoff& handoff) {
  return *handoff.mutable_assignments()->rbegin();
}

// Stores the handoff as changed now, and logs an event of its task.
v1::Event& Update(State& state, v1::Handoff& handoff, const std::string& event_type,
                  const std::string& summary);

// Moves the current assignment from prepared to running, and stores it.
void Start(State& state, v1::Handoff& handoff, const std::string& worker_session);

// The tasks of the item as the backlog has them now, whether or not it is approved or leased.
absl::StatusOr<ItemWork> TasksOfItem(const ProjectView& view, const std::string& item_id);
// The same, where one of them must be `task_id`.
absl::StatusOr<ItemWork> TasksAround(const ProjectView& view, const std::string& task_id);
const v1::TaskSpec& SpecOf(const ItemWork& work, const std::string& task_id);

// What is known of the verification of the task's worktree when it holds `tree`: NOT_RUN if
// nothing is. A caller's word does not outweigh a failure that Platy saw.
v1::VerificationStatus VerificationOf(const Records& records, const v1::Handoff& handoff,
                                      const std::string& tree);

// The ids of the open, required findings of the item that concern this task, or no single one. An
// empty `task_id` stands for all its tasks.
std::vector<std::string> BlockingFindings(const Records& records, const std::string& item_id,
                                          const std::string& task_id);

absl::StatusOr<v1::Finding> FindingFrom(const v1::NewFinding& given);

void LogOverride(State& state, const std::string& item_id, const std::string& task_id,
                 const std::string& gate, const std::string& unmet);

}  // namespace platy::platypus

#endif  // PLATY_COORDINATOR_PLATYPUS_HANDOFFS_H_
