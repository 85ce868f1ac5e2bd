// The backlog and its tasks in the terms of the Platypus queue.
#ifndef PLATY_COORDINATOR_PLATYPUS_QUEUE_H_
#define PLATY_COORDINATOR_PLATYPUS_QUEUE_H_

#include <string>
#include <vector>

#include "coordinator/platypus/tool_call.h"
#include "coordinator/service/standing.h"
#include "platy/v1/queue.pb.h"

namespace platy::platypus {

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

  Place PlaceOf(const BacklogItem& item, State& state) const;
  v1::QueueItem Describe(const Place& place, State& state) const;

  // Lists at most `limit` runnable items, after `offset`. The overall state follows the first item
  // that is not blocked, so none hides behind one that is.
  v1::WorkQueue Survey(State& state, int offset, int limit) const;
  v1::QueueStatus Summarize(State& state, int limit) const;

  v1::NextParams ParamsFor(const v1::QueueItem& entry) const;

 private:
  std::string ReasonFor(const Place& place, State& state) const;
  void Conclude(const Place* leader, State& state, v1::WorkQueue& queue) const;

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

}  // namespace platy::platypus

#endif  // PLATY_COORDINATOR_PLATYPUS_QUEUE_H_
