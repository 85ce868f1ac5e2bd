// The coordinator's rules, as a pure state machine: commands and the time go in; changed records,
// events and effects come out. There is no I/O, thread or clock inside, so any history replays.
#ifndef PLATY_COORDINATOR_STATE_STATE_H_
#define PLATY_COORDINATOR_STATE_STATE_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/state/failure_streak.h"
#include "coordinator/state/ledger.h"
#include "coordinator/state/merge_queue.h"
#include "coordinator/state/rate_limits.h"
#include "coordinator/state/receipts.h"
#include "coordinator/state/surfaces.h"
#include "coordinator/state/task_graph.h"
#include "coordinator/state/worker_pool.h"

namespace platy {

// What a lease is for.
struct JobOrder {
  v1::JobKind kind = v1::JOB_KIND_UNSPECIFIED;
  // Empty for a verification of the branch itself.
  v1::Task task;
  // Its agent is the task's.
  v1::RunSettings settings;
  v1::Identity author;
  // The commit to judge, and the commit of the branch that it builds on.
  std::string commit;
  std::string base;
  // For an attempt: what it may spend, and the tasks that it depends on and that left an answer.
  v1::Budget allowance;
  std::vector<v1::Task> dependencies;
  // Why earlier work on its item was reverted, oldest first.
  std::vector<std::string> reverts;
  // For a review.
  v1::Landing landing;
  // For an attempt: the heads of the pull requests that it builds on.
  std::vector<std::string> under;
};

// What became of guidance. It is always kept for the briefs of later attempts.
struct Delivery {
  enum Reach { kOnItsWay, kInNextBrief, kAnswered, kOutOfReach };
  Reach reach = kInNextBrief;
  // The same, for a person.
  std::string summary;
};

// Every command goes between Begin and Settle. One that fails changes nothing, unless it says so.
class State {
 public:
  // `epoch` must never repeat. Live leases get a fresh period.
  static absl::StatusOr<std::unique_ptr<State>> Restore(std::string epoch, Loaded loaded, Now now);

  // Sets the time and carries out what has become due, so that no command races an expiry.
  void Begin(Now now);
  // Starts whatever can start, and ends the runs in which nothing can move.
  void Settle();
  std::optional<int64_t> NextDeadline() const;

  // `run` has all but its id, state, items and time. Returns its id.
  absl::StatusOr<std::string> StartRun(v1::Run run, std::vector<ItemWork> items);
  // The newest running run of the backlog that has this one's branch, agent and checks; or null.
  const RunEntry* FindRunLike(const v1::Run& run) const;
  // Gives an active run more items. Those that are `named` and have failed in it are tried again.
  void AddToRun(const std::string& run_id, const Strings& named, std::vector<ItemWork> items);
  // Tells the run what the backlog says now. `as_of` is the last event from before the backlog was
  // read: a task that had landed by then, and is open all the same, has left the branch.
  void UpdateRun(const std::string& run_id, const std::vector<ItemWork>& items, int64_t as_of = -1);
  // Starts a run that lands one commit that no agent has made. `task` has its message, and `work`
  // may be empty. Returns the run's id.
  absl::StatusOr<std::string> LandCommit(v1::Run run, const v1::TaskSpec& task,
                                         const v1::Work& work);
  void StopRun(const std::string& run_id, const std::string& reason);
  void WatcherCame(const std::string& run_id);
  // One that `may_return` is waited for, as after a restart.
  void WatcherLeft(const std::string& run_id, bool may_return = false);

  // `id` names an item or a task.
  absl::Status Retry(const std::string& id, bool fresh);
  absl::Status Cancel(const std::string& id);
  // Makes an open item's tasks known, so that they can be steered before any run has had them.
  void Enrol(const ItemWork& item);
  // Pauses the tasks that are running or yet to start. Running ones first save their work.
  absl::Status Interrupt(const std::string& id);
  // The same for all that have not landed, whatever their state.
  absl::Status Park(const std::string& id);
  // Ends that pause. For a task that waits for a budget or a sign-in, its run tries again, with
  // the budgets of `fresh_settings` if they are given.
  absl::Status Resume(const std::string& id, const v1::RunSettings* fresh_settings = nullptr);
  // To the running tasks, or if there are none, to all that have not landed.
  absl::StatusOr<Delivery> Say(const std::string& id, const std::string& text);
  // The approvals that the task waits for, oldest first.
  std::vector<const v1::Approval*> QuestionsOf(const TaskEntry& task) const;
  // Answers a pending approval of any scope, and acts on the answer.
  absl::StatusOr<const v1::Approval*> Respond(const std::string& approval_id, bool approve,
                                              const std::string& responder,
                                              const std::string& reason);

  // Keeps runs from one of the item's tasks, until it lands, is cancelled or is taken back.
  absl::Status HandOut(const ItemWork& item, const std::string& task_id, const std::string& holder);
  // `work`, if there is any, is where a run's agent would go on.
  void TakeBack(const std::string& task_id, const v1::Work& work);
  // Starts an attempt at a handed-out task, for a worker-agent that a person started.
  absl::StatusOr<v1::Lease> Attach(const std::string& task_id, const v1::RunSettings& settings);
  // Starts a run that only lands a handed-out task's work. Returns its id.
  absl::StatusOr<std::string> Integrate(v1::Run run, const ItemWork& item,
                                        const std::string& task_id, const v1::Work& work);

  // `session` is new for each call.
  absl::Status Attend(int64_t session, const v1::AttendRequest& request);
  void Leave(int64_t session);
  // Tells the workers that serve any run to exit.
  void DismissWorkers() { pool_.Dismiss(""); }
  // Lets a worker finish its jobs and gives it no more, or gives it jobs again.
  void Drain(const std::string& worker_id, bool draining);
  // Takes their jobs from the workers that joined with the credential.
  void CutOff(const std::string& credential);
  absl::StatusOr<JobOrder> BeginJob(const std::string& token);
  // Ends an attempt that cannot begin, because the pull requests under it conflict.
  void WaitForMerge(const std::string& token);
  // Returns the renewed lease.
  absl::StatusOr<LeaseEntry*> Heartbeat(const std::string& token);
  // The same, taking the heartbeat's news, all but its log, and answering it.
  absl::Status RunOrResume(const v1::HeartbeatRequest& heartbeat, v1::HeartbeatResponse& response);
  // Notes a snapshot of a running attempt, which stands for its work if its lease is lost. Returns
  // the one that it replaces, if any.
  absl::StatusOr<v1::Work> KeepProgress(const std::string& token, const v1::Work& work);
  // Under a lapsed lease it fails, but if nobody has had the task since, the work becomes the next
  // attempt's starting point.
  absl::Status FinishJob(const v1::FinishJobRequest& result);

  // Answers to the merge queues' effects.
  MergeQueue& queue(const std::string& branch);

  Ledger& ledger() { return ledger_; }
  Receipts& receipts() { return receipts_; }
  Records& records() { return records_; }
  const Decisions& decisions() const { return records_.decisions(); }
  TaskGraph& graph() { return graph_; }
  const WorkerPool& pool() const { return pool_; }
  const RateLimits& rate_limits() const { return rate_limits_; }
  // Both are null unless the lease is live.
  LeaseEntry* FindLease(const std::string& token) { return pool_.Find(token); }
  const v1::Attempt* FindAttempt(const std::string& token) const;

  // Why the run starts no such task until a person acts, or "".
  std::string WhyNoneCanStart(const RunEntry& run, const Needs& needs) const;
  // How many of its startable tasks that holds for.
  int CountUnstartable(const RunEntry& run) const;
  // What it could reserve for one more attempt. Nothing if it has to wait.
  std::optional<v1::Budget> NextShare(const RunEntry& run) const;

  // Oldest first.
  const std::vector<std::unique_ptr<RunEntry>>& active_runs() const { return active_runs_; }
  RunEntry* FindActiveRun(const std::string& run_id) const;
  // An active or recently ended run; for an empty id, the newest. Null if there is none.
  const v1::Run* FindRun(const std::string& run_id) const;
  MergeQueue* QueueOf(const std::string& task_id);
  const BranchHealth& HealthOf(const RunEntry& run) const {
    return queues_.at(run.settings().branch()).HealthOf(run);
  }
  // Nothing unless the lease is a live verification's.
  std::optional<MergeQueue::Verification> FindVerification(const std::string& token) const;
  // The lease of the task's running review, or null.
  const LeaseEntry* FindReview(const std::string& task_id) const;

 private:
  State(std::string epoch, int64_t last_event);

  absl::Status Load(std::vector<Row> rows);
  // Gives the run its id and time, and says in the log that it is `doing` something.
  RunEntry& OpenRun(v1::Run run, const std::string& doing);
  // Work that was left in a merge queue gets another look, or another attempt if it was meant for a
  // different branch.
  void TakeUpLandings(const v1::Run& run, const std::vector<ItemWork>& items);
  RunEntry& Activate(v1::Run run);
  bool IsAbandoned(const RunEntry& run) const;
  void ChangeClients(RunEntry& run, int change);
  bool IsOver(const RunEntry& run);
  void EndRun(RunEntry& run);

  absl::StatusOr<std::vector<TaskEntry*>> TasksNamed(const std::string& id);
  void AskToStart(TaskEntry& task);
  void AnswerStart(TaskEntry& task, bool approved, const std::string& reason);
  void AnswerReview(TaskEntry& task, const v1::Approval& review);
  void RelayRequests(TaskEntry& task, const v1::HeartbeatRequest& heartbeat,
                     v1::HeartbeatResponse& response);

  // Stops the work on items that were rewritten or removed, or whose dependencies have left the
  // branch.
  void FollowItems(const RunEntry* run, const std::vector<ItemWork>& items, int64_t as_of);
  void Outdate(TaskEntry& task, const v1::TaskSpec& spec, const std::string& hold,
               const std::string& why);
  // Takes outdated work out of the merge queues, once it is not moving.
  void WithdrawOutdated();

  void StartReviews(RunEntry& run);
  void StartReview(RunEntry& run, TaskEntry& task, const v1::Budget& share);
  // Ends the reviews of work that has left the merge queue, and with `run`, all of that run's.
  void DropReviews(const RunEntry* run = nullptr);
  void EndReview(const v1::FinishJobRequest& result);
  // `summary` says why if there is no verdict.
  void NoteReview(TaskEntry& task, const std::string& reviewer, v1::Ending verdict,
                  const std::string& summary, int misses);

  // Whether the agent could start now, if there is budget.
  bool CanStart(const RunEntry& run, v1::JobKind kind, const Needs& needs) const;
  void StartAttempts(RunEntry& run);
  // Pauses the task instead if it cannot have its agent, or has spent its budget.
  void StartAttempt(RunEntry& run, TaskEntry& task, const v1::Budget& share);
  void BeginAttempt(TaskEntry& task, const v1::Lease& lease, const std::string& run_id,
                    const std::string& agent, const v1::Budget& allowance = {});
  // Puts the work of a merging task in its owner's merge queue. `work` may be empty.
  void Submit(TaskEntry& task, const std::string& landing_id, const v1::Work& work,
              const std::string& note = "");
  void EndAttempt(v1::FinishJobRequest result);
  // A job whose agent, set-up or command does not work on one machine may work on another. If there
  // is one, the job counts as interrupted. `failure` is null if it has none.
  void BlameMachine(const v1::Lease& lease, const std::string& run_id, const Needs& needs,
                    v1::Failure* failure);
  // Counts what the attempt used against its run, and learns from it how its agent is doing.
  void Account(v1::Attempt& attempt);
  // For an attempt that was not cancelled, and whose work goes no further.
  void TakeSetback(TaskEntry& task, const v1::Attempt& attempt);
  // For an attempt whose agent asked a question or gave up.
  void TakeEnding(TaskEntry& task, const v1::Attempt& attempt);
  // Pauses the task if it waits for an answer or has no agent left. Returns whether it did.
  bool PauseIfStuck(TaskEntry& task);
  // Stops starting an agent that fails in the same way on several items, and fails none of them.
  void BlameAgent(TaskEntry& task, const v1::Attempt& attempt);
  void EndJob(const v1::FinishJobRequest& result);
  void LoseLease(const std::string& token, const std::string& why);

  Ledger ledger_;
  Receipts receipts_{ledger_};
  Records records_{ledger_};
  TaskGraph graph_{ledger_, records_};
  WorkerPool pool_{ledger_};
  RateLimits rate_limits_{ledger_};
  std::map<std::string, MergeQueue> queues_;
  // Live ones, by lease.
  std::map<std::string, v1::Attempt> attempts_;
  // The leases of those that are reviews, by task.
  std::map<std::string, std::string> reviews_;
  // The tasks in a merge queue that are outdated.
  std::set<std::string> outdated_;
  // By run and agent.
  std::map<std::string, std::map<std::string, FailureStreak>> streaks_;
  // By task and kind of job: the workers on which it has failed for what may be their own fault.
  std::map<std::pair<std::string, v1::JobKind>, std::set<std::string>> suspects_;
  std::vector<std::unique_ptr<RunEntry>> active_runs_;
  std::deque<v1::Run> ended_runs_;
  int64_t last_run_number_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_STATE_STATE_H_
