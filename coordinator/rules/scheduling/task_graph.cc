#include "coordinator/rules/scheduling/task_graph.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/scheduling/escalation.h"
#include "coordinator/rules/scheduling/issue_notes.h"
#include "coordinator/rules/scheduling/surfaces.h"
#include "coordinator/rules/scheduling/under_way.h"

namespace platy {
namespace {

// Bounds how often a task is redone without spending an attempt.
constexpr int kMostRacesLost = 8;
constexpr int kMostContestedPaths = 1000;

void FollowPause(v1::Task& task) {
  const v1::TaskState state = task.state();
  if (state == v1::TASK_STATE_HELD) return;
  task.clear_pause();
  if (state != v1::TASK_STATE_QUEUED && state != v1::TASK_STATE_RUNNING) task.clear_interrupted();
  if (!task.interrupted()) task.clear_parked();
  if (state != v1::TASK_STATE_QUEUED || !task.interrupted()) return;
  task.set_state(v1::TASK_STATE_HELD);
  task.set_pause(v1::PAUSE_INTERRUPTED);
  task.set_reason(absl::StrCat(task.parked() ? "is parked" : "was interrupted",
                               task.has_work() ? ", and its work is saved" : "", "; ",
                               CommandThatResumes(task.spec()), " lets it go on"));
}

bool HoldsPaths(const TaskEntry& task) {
  const bool has_paths = !task.spec().surfaces().empty() ||
                         !task.record.contested_paths().empty() || !task.claimed.empty();
  // A graph's branch that failed to land stays handed out, but nobody works on it.
  const bool is_with_a_host = task.handed_out() && task.spec().origin() == v1::ORIGIN_BACKLOG;
  return has_paths && (is_with_a_host || IsUnderWay(task));
}

template <typename Paths, typename Others>
bool ShareAPath(const Paths& paths, const Others& sorted) {
  return std::any_of(paths.begin(), paths.end(), [&](const std::string& path) {
    return std::binary_search(sorted.begin(), sorted.end(), path);
  });
}

// Whether `task` has to wait for `other`, which is under way.
bool MustYield(const TaskEntry& task, const TaskEntry& other, const v1::RunSettings& settings) {
  const Strings& contested = task.record.contested_paths();
  return ShareAPath(contested, other.record.contested_paths()) ||
         ShareAPath(contested, other.claimed) ||
         (settings.serialize_overlap() &&
          Overlap(task.spec().surfaces(), other.spec().surfaces(), settings.shared_surfaces()));
}

}  // namespace

Needs TaskEntry::needs() const {
  // Only a run of the backlog verifies the commit that it starts from.
  const bool is_named = owner() == nullptr || owner()->record.base_commit().empty() ||
                        owner()->named.count(spec().item_id()) != 0;
  return {agent(),
          {spec().worker_labels().begin(), spec().worker_labels().end()},
          is_named || retried || record.setup_failed()};
}

bool ByUrgency::operator()(const TaskEntry* a, const TaskEntry* b) const {
  const auto key = [](const TaskEntry* task) {
    return std::tuple(task->spec().priority(), -task->spec().critical_path(), task->id().size(),
                      absl::string_view(task->id()));
  };
  return key(a) < key(b);
}

const TaskEntry* TaskGraph::Find(const std::string& task_id) const {
  const auto found = tasks_.find(task_id);
  return found == tasks_.end() ? nullptr : &found->second;
}

std::vector<TaskEntry*> TaskGraph::TasksOf(const std::string& id) {
  if (const auto item = tasks_of_item_.find(id); item != tasks_of_item_.end()) return item->second;
  if (TaskEntry* task = Find(id)) return {task};
  return {};
}

std::vector<const TaskEntry*> TaskGraph::TasksOf(const std::string& id) const {
  if (const auto item = tasks_of_item_.find(id); item != tasks_of_item_.end())
    return {item->second.begin(), item->second.end()};
  if (const TaskEntry* task = Find(id)) return {task};
  return {};
}

bool TaskGraph::IsClosed(const std::string& item_id) const {
  const std::vector<const TaskEntry*> tasks = TasksOf(item_id);
  return std::all_of(tasks.begin(), tasks.end(),
                     [](const TaskEntry* task) { return task->state() == v1::TASK_STATE_LANDED; });
}

std::vector<std::string> TaskGraph::ParkedItems() const {
  std::set<std::string> ids;
  for (const auto& [id, task] : tasks_) {
    if (task.record.parked()) ids.insert(task.spec().item_id());
  }
  return {ids.begin(), ids.end()};
}

void TaskGraph::Restore(v1::Task task) { Insert(std::move(task)); }

void TaskGraph::Rejoin(RunEntry& run) {
  for (const std::string& item_id : run.record.item_ids()) {
    bool landed_here = false;
    for (TaskEntry* task : TasksOf(item_id)) {
      Join(run, *task);
      Link(*task);
      if (!task->record.landed_commit().empty()) run.last_landed = task->record.landed_commit();
      landed_here |= !task->record.landed_commit().empty() || task->record.unchanged();
    }
    if (landed_here && IsClosed(item_id)) run.landed_items.push_back(item_id);
  }
}

void TaskGraph::Leave(RunEntry& run) {
  for (const std::string& item_id : run.record.item_ids()) {
    const bool closed = IsClosed(item_id);
    for (TaskEntry* task : TasksOf(item_id)) {
      Reindex(*task, [&] { std::erase(task->runs, &run); });
      if ((closed || !(task->has_agent() || task->busy())) && task->runs.empty()) Forget(*task);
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
    if (task->spec().surfaces().empty() && task->record.contested_paths().empty()) return task;
    const auto rival = std::find_if(
        holding_paths_.begin(), holding_paths_.end(),
        [&](const TaskEntry* other) { return MustYield(*task, *other, run.settings()); });
    if (rival == holding_paths_.end()) return task;
    run.ready[task->needs()].erase(task);
    task->parked_behind = *rival;
    (*rival)->parked.push_back(task);
  }
}

int TaskGraph::CountBehindHandoffs(const RunEntry& run) const {
  std::ptrdiff_t count = 0;
  for (const TaskEntry* rival : holding_paths_) {
    if (IsUnderWay(*rival)) continue;
    count += std::count_if(rival->parked.begin(), rival->parked.end(),
                           [&](const TaskEntry* task) { return task->owner() == &run; });
  }
  return static_cast<int>(count);
}

void TaskGraph::Claim(TaskEntry& task, std::vector<std::string> paths) {
  std::sort(paths.begin(), paths.end());
  Reindex(task, [&] { task.claimed = std::move(paths); });
}

const TaskEntry* TaskGraph::FindTurnHolder(const std::vector<std::string>& paths,
                                           absl::FunctionRef<bool(const TaskEntry&)> counts) const {
  for (const TaskEntry* task : holding_paths_) {
    const Strings& contested = task->record.contested_paths();
    if (!contested.empty() && IsUnderWay(*task) && counts(*task) && ShareAPath(paths, contested))
      return task;
  }
  return nullptr;
}

void TaskGraph::Edit(TaskEntry& task, absl::FunctionRef<void(v1::Task&)> change) {
  const bool was_proposed = task.record.proposed();
  Reindex(task, [&] {
    const std::pair before(task.state(), task.record.pause());
    change(task.record);
    FollowPause(task.record);
    if (before != std::pair(task.state(), task.record.pause())) LapseQuestions(task.record);
    if (task.handed_out()) FollowHolder(task.record);
    if (task.state() != v1::TASK_STATE_MERGING) task.claimed.clear();
    if (!task.in_flight() && task.state() != v1::TASK_STATE_BLOCKED) {
      task.record.clear_outdated();
      task.record.clear_replaced();
      task.record.clear_proposed();
    }
  });
  ledger_.Put(task.record);
  if (task.record.proposed() != was_proposed) RelinkDependants(task);
}

void TaskGraph::WaitForMerge(TaskEntry& task) {
  Edit(task, [](v1::Task& record) { record.set_waits_for_merge(true); });
  Link(task);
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
                     !task.has_agent() || failure.kind() == v1::FAILURE_KIND_AGENT_UNUSABLE ||
                     failure.kind() == v1::FAILURE_KIND_SIGN_IN;
  Edit(task, [&](v1::Task& record) {
    *record.mutable_failure() = failure;
    record.set_failures(record.failures() + 1);
    record.set_state(spent ? v1::TASK_STATE_FAILED : v1::TASK_STATE_QUEUED);
    if (task.owner() != nullptr) Escalate(task.owner()->settings(), record);
  });
  Log(spent ? "task_failed" : "task_retrying", task, failure.summary() + note);
}

void TaskGraph::Redo(TaskEntry& task, const v1::Failure& failure) {
  if (!task.can_redo() || task.record.races_lost() >= kMostRacesLost) return Fail(task, failure);
  std::set<std::string> paths(task.record.contested_paths().begin(),
                              task.record.contested_paths().end());
  for (const std::string& path : failure.conflicts()) {
    if (std::ssize(paths) < kMostContestedPaths) paths.insert(path);
  }
  Edit(task, [&](v1::Task& record) {
    *record.mutable_failure() = failure;
    record.mutable_contested_paths()->Assign(paths.begin(), paths.end());
    record.set_races_lost(record.races_lost() + 1);
    record.set_state(v1::TASK_STATE_QUEUED);
  });
  Log("task_retrying", task, failure.summary() + "; that spends no attempt");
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
    record.clear_contested_paths();
    record.clear_ignored_files();
    record.clear_pull_request();
    record.clear_finished_by();
    if (!commit.empty()) record.clear_unchanged();
  });
  Log("task_landed", task,
      task.record.unchanged() ? "finished with no change"
      : commit.empty()
          ? kClosedElsewhere
          : absl::StrCat("landed as ", commit.substr(0, 10), ": ", task.spec().title()));
  task.landed_at = ledger_.last_event();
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
  NoteForIssues(ledger_, *this, task, type);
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
  run.origin = task.spec().origin();
  Reindex(task, [&] { task.runs.push_back(&run); });
}

void TaskGraph::Link(TaskEntry& task) {
  const bool may_stack = task.owner() != nullptr && task.owner()->uses_pull_requests() &&
                         !task.record.waits_for_merge();
  const auto is_proposed = [&](const std::string& id) {
    const std::vector<TaskEntry*> tasks = TasksOf(id);
    return std::all_of(tasks.begin(), tasks.end(), [](const TaskEntry* other) {
      return other->record.proposed() || other->state() == v1::TASK_STATE_LANDED;
    });
  };
  std::set<std::string> unmet;
  for (const std::string& dependency : task.spec().depends_on()) {
    if (IsClosed(dependency)) continue;
    if (!may_stack || !is_proposed(dependency)) unmet.insert(dependency);
    waiting_for_[dependency].insert(task.id());
  }
  if (unmet != task.unmet) Reindex(task, [&] { task.unmet = std::move(unmet); });
}

void TaskGraph::RelinkDependants(const TaskEntry& task) {
  for (const std::string& name : {task.id(), task.spec().item_id()}) {
    const auto waiting = waiting_for_.find(name);
    if (waiting == waiting_for_.end()) continue;
    for (const std::string& id : std::set(waiting->second)) {
      TaskEntry* other = Find(id);
      if (other == nullptr) continue;
      if (other->record.waits_for_merge())
        Edit(*other, [](v1::Task& record) { record.clear_waits_for_merge(); });
      Link(*other);
    }
  }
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
    parked->owner()->ready[parked->needs()].insert(parked);
  }
}

void TaskGraph::Reindex(TaskEntry& task, absl::FunctionRef<void()> change) {
  Index(task, -1);
  change();
  Index(task, 1);
  if (!HoldsPaths(task)) Unpark(task);
}

void TaskGraph::Index(TaskEntry& task, int sign) {
  const auto update = [&](std::set<TaskEntry*, ByUrgency>& set) {
    if (sign > 0) {
      set.insert(&task);
    } else {
      set.erase(&task);
    }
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
    update(must_ask ? owner->unapproved : owner->ready[task.needs()]);
  }
  if (HoldsPaths(task)) update(holding_paths_);
}

}  // namespace platy
