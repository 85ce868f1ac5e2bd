#include "coordinator/rules/scheduling/item_changes.h"

#include <algorithm>
#include <set>
#include <utility>

#include "coordinator/rules/scheduling/task_text.h"

namespace platy {
namespace {

// Null if the item cannot be read, or no longer has the task.
const v1::TaskSpec* SpecIn(const ItemWork& item, const std::string& task_id) {
  const auto found = std::find_if(item.tasks.begin(), item.tasks.end(),
                                  [&](const v1::TaskSpec& spec) { return spec.id() == task_id; });
  return found == item.tasks.end() ? nullptr : &*found;
}

void Outdate(State& state, TaskEntry& task, const v1::TaskSpec& spec, const std::string& hold,
             const std::string& why) {
  if (!task.record.outdated())
    state.tasks.Log("task_outdated", task, why + "; its work is saved, and does not land as it is");
  const bool is_another_item = !AsksTheSame(task.spec(), spec) && IsAnotherItem(task.spec(), spec);
  state.tasks.Edit(task, [&](v1::Task& record) {
    state.tasks.Respecify(record, spec);
    record.set_outdated(true);
    record.set_replaced(record.replaced() || is_another_item);
    // What holds it once it has stopped.
    record.set_reason(hold);
  });
  if (task.state() == v1::TASK_STATE_RUNNING) {
    state.pool.RequestStop(task.record.lease());
  } else {
    state.queues.NoteOutdated(task.id());
  }
}

}  // namespace

void FollowItems(State& state, const RunEntry* run, const std::vector<ItemWork>& items,
                 int64_t as_of) {
  std::set<std::string> reopened;
  std::vector<std::pair<TaskEntry*, const ItemWork*>> under_way;
  for (const ItemWork& item : items) {
    if (item.closed) continue;
    // A held item's stand-in says nothing of which of its tasks have landed.
    const bool lists_open_tasks =
        !item.removed && (item.hold.empty() || state.tasks.IsClosed(item.item_id));
    for (TaskEntry* task : state.tasks.TasksOf(item.item_id)) {
      if (task->owner() != nullptr && task->owner() != run) continue;
      const v1::TaskSpec* spec = SpecIn(item, task->id());
      if (task->state() == v1::TASK_STATE_LANDED && spec != nullptr && lists_open_tasks &&
          task->landed_at <= as_of) {
        state.tasks.Reopen(*task, *spec);
        reopened.insert({task->id(), item.item_id});
      } else if (task->handed_out() ? state.queues.Holding(task->id()) != nullptr : task->busy()) {
        under_way.emplace_back(task, &item);
      }
    }
  }
  for (const auto& [task, item] : under_way) {
    const v1::TaskSpec* listed = item->hold.empty() ? SpecIn(*item, task->id()) : nullptr;
    const v1::TaskSpec spec = listed != nullptr ? *listed : task->spec();
    const auto lost = std::find_if(spec.depends_on().begin(), spec.depends_on().end(),
                                   [&](const std::string& id) { return reopened.count(id) != 0; });
    if (item->removed) {
      Outdate(state, *task, spec, item->hold, "its item was removed");
    } else if (!AsksTheSame(task->spec(), spec)) {
      Outdate(state, *task, spec, "", "its item was rewritten");
    } else if (lost != spec.depends_on().end()) {
      Outdate(state, *task, spec, "", *lost + ", which it builds on, is no longer on the branch");
    } else if (task->record.outdated() && task->record.reason() != item->hold) {
      state.tasks.SetState(*task, task->state(), item->hold);
    }
  }
}

}  // namespace platy
