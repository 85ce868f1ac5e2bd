#include "coordinator/state/task_graph.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "coordinator/state/surfaces.h"

namespace platy {
namespace {

void FollowPause(v1::Task& task) {
  const v1::TaskState state = task.state();
  if (state == v1::TASK_STATE_HELD) return;
  task.clear_pause();
  if (state != v1::TASK_STATE_QUEUED && state != v1::TASK_STATE_RUNNING) task.clear_interrupted();
  if (state != v1::TASK_STATE_QUEUED || !task.interrupted()) return;
  task.set_state(v1::TASK_STATE_HELD);
  task.set_pause(v1::PAUSE_INTERRUPTED);
  task.set_reason(absl::StrCat("was interrupted", task.has_work() ? ", and its work is saved" : "",
                               "; `platy resume ", task.spec().id(), "` lets it go on"));
}

// Less what only orders the task.
std::string ContentOf(v1::TaskSpec spec) {
  spec.clear_priority();
  spec.clear_critical_path();
  spec.clear_depends_on();
  return spec.SerializeAsString();
}

// Work that waits in a merge queue with no run may never land, so it holds nobody up.
bool HoldsSurfaces(const TaskEntry& task) {
  return task.in_flight() && !task.spec().surfaces().empty() &&
         (task.owner() != nullptr ||
          (task.state() == v1::TASK_STATE_RUNNING && !task.handed_out()));
}

}  // namespace

bool ByUrgency::operator()(const TaskEntry* a, const TaskEntry* b) const {
  const auto key = [](const TaskEntry* task) {
    return std::tuple(task->spec().priority(), -task->spec().critical_path(), task->id().size(),
                      absl::string_view(task->id()));
  };
  return key(a) < key(b);
}

TaskEntry* TaskGraph::Find(const std::string& task_id) {
  const auto found = tasks_.find(task_id);
  return found == tasks_.end() ? nullptr : &found->second;
}

std::vector<TaskEntry*> TaskGraph::TasksOf(const std::string& id) const {
  if (const auto item = tasks_of_item_.find(id); item != tasks_of_item_.end()) return item->second;
  if (const auto task = tasks_.find(id); task != tasks_.end()) {
    return {const_cast<TaskEntry*>(&task->second)};
  }
  return {};
}

bool TaskGraph::IsClosed(const std::string& item_id) const {
  const std::vector<TaskEntry*> tasks = TasksOf(item_id);
  return std::all_of(tasks.begin(), tasks.end(),
                     [](const TaskEntry* task) { return task->state() == v1::TASK_STATE_LANDED; });
}

void TaskGraph::Restore(v1::Task task) { Insert(std::move(task)); }

void TaskGraph::Rejoin(RunEntry& run) {
  for (const std::string& item_id : run.record.item_ids()) {
    bool landed_here = false;
    for (TaskEntry* task : TasksOf(item_id)) {
      Join(run, *task);
      Link(*task);
      landed_here |= !task->record.landed_commit().empty() || task->record.unchanged();
    }
    if (landed_here && IsClosed(item_id)) run.landed_items.push_back(item_id);
  }
}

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
  // A held item keeps the tasks that it has, with their saved work, until its files are mended.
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
    }
    // A new run takes another look at a pause, but an open question stays open.
    const bool stays_paused = wanted.pause() != v1::PAUSE_UNSPECIFIED && !held && same &&
                              (!renewed || wanted.pause() == v1::PAUSE_APPROVAL);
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
  v1::TaskSpec old = std::exchange(*task.mutable_spec(), spec);
  // The backlog lists only open dependencies, but the brief also tells of those that have landed.
  for (const std::string& id : old.depends_on()) {
    // The branch shows a landing a moment before its task does. A task that no run has never will.
    const std::vector<TaskEntry*> tasks = TasksOf(id);
    const bool landed =
        !tasks.empty() && std::all_of(tasks.begin(), tasks.end(), [](const TaskEntry* other) {
          return other->state() == v1::TASK_STATE_LANDED ||
                 (other->state() == v1::TASK_STATE_MERGING && other->owner() != nullptr);
        });
    if (landed && std::count(spec.depends_on().begin(), spec.depends_on().end(), id) == 0) {
      task.mutable_spec()->add_depends_on(id);
    }
  }
  if (!task.approved() && task.pause() == v1::PAUSE_UNSPECIFIED) return true;
  const bool same = ContentOf(std::move(old)) == ContentOf(spec);
  if (!same) task.clear_approved();
  return same;
}

void TaskGraph::Enrol(const ItemWork& item) {
  std::set<std::string> listed;
  for (const v1::TaskSpec& spec : item.tasks) {
    listed.insert(spec.id());
    TaskEntry* task = Find(spec.id());
    if (task != nullptr && (task->in_flight() || !task->runs.empty())) continue;
    v1::Task fresh;
    *fresh.mutable_spec() = spec;
    Edit(task != nullptr ? *task : Insert(fresh), [&](v1::Task& record) {
      *record.mutable_spec() = spec;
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

void TaskGraph::Leave(RunEntry& run) {
  for (const std::string& item_id : run.record.item_ids()) {
    const bool closed = IsClosed(item_id);
    for (TaskEntry* task : TasksOf(item_id)) {
      Reindex(*task, [&] { std::erase(task->runs, &run); });
      if (closed && task->runs.empty()) Forget(*task);
    }
  }
}

TaskEntry* TaskGraph::Next(RunEntry& run, absl::FunctionRef<bool(const Needs&)> can_meet) {
  while (true) {
    TaskEntry* task = nullptr;
    for (const auto& [needs, ready] : run.ready) {
      if (ready.empty() || !can_meet(needs)) continue;
      if (task == nullptr || ByUrgency()(*ready.begin(), task)) task = *ready.begin();
    }
    if (task == nullptr) return nullptr;
    if (!run.settings().serialize_overlap() || task->spec().surfaces().empty()) return task;
    const auto rival =
        std::find_if(holding_surfaces_.begin(), holding_surfaces_.end(), [&](TaskEntry* other) {
          return Overlap(task->spec().surfaces(), other->spec().surfaces(),
                         run.settings().shared_surfaces());
        });
    if (rival == holding_surfaces_.end()) return task;
    run.ready[Needs(task->spec())].erase(task);
    task->parked_behind = *rival;
    (*rival)->parked.push_back(task);
  }
}

void TaskGraph::Edit(TaskEntry& task, absl::FunctionRef<void(v1::Task&)> change) {
  Reindex(task, [&] {
    const std::pair before(task.state(), task.record.pause());
    change(task.record);
    FollowPause(task.record);
    if (before != std::pair(task.state(), task.record.pause())) LapseQuestions(task.record);
    if (task.handed_out()) FollowHolder(task.record);
  });
  ledger_.Put(task.record);
}

void TaskGraph::LapseQuestions(v1::Task& task) {
  for (const std::string& id : task.approval_ids()) records_.Lapse(id);
  task.clear_approval_ids();
}

// A handed-out task goes back to its holder, not to an agent, until it lands or is cancelled.
void TaskGraph::FollowHolder(v1::Task& task) {
  if (task.state() == v1::TASK_STATE_QUEUED || task.state() == v1::TASK_STATE_FAILED ||
      task.state() == v1::TASK_STATE_HELD) {
    task.set_state(v1::TASK_STATE_HELD);
    task.set_reason(absl::StrCat(
        "is handed out to ", task.holder(),
        "; it lands through finish_work or integrate_worker_result, and `platy cancel ",
        task.spec().id(), "` takes it back"));
  } else if (task.state() == v1::TASK_STATE_LANDED) {
    records_.NoteIntegrated(task.spec().id(), task.landed_commit());
    task.clear_holder();
  } else if (task.state() == v1::TASK_STATE_CANCELLED) {
    records_.EndHandoff(task.spec().id(), v1::HANDOFF_STATUS_CANCELLED, "cancelled on request");
    task.clear_holder();
  }
}

void TaskGraph::SetState(TaskEntry& task, v1::TaskState state, const std::string& reason) {
  Edit(task, [&](v1::Task& record) {
    record.set_state(state);
    record.set_reason(reason);
  });
}

void TaskGraph::Pause(TaskEntry& task, v1::Pause pause, const std::string& reason) {
  Edit(task, [&](v1::Task& record) {
    record.set_state(v1::TASK_STATE_HELD);
    record.set_pause(pause);
    record.set_reason(reason);
  });
  Log("task_held", task, reason);
}

std::string TaskGraph::Ask(TaskEntry& task, const char* scope, const std::string& title,
                           const std::string& summary, const std::string& digest) {
  v1::Approval question;
  question.set_scope(scope);
  question.set_title(absl::StrCat(task.id(), " ", title));
  question.set_summary(summary);
  question.set_requested_by(task.id());
  v1::Approval::Subject& subject = *question.add_subjects();
  subject.set_item_id(task.spec().item_id());
  subject.set_task_id(task.id());
  subject.set_digest(digest);
  std::string id = records_.Ask(std::move(question)).id();
  Edit(task, [&](v1::Task& record) { record.add_approval_ids(id); });
  return id;
}

void TaskGraph::Fail(TaskEntry& task, const v1::Failure& failure, const std::string& note) {
  const bool spent = task.record.failures() + 1 >= task.record.max_attempts() ||
                     failure.kind() == v1::FAILURE_KIND_AGENT_UNUSABLE ||
                     failure.kind() == v1::FAILURE_KIND_SIGN_IN;
  Edit(task, [&](v1::Task& record) {
    *record.mutable_failure() = failure;
    record.set_failures(record.failures() + 1);
    record.set_state(spent ? v1::TASK_STATE_FAILED : v1::TASK_STATE_QUEUED);
  });
  Log(spent ? "task_failed" : "task_retrying", task, failure.summary() + note);
}

void TaskGraph::Land(TaskEntry& task, const std::string& commit) {
  Edit(task, [&](v1::Task& record) {
    record.set_state(v1::TASK_STATE_LANDED);
    record.set_landed_commit(commit);
    record.clear_reason();
    record.clear_failure();
    record.clear_work();
    record.clear_guidance();
    record.clear_has_conversation();
    if (!commit.empty()) record.clear_unchanged();
  });
  Log("task_landed", task,
      task.record.unchanged() ? "finished with no change"
      : commit.empty()
          ? "already closed on the branch"
          : absl::StrCat("landed as ", commit.substr(0, 10), ": ", task.spec().title()));
  Release(task.id());
  const std::string& item_id = task.spec().item_id();
  if (!IsClosed(item_id)) return;
  Release(item_id);
  if (commit.empty() && !task.record.unchanged()) return;
  for (RunEntry* run : task.runs) run->landed_items.push_back(item_id);
}

void TaskGraph::Log(const char* type, const TaskEntry& task, std::string summary) {
  ledger_.Log(type, task.owner() != nullptr ? task.owner()->id() : "", task.spec().item_id(),
              task.id(), std::move(summary));
}

TaskEntry& TaskGraph::Insert(v1::Task task) {
  TaskEntry& entry = tasks_[task.spec().id()];
  entry.record = std::move(task);
  std::vector<TaskEntry*>& siblings = tasks_of_item_[entry.spec().item_id()];
  siblings.insert(std::find_if(siblings.begin(), siblings.end(),
                               [&](const TaskEntry* other) { return other->id() > entry.id(); }),
                  &entry);
  Index(entry, 1);
  return entry;
}

void TaskGraph::Forget(TaskEntry& task) {
  Index(task, -1);
  LapseQuestions(task.record);
  ledger_.Put(task.record, /*live=*/false);
  const auto siblings = tasks_of_item_.find(task.spec().item_id());
  std::erase(siblings->second, &task);
  if (siblings->second.empty()) tasks_of_item_.erase(siblings);
  tasks_.erase(tasks_.find(task.id()));
}

void TaskGraph::Join(RunEntry& run, TaskEntry& task) {
  if (std::count(task.runs.begin(), task.runs.end(), &run) > 0) return;
  Reindex(task, [&] { task.runs.push_back(&run); });
}

void TaskGraph::Link(TaskEntry& task) {
  std::set<std::string> unmet;
  for (const std::string& dependency : task.spec().depends_on()) {
    if (IsClosed(dependency)) continue;
    unmet.insert(dependency);
    waiting_for_[dependency].insert(task.id());
  }
  if (unmet != task.unmet) Reindex(task, [&] { task.unmet = std::move(unmet); });
}

void TaskGraph::Release(const std::string& dependency) {
  const auto waiting = waiting_for_.extract(dependency);
  if (waiting.empty()) return;
  for (const std::string& id : waiting.mapped()) {
    if (TaskEntry* task = Find(id)) Reindex(*task, [&] { task->unmet.erase(dependency); });
  }
}

void TaskGraph::Unpark(TaskEntry& task) {
  for (TaskEntry* parked : std::exchange(task.parked, {})) {
    parked->parked_behind = nullptr;
    parked->owner()->ready[Needs(parked->spec())].insert(parked);
  }
}

void TaskGraph::Reindex(TaskEntry& task, absl::FunctionRef<void()> change) {
  Index(task, -1);
  change();
  Index(task, 1);
  if (!HoldsSurfaces(task)) Unpark(task);
}

void TaskGraph::Index(TaskEntry& task, int sign) {
  const auto update = [&](std::set<TaskEntry*, ByUrgency>& set) {
    sign > 0 ? void(set.insert(&task)) : void(set.erase(&task));
  };
  if (task.parked_behind != nullptr) {
    std::erase(std::exchange(task.parked_behind, nullptr)->parked, &task);
  }
  for (RunEntry* run : task.runs) {
    run->count[task.state()] += sign;
    if (task.startable()) run->startable += sign;
  }
  if (RunEntry* owner = task.owner(); owner != nullptr && task.startable()) {
    const bool must_ask = task.spec().requires_approval() && !task.record.approved();
    update(must_ask ? owner->unapproved : owner->ready[Needs(task.spec())]);
  }
  if (HoldsSurfaces(task)) update(holding_surfaces_);
}

}  // namespace platy
