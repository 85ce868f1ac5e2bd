// The backlog and its tasks in the terms of the Platypus queue.
#ifndef PLATY_COORDINATOR_WORK_QUEUE_QUEUE_H_
#define PLATY_COORDINATOR_WORK_QUEUE_QUEUE_H_

#include <string>
#include <vector>

#include "coordinator/backlog/standing.h"
#include "coordinator/handlers/tool_call.h"
#include "platy/v1/queue.pb.h"

namespace platy {

// Where one item stands. Its pointers are into the state, and last as long as the command.
struct Place {
  Standing standing;
  v1::QueueState state = v1::QUEUE_STATE_UNSPECIFIED;
  const char* tool = "";
  const v1::Handoff* handoff = nullptr;
  const v1::AdvisoryLease* lease = nullptr;
};

class Queue {
 public:
  // Asks git what it needs to, so that nothing slow happens while the state is held. The call must
  // not be refreshed while this lives.
  explicit Queue(ToolCall& call);

  Place PlaceOf(const BacklogItem& item, const State& state) const;
  v1::QueueItem Describe(const Place& place, const State& state) const;

  // Lists at most `limit` runnable items, after `offset`. The overall state follows the first item
  // that is not blocked, so none hides behind one that is.
  v1::WorkQueue Survey(const State& state, int offset, int limit) const;
  v1::QueueStatus Summarize(const State& state, int limit) const;

  v1::NextParams ParamsFor(const v1::QueueItem& entry) const;

 private:
  std::string ReasonFor(const Place& place, const State& state) const;
  void Conclude(const Place* leader, const State& state, v1::WorkQueue& queue) const;

  ToolCall& call_;
  const ProjectView& view_;
  // What the user has changed, besides planning files; not looked for if no item needs a worktree.
  std::vector<std::string> dirty_;
};

inline bool IsReady(v1::QueueState state) {
  return state == v1::QUEUE_STATE_DIRECT_READY || state == v1::QUEUE_STATE_READY;
}

v1::Candidate CandidateOf(const BacklogItem& item);
v1::InventoryItem InventoryOf(const BacklogItem& item, const Records& records);
v1::ApprovalState ApprovalStateOf(const BacklogItem& item, const Gate& gate,
                                  const Records& records);
// The titles of its `##` sections, sorted.
Strings HeadingsOf(const BacklogItem& item);

void WarnOfDeprecated(const v1::Deprecated& arguments, Strings& warnings);

}  // namespace platy

#endif  // PLATY_COORDINATOR_WORK_QUEUE_QUEUE_H_
