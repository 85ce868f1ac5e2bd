// Keeping tasks up to date with what the backlog says about their items.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "coordinator/rules/scheduling/escalation.h"
#include "coordinator/rules/scheduling/task_graph.h"
#include "coordinator/rules/scheduling/task_text.h"

namespace platy {
namespace {

// Less what only orders the task, or describes its commit.
std::string ContentOf(v1::TaskSpec spec) {
  spec.clear_priority();
  spec.clear_critical_path();
  spec.clear_depends_on();
  spec.clear_item_type();
  spec.clear_area();
  spec.clear_issues();
  return spec.SerializeAsString();
}

// A person has to end these, so they outlast a run.
bool WaitsForAnswer(v1::Pause pause) {
  return pause == v1::PAUSE_APPROVAL || pause == v1::PAUSE_QUESTION;
}

}  // namespace

void TaskGraph::Adopt(RunEntry& run, std::vector<ItemWork> items, bool renew) {
  for (ItemWork& item : items) {
    AdoptItem(run, item, renew);
    // A large backlog should not be in memory twice.
    std::vector<v1::TaskSpec>().swap(item.tasks);
  }
  for (const ItemWork& item : items) {
    for (TaskEntry* task : TasksOf(item.item_id)) Link(*task);
  }
}

void TaskGraph::AdoptItem(RunEntry& run, const ItemWork& item, bool renew) {
  const bool held = !item.hold.empty();
  // A held item keeps the tasks that it has, with their saved work, until its files are repaired.
  const bool keep_tasks = item.closed || (held && !IsClosed(item.item_id));
  std::map<std::string, const v1::TaskSpec*> specs;
  if (!keep_tasks) {
    for (const v1::TaskSpec& spec : item.tasks) specs[spec.id()] = &spec;
  }
  for (const auto& [id, spec] : specs) {
    if (Find(id) != nullptr) continue;
    v1::Task task;
    *task.mutable_spec() = *spec;
    Insert(std::move(task));
  }

  for (TaskEntry* task : TasksOf(item.item_id)) {
    const auto spec = specs.find(task->id());
    const bool is_new = task->state() == v1::TASK_STATE_UNSPECIFIED;
    // A landed task that no run has, and that the backlog lists again, was reverted.
    const bool landed =
        task->state() == v1::TASK_STATE_LANDED && (!task->runs.empty() || spec == specs.end());
    const bool renewed = is_new || (renew && task->runs.empty());
    if (!keep_tasks && spec == specs.end() && !landed && !task->busy()) {
      Forget(*task);
      continue;
    }
    Join(run, *task);
    if (landed || (task->busy() && !renewed)) continue;
    if (item.closed) {
      if (!task->busy()) Land(*task, "");
      continue;
    }

    v1::Task wanted = task->record;
    const bool same = is_new || spec == specs.end() || Respecify(wanted, *spec->second);
    if (renewed) {
      wanted.set_failures(0);
      wanted.set_max_attempts(run.settings().max_attempts());
      wanted.clear_races_lost();
      wanted.clear_waits_for_merge();
      if (task->state() != v1::TASK_STATE_RUNNING) Escalate(run.settings(), wanted);
    }
    // A new run takes another look at a pause, but an open question stays open.
    const bool stays_paused = wanted.pause() != v1::PAUSE_UNSPECIFIED && !held &&
                              (same || wanted.pause() == v1::PAUSE_REOPENED) &&
                              (!renewed || WaitsForAnswer(wanted.pause()));
    if (!task->busy() && !stays_paused && (renewed || task->awaits_start())) {
      wanted.clear_pause();
      wanted.set_state(held ? v1::TASK_STATE_HELD : v1::TASK_STATE_QUEUED);
      wanted.set_reason(item.hold);
    } else if (task->has_ended()) {
      wanted.set_reason(item.hold);
    }
    if (wanted.SerializeAsString() == task->record.SerializeAsString()) continue;
    const bool newly_held =
        wanted.state() == v1::TASK_STATE_HELD && wanted.reason() != task->record.reason();
    Edit(*task, [&](v1::Task& record) { record = std::move(wanted); });
    if (newly_held) Log("task_held", *task, item.hold);
  }
}

bool TaskGraph::Respecify(v1::Task& task, const v1::TaskSpec& spec) const {
  // Its holder works to the text that it was given, and is told of a new one when it hands in.
  if (!task.holder().empty() && !AsksTheSame(task.spec(), spec)) return false;
  v1::TaskSpec old = std::exchange(*task.mutable_spec(), spec);
  // The backlog lists only open dependencies, but the brief also tells of those that have landed.
  for (const std::string& id : old.depends_on()) {
    // The branch shows a landing a moment before its task does. A task that no run has never will.
    const std::vector<const TaskEntry*> tasks = TasksOf(id);
    const bool landed =
        !tasks.empty() && std::all_of(tasks.begin(), tasks.end(), [](const TaskEntry* other) {
          return other->state() == v1::TASK_STATE_LANDED ||
                 (other->state() == v1::TASK_STATE_MERGING && other->owner() != nullptr);
        });
    if (landed && std::count(spec.depends_on().begin(), spec.depends_on().end(), id) == 0) {
      task.mutable_spec()->add_depends_on(id);
    }
  }
  if (!AsksTheSame(old, spec)) ForgetOldText(IsAnotherItem(old, spec), task);
  if (!task.approved() && task.pause() == v1::PAUSE_UNSPECIFIED) return true;
  const bool same = ContentOf(std::move(old)) == ContentOf(spec);
  if (!same) task.clear_approved();
  return same;
}

void TaskGraph::Reopen(TaskEntry& task, const v1::TaskSpec& spec) {
  for (RunEntry* run : task.runs) std::erase(run->landed_items, spec.item_id());
  const std::string reason =
      absl::StrCat("it landed, but its work is no longer on the branch; `platy retry ",
                   spec.item_id(), "` or the next run works it again");
  Edit(task, [&](v1::Task& record) {
    *record.mutable_spec() = spec;
    record.clear_landed_commit();
    record.clear_unchanged();
    record.set_state(v1::TASK_STATE_HELD);
    record.set_pause(v1::PAUSE_REOPENED);
    record.set_reason(reason);
  });
  Log("task_reopened", task, reason);
}

void TaskGraph::Enrol(const ItemWork& item) {
  std::set<std::string> listed;
  for (const v1::TaskSpec& spec : item.tasks) {
    listed.insert(spec.id());
    TaskEntry* task = Find(spec.id());
    // Work in a merge queue keeps the text that it was done for, so that a run sees the change.
    if (task != nullptr &&
        (task->in_flight() || task->state() == v1::TASK_STATE_BLOCKED || !task->runs.empty()))
      continue;
    v1::Task fresh;
    *fresh.mutable_spec() = spec;
    Edit(task != nullptr ? *task : Insert(fresh), [&](v1::Task& record) {
      Respecify(record, spec);
      if (record.state() == v1::TASK_STATE_UNSPECIFIED || record.state() == v1::TASK_STATE_LANDED) {
        record.set_state(v1::TASK_STATE_QUEUED);
      }
    });
  }
  for (TaskEntry* task : TasksOf(item.item_id)) {
    if (listed.count(task->id()) == 0 && task->runs.empty() && !task->busy()) {
      Forget(*task);
    } else {
      Link(*task);
    }
  }
}

}  // namespace platy
