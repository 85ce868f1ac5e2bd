// Where an item stands, from its files and its tasks together.
#ifndef PLATY_COORDINATOR_BACKLOG_STANDING_H_
#define PLATY_COORDINATOR_BACKLOG_STANDING_H_

#include <string>
#include <vector>

#include "coordinator/backlog/gates.h"
#include "coordinator/backlog/project.h"
#include "coordinator/rules/state.h"
#include "platy/v1/inspect.pb.h"

namespace platy {

// Cheap to work out for every item; words are made only on request. Valid while the command that
// was given the state runs.
class Standing {
 public:
  Standing(const BacklogItem& item, const ProjectView& view, const State& state);

  const BacklogItem& item() const { return *item_; }
  const Gate& gate() const { return gate_; }
  v1::ItemState state() const { return state_; }
  // The task that decides the state. Null if the files do.
  const TaskEntry* task() const { return task_; }

  std::string Reason(const State& state) const;
  v1::ItemStatus ToStatus(const State& state) const;

 private:
  const BacklogItem* item_;
  Gate gate_;
  v1::ItemState state_ = v1::ITEM_STATE_CLOSED;
  const TaskEntry* task_ = nullptr;
};

std::string ClosedReason(const BacklogItem& item);

// "depends on A, B"
std::string DependencyReason(const BacklogItem& item);

// The items, and then every open item that they wait for, the nearest first.
std::vector<const BacklogItem*> WithOpenDependencies(std::vector<const BacklogItem*> items);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_STANDING_H_
