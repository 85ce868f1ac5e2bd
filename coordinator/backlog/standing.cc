#include "coordinator/backlog/standing.h"

#include <set>

#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/rules/explain.h"

namespace platy {
namespace {

// Unspecified if the task has nothing to add to what the files say.
v1::ItemState StateFrom(const TaskEntry& task) {
  const bool in_run = task.owner() != nullptr;
  switch (task.state()) {
    case v1::TASK_STATE_RUNNING:
      return v1::ITEM_STATE_RUNNING;
    case v1::TASK_STATE_MERGING:
      return in_run ? v1::ITEM_STATE_MERGING : v1::ITEM_STATE_READY;
    case v1::TASK_STATE_FAILED:
      return v1::ITEM_STATE_FAILED;
    case v1::TASK_STATE_CANCELLED:
      return v1::ITEM_STATE_CANCELLED;
    case v1::TASK_STATE_BLOCKED:
      return v1::ITEM_STATE_BLOCKED;
    case v1::TASK_STATE_QUEUED:
      return in_run ? v1::ITEM_STATE_QUEUED : v1::ITEM_STATE_UNSPECIFIED;
    case v1::TASK_STATE_HELD:
      return task.record.pause() != v1::PAUSE_UNSPECIFIED ? v1::ITEM_STATE_BLOCKED
                                                          : v1::ITEM_STATE_UNSPECIFIED;
    default:
      return v1::ITEM_STATE_UNSPECIFIED;
  }
}

}  // namespace

Standing::Standing(const BacklogItem& item, const ProjectView& view, const State& state)
    : item_(&item), gate_(GateOf(item, view.config.workflow, state.records.decisions())) {
  if (item.closed()) return;
  const std::vector<const TaskEntry*> tasks = state.tasks.TasksOf(item.id());
  const TaskEntry* foremost = tasks.empty() ? nullptr : &Foremost(tasks);
  for (const TaskEntry* task : tasks) {
    if (task->handed_out()) foremost = task;
  }
  state_ = foremost != nullptr ? StateFrom(*foremost) : v1::ITEM_STATE_UNSPECIFIED;
  if (foremost != nullptr && foremost->handed_out() && foremost->state() == v1::TASK_STATE_HELD)
    state_ = v1::ITEM_STATE_RUNNING;
  if (state_ != v1::ITEM_STATE_UNSPECIFIED) {
    task_ = foremost;
  } else if (!HoldReason(item, gate_).empty()) {
    state_ = v1::ITEM_STATE_BLOCKED;
  } else if (!item.open_dependencies.empty()) {
    state_ = v1::ITEM_STATE_WAITING;
  } else {
    state_ = v1::ITEM_STATE_READY;
    if (foremost != nullptr && foremost->startable() && foremost->record.has_work())
      task_ = foremost;
  }
}

std::string Standing::Reason(const State& state) const {
  if (task_ != nullptr) {
    return absl::StrCat(item_->plan != nullptr ? task_->id() + ": " : "", ReasonFor(state, *task_));
  }
  switch (state_) {
    case v1::ITEM_STATE_CLOSED:
      return ClosedReason(*item_);
    case v1::ITEM_STATE_BLOCKED:
      return HoldReason(*item_, gate_);
    case v1::ITEM_STATE_WAITING:
      return DependencyReason(*item_);
    default:
      return "is in no run; `platy run` starts it";
  }
}

v1::ItemStatus Standing::ToStatus(const State& state) const {
  v1::ItemStatus status;
  status.set_item_id(item_->id());
  status.set_title(item_->file->title());
  status.set_state(state_);
  status.set_reason(Reason(state));
  return status;
}

std::string ClosedReason(const BacklogItem& item) {
  return item.closed_by.empty() ? "completed directly"
                                : "closed by commit " + git::Abbreviate(item.closed_by);
}

std::string DependencyReason(const BacklogItem& item) {
  std::vector<std::string> ids;
  for (const BacklogItem* dependency : item.open_dependencies) ids.push_back(dependency->id());
  return "depends on " + ListSome(ids);
}

std::vector<const BacklogItem*> WithOpenDependencies(std::vector<const BacklogItem*> items) {
  std::set<const BacklogItem*> seen(items.begin(), items.end());
  for (size_t next = 0; next < items.size(); ++next) {
    for (const BacklogItem* dependency : items[next]->open_dependencies) {
      if (seen.insert(dependency).second) items.push_back(dependency);
    }
  }
  return items;
}

}  // namespace platy
