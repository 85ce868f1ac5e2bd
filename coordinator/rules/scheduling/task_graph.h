// Tasks, what they wait for, and which of a run's tasks goes next.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_TASK_GRAPH_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_TASK_GRAPH_H_

#include <array>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "coordinator/rules/jobs/failure_streak.h"
#include "coordinator/rules/ledger.h"
#include "coordinator/rules/records/records.h"
#include "coordinator/rules/scheduling/needs.h"

namespace platy {

// The scopes of the approvals that tasks wait for: to call a tool, to start and to land.
inline constexpr char kToolScope[] = "tool";
inline constexpr char kTaskScope[] = "task";
inline constexpr char kReviewScope[] = "review";

// The summary of a `task_landed` event where the branch closed the item without the task's work.
inline constexpr char kClosedElsewhere[] = "already closed on the branch";

struct TaskEntry;

// Priority first, then the longer critical path, then the lower id.
struct ByUrgency {
  bool operator()(const TaskEntry* a, const TaskEntry* b) const;
};

// A task graph's run has a branch of its own, which stays in this clone.
inline bool UsesPullRequests(const v1::Run& run) {
  return run.pull_requests() && !run.settings().remote().empty();
}

// It has landed, failed or been cancelled.
inline bool IsSettled(v1::TaskState state) {
  return state == v1::TASK_STATE_LANDED || state == v1::TASK_STATE_FAILED ||
         state == v1::TASK_STATE_CANCELLED;
}

inline bool HasEnded(v1::RunState state) {
  return state == v1::RUN_STATE_FINISHED || state == v1::RUN_STATE_STOPPED;
}

// An active run.
struct RunEntry {
  v1::Run record;

  // Kept up to date by TaskGraph:
  // The tasks that this run owns and could start, less those parked behind an overlapping one, by
  // what they need; and apart from them, those that must be approved first.
  std::map<Needs, std::set<TaskEntry*, ByUrgency>> ready;
  std::set<TaskEntry*, ByUrgency> unapproved;
  // Of all its tasks, those that it shares with an older run included.
  std::array<int, v1::TaskState_ARRAYSIZE> count{};
  int startable = 0;
  std::vector<std::string> landed_items;
  // A commit with which one of its tasks has landed, if any has.
  std::string last_landed;
  // Its record's `named_items`.
  std::set<std::string> named;

  // How many verifications have ended, and how many changes were rightly blamed for a failure.
  int verifications = 0;
  int real_failures = 0;

  // These stand for the files and the commits that its tasks were planned from; empty after a
  // restart. Readings of the backlog are numbered, so that an older one never follows a newer.
  std::string planned_from;
  std::string planned_tips;

  int64_t reading_applied = 0;

  // The watchers of an attached run, or the local worker of another. Without any it is abandoned.
  int clients = 0;
  bool expects_client = false;
  int64_t abandon_at_ms = 0;

  // That of its tasks, once it has any.
  v1::Origin origin = v1::ORIGIN_BACKLOG;
  // By agent.
  std::map<std::string, FailureStreak> streaks;

  const std::string& id() const { return record.id(); }
  const v1::RunSettings& settings() const { return record.settings(); }
  bool uses_pull_requests() const { return UsesPullRequests(record); }
  bool is_abandoned() const {
    return clients == 0 && (record.attached() || settings().workers() > 0);
  }
  bool running() const { return record.state() == v1::RUN_STATE_RUNNING; }
};

struct TaskEntry {
  v1::Task record;
  // The active runs that asked for it. The first owns it, and its settings apply.
  std::vector<RunEntry*> runs;
  // The part of depends_on that has not landed, and that it cannot build on in a pull request.
  std::set<std::string> unmet;
  // The task in flight whose paths keep this one waiting, and those that wait for this one.
  TaskEntry* parked_behind = nullptr;
  std::vector<TaskEntry*> parked;
  // How many pieces of its guidance an agent is known to have been given.
  int guidance_passed = 0;
  // While it is in the merge queue: the paths that its work changes, sorted.
  std::vector<std::string> claimed;
  // The sequence number of the last event when it landed.
  int64_t landed_at = 0;
  // A person has asked for it again, so it starts even if the branch is broken.
  bool retried = false;

  const v1::TaskSpec& spec() const { return record.spec(); }
  const std::string& id() const { return spec().id(); }
  v1::TaskState state() const { return record.state(); }
  RunEntry* owner() { return runs.empty() ? nullptr : runs.front(); }
  const RunEntry* owner() const { return runs.empty() ? nullptr : runs.front(); }
  bool startable() const { return state() == v1::TASK_STATE_QUEUED && unmet.empty(); }
  bool awaits_start() const {
    return state() == v1::TASK_STATE_QUEUED || state() == v1::TASK_STATE_HELD;
  }
  bool in_flight() const {
    return state() == v1::TASK_STATE_RUNNING || state() == v1::TASK_STATE_MERGING;
  }
  // Without landing. Its reason is then what would hold it if it were retried, if anything.
  bool has_ended() const {
    return state() == v1::TASK_STATE_FAILED || state() == v1::TASK_STATE_CANCELLED;
  }
  bool handed_out() const { return !record.holder().empty(); }
  bool has_agent() const { return spec().origin() != v1::ORIGIN_COMMAND; }
  // An agent can be asked to do its work again on a newer branch.
  bool can_redo() const { return has_agent() && !handed_out(); }
  // The agent of its next or running attempt. Empty: the run's.
  const std::string& agent() const {
    return record.escalated_agent().empty() ? spec().agent() : record.escalated_agent();
  }
  Needs needs() const;
  // A landing, a lease or a handoff refers to it.
  bool busy() const { return in_flight() || handed_out() || state() == v1::TASK_STATE_BLOCKED; }
};

// What the backlog says about one item of a run.
struct ItemWork {
  std::string item_id;
  // Why it cannot start, if it cannot.
  std::string hold;
  // Its tasks that have not landed. For a held item, a stand-in.
  std::vector<v1::TaskSpec> tasks;
  bool closed = false;
  // Its file is gone.
  bool removed = false;
};

class TaskGraph {
 public:
  TaskGraph(Ledger& ledger, Records& records) : ledger_(ledger), records_(records) {}

  const TaskEntry* Find(const std::string& task_id) const;
  TaskEntry* Find(const std::string& task_id) {
    return const_cast<TaskEntry*>(std::as_const(*this).Find(task_id));
  }
  // An item's tasks by id, or the one task that `id` names.
  std::vector<TaskEntry*> TasksOf(const std::string& id);
  std::vector<const TaskEntry*> TasksOf(const std::string& id) const;
  bool IsClosed(const std::string& item_id) const;
  // Sorted.
  std::vector<std::string> ParkedItems() const;

  // Puts back what the store held: first every task, then each active run, oldest first.
  void Restore(v1::Task task);
  void Rejoin(RunEntry& run);

  // Adds the items to the run, or brings them up to date. Tasks in flight keep their spec. With
  // `renew`, those that no other run has get a new allowance of attempts.
  void Adopt(RunEntry& run, std::vector<ItemWork> items, bool renew);

  // Brings an open item's tasks up to date without a run. Those that a run has are left to it.
  void Enrol(const ItemWork& item);

  // Gives `task` the spec, and drops what belonged to an earlier text or an earlier item of its id.
  // Returns whether all that its agent is given is still the same.
  bool Respecify(v1::Task& task, const v1::TaskSpec& spec) const;
  // For a landed task whose work has left the branch. It is held, and its dependants wait again.
  void Reopen(TaskEntry& task, const v1::TaskSpec& spec);
  // Takes the run off its tasks, and forgets the closed items that no other run has.
  void Leave(RunEntry& run);

  // The most urgent task that the run can start now, or null. `can_meet` is asked about what
  // tasks need.
  TaskEntry* Next(
      RunEntry& run,
      absl::FunctionRef<bool(const Needs&)> can_meet = [](const Needs&) { return true; });

  // How many of the run's tasks wait for the surfaces of a task that a host is working on.
  int CountBehindHandoffs(const RunEntry& run) const;
  // Notes what the work of a merging task changes. Tasks that take turns on those paths wait for
  // it.
  void Claim(TaskEntry& task, std::vector<std::string> paths);
  // A task in flight that `counts`, and that takes turns on one of the paths; or null.
  const TaskEntry* FindTurnHolder(const std::vector<std::string>& paths,
                                  absl::FunctionRef<bool(const TaskEntry&)> counts) const;

  // Every change to a task's record goes through here, which keeps the indexes and the store true.
  void Edit(TaskEntry& task, absl::FunctionRef<void(v1::Task&)> change);
  void SetState(TaskEntry& task, v1::TaskState state, const std::string& reason = "");

  // The task cannot build on its dependencies' pull requests, until one of those changes.
  void WaitForMerge(TaskEntry& task);

  void Pause(TaskEntry& task, v1::Pause pause, const std::string& reason);
  // Puts a question that lapses when the task's state or pause changes. Returns its id.
  std::string Ask(TaskEntry& task, const char* scope, const std::string& title,
                  const std::string& summary, const std::string& digest);

  // Spends an attempt, and queues the task again if it has another. `note` ends the event's
  // summary.
  void Fail(TaskEntry& task, const v1::Failure& failure, const std::string& note = "");

  // For work that has lost a race: queues the task again without spending an attempt, unless that
  // has happened too often.
  void Redo(TaskEntry& task, const v1::Failure& failure);
  // `commit` is empty if the task was closed by somebody else, or its record says `unchanged`.
  void Land(TaskEntry& task, const std::string& commit);

  void Log(const char* type, const TaskEntry& task, std::string summary);

 private:
  TaskEntry& Insert(v1::Task task);
  void Forget(TaskEntry& task);
  void AdoptItem(RunEntry& run, const ItemWork& item, bool renew);
  void Join(RunEntry& run, TaskEntry& task);
  void FollowHolder(v1::Task& task);
  void LapseQuestions(v1::Task& task);
  void Link(TaskEntry& task);
  // Links those that wait for the task again.
  void RelinkDependants(const TaskEntry& task);
  void Release(const std::string& dependency);
  void Unpark(TaskEntry& task);
  // Runs `change` with the task out of the indexes.
  void Reindex(TaskEntry& task, absl::FunctionRef<void()> change);
  void Index(TaskEntry& task, int sign);

  Ledger& ledger_;
  Records& records_;
  absl::node_hash_map<std::string, TaskEntry> tasks_;
  absl::flat_hash_map<std::string, std::vector<TaskEntry*>> tasks_of_item_;
  // Task ids, by the task or item that they wait for.
  absl::flat_hash_map<std::string, std::set<std::string>> waiting_for_;
  // The tasks in flight or handed out that have surfaces, contested paths or claims.
  std::set<TaskEntry*, ByUrgency> holding_paths_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_TASK_GRAPH_H_
