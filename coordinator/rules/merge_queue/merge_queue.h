// The speculative merge queue of one branch.
//
// Waiting work is built into a chain of candidates, each on top of the one before, and several are
// verified at once. A passing candidate vouches for the unverified ones before it. A failing one is
// verified again, and is blamed only once it is first and its parent has passed again.
//
// For pull requests, the candidates in the chain do not build on each other: each is built on the
// branch, or on the pull requests that it depends on. One that has passed is then proposed, and
// stays in the queue until the forge says what became of it.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_MERGE_QUEUE_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_MERGE_QUEUE_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/rules/jobs/worker_pool.h"
#include "coordinator/rules/ledger.h"
#include "coordinator/rules/merge_queue/branch_health.h"
#include "coordinator/rules/merge_queue/check.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

struct BuildResult {
  enum Kind {
    kBuilt,
    // It cannot land, whatever is ahead of it: see `failure`.
    kRejected,
    // It conflicts with a candidate ahead, which may yet fail.
    kDeferred,
    // The branch has closed the item, or landed the task, already.
    kAlreadyLanded,
    // It changes nothing, which its task may do.
    kUnchanged,
    // Something else is at fault: see `note`.
    kBlocked,
  };
  Kind kind = kBuilt;
  std::string candidate;
  std::string parent;
  v1::Failure failure;
  // With kBuilt, a warning if any.
  std::string note;
  v1::Obstacle obstacle = v1::OBSTACLE_UNSPECIFIED;
  // With kBuilt: the paths that the work changes.
  std::vector<std::string> paths;
  // With kBuilt, if the work changes what judges it: those protected files, and a commit like the
  // candidate that has the parent's versions of them.
  std::vector<std::string> protected_paths;
  std::string strict_candidate;
  // With kBuilt, for a pull request: the tip of the branch.
  std::string tip;
};

struct MoveResult {
  enum Kind { kMoved, kTipChanged, kBlocked };
  Kind kind = kMoved;
  // With kBlocked: the reason for each task that is concerned. The others are built again.
  std::map<std::string, std::string> blocked;
  v1::Obstacle obstacle = v1::OBSTACLE_UNSPECIFIED;
  // With kMoved, something that the user must know.
  std::string warning;
};

class MergeQueue {
 public:
  MergeQueue(Ledger& ledger, TaskGraph& graph, WorkerPool& pool)
      : ledger_(ledger), graph_(graph), pool_(pool) {}

  // Each active run of the branch is announced once, and taken leave of once.
  void Welcome(RunEntry& run, bool is_new);
  void TakeLeave(const RunEntry& run);
  BranchHealth& HealthOf(const RunEntry& run) { return health_.at(run.id()); }
  const BranchHealth& HealthOf(const RunEntry& run) const { return health_.at(run.id()); }

  void Enqueue(TaskEntry& task, v1::Landing landing);
  // Takes back the branch's live landings from the store.
  void Restore(const std::vector<v1::Landing>& landings);
  // Takes the task's landing out, leaving the task's state to the caller. Requires !IsMoving.
  void Withdraw(const std::string& task_id);
  // The same, and the task fails an attempt.
  void SendBack(const std::string& task_id, const v1::Failure& failure);
  // Stops building and verifying for the run. Its landings stay, for whichever run comes next.
  void Suspend(const RunEntry& run);
  // Puts a blocked landing back in line.
  void Unblock(const std::string& task_id);
  // A new run takes the task over. The forge is asked afresh about its pull request, or if the run
  // lands without those, its work goes back in line.
  void TakeUp(const std::string& task_id, bool with_pull_requests);

  // Answers to effects. One that has been overtaken is ignored.
  void Built(int64_t build_id, const BuildResult& result);
  void Moved(const MoveResult& result);
  void Heard(const std::string& task_id, int64_t order_id, const PullNews& news);
  void RoundEnded();
  // `failure` has no kind if the commit passed. Requires that VerificationUnder knows the lease.
  void Verified(const std::string& lease, const v1::Failure& failure);

  // Does whatever has become possible.
  void Advance();
  std::optional<int64_t> NextDeadline() const;

  bool Has(const std::string& task_id) const { return entries_.count(task_id) != 0; }
  const v1::Landing& LandingOf(const std::string& task_id) const {
    return entries_.at(task_id).landing;
  }
  // Too late to withdraw: the intent to move the branch is recorded, or the forge is merging.
  bool IsMoving(const std::string& task_id) const;
  bool AwaitsPerson(const std::string& task_id) const;
  bool IsMovingFor(const RunEntry& run) const;
  // Whether the item of a task that is moving has been rewritten or removed since.
  bool IsMoveOutdated() const;
  // One of its landings is blocked until `run.remote` answers again, which needs no person.
  bool WaitsForRemote(const RunEntry& run) const;
  // The tasks whose work has passed, and waits for the reviewer's verdict.
  std::vector<TaskEntry*> DueForReview() const;

  struct Verification {
    const Check* check;
    RunEntry* run;
    // The task's own checks are run too: with the branch's versions of the protected files, or to
    // show that there is nothing to do.
    bool has_own_checks = false;
  };
  // Nothing if the lease is not this queue's.
  std::optional<Verification> VerificationUnder(const std::string& lease) const;
  // Where a merging task stands, in words.
  std::string Describe(const std::string& task_id) const;

 private:
  // What is known of an entry's candidate. It is forgotten when the entry leaves the chain.
  struct Trial {
    Check candidate;
    // The candidate with the branch's versions of the protected files, if it changes any.
    Check strict;
    // The work on the commit that it began from, once the candidate has failed for good.
    Check alone;
    std::vector<std::string> protected_paths;
    // The pass of a later candidate may stand for this one.
    bool batched = false;
    // Its failure is no longer taken for a flake, so nothing is built on it.
    bool ends_chain = false;
    // BranchHealth::passes when its parent was put in doubt.
    std::optional<int> doubted_at;
    bool parent_passed = false;
    bool failed_since_parent_passed = false;
    // The candidate has been verified again since `strict` failed, which rules out an outage.
    bool rechecked = false;
  };

  // How a proposed entry's pull request is followed. A restart begins afresh.
  struct Watch {
    enum Stage { kChecking, kToRerun, kToMerge };
    Stage stage = kChecking;
    // What it waits for, while that needs no person.
    std::string text = "waits for the forge to say how its pull request stands";
    // The order that is under way, or 0.
    int64_t order_id = 0;
    bool is_merging = false;
    bool is_enqueued = false;
    // Of the order to publish it.
    std::string base;
    // As they were at the last look.
    std::string stamp;
    std::string tip;
    int64_t look_at_ms = 0;
    // After a fault, nothing is asked before this.
    int64_t retry_at_ms = 0;
    // In a row.
    int refusals = 0;
    int faults = 0;
    std::optional<int64_t> down_since_ms;
  };

  struct Entry {
    v1::Landing landing;
    TaskEntry* task = nullptr;
    Trial trial;
    // What its work changes, once it has been built.
    std::vector<std::string> paths;
    // Not to be built while this task is in the chain.
    std::string deferred_behind;
    int verifiers_lost = 0;
    Watch watch;
    // How often it was ready to be merged, and had to start over.
    int laps = 0;
  };

  // In merge_queue.cc: building, clearing and moving.
  void StartBuild();
  void Accept(Entry& entry, const BuildResult& result);
  void AskPeople();
  void StartMove(bool is_repeat = false);
  void Probe();
  void UnblockBroken(const RunEntry& run);
  std::map<std::string, bool> SiblingsOf(const Entry& entry) const;
  bool InChain(const std::string& task_id) const;
  // The task that is redoing its work on one of the entry's paths, and so lands first; or null.
  const TaskEntry* TurnHolder(const Entry& entry) const;
  // Sends the chain's entries from `index` on back to wait.
  void Truncate(size_t index);
  // Takes the entry out of the chain or the line.
  void Detach(Entry& entry);
  void Block(Entry& entry, v1::Obstacle obstacle, const std::string& reason);
  // Work that `lost_race` was right when it was done, and spends no attempt.
  void SendBack(Entry& entry, const v1::Failure& failure, bool lost_race);
  // Records the landing's last state and forgets it.
  void Close(Entry& entry, v1::LandingState state);
  void Save(Entry& entry, v1::LandingState state);

  // In merge_queue_checks.cc: verifying and blaming.
  void StartVerifications();
  // Starts what follows from the entry's earlier results, if anything does.
  void FollowUp(size_t index);
  std::optional<size_t> NextToVerify(int free_verifiers) const;
  void StartCheck(Check& check, const Entry& entry);
  void CandidateFailed(size_t index);
  void StrictFailed(Entry& entry);
  // Spends the attempts that have waited for the branch to be verified.
  void MakeCharges();
  void JudgeFirst();
  void BlameBranch(Entry& entry);
  void ResetChecks(Entry& entry);
  // For each entry of the chain, whether it has passed all that it must, or is vouched for.
  std::vector<bool> Passed() const;
  int CountUnresolved() const;

  // In merge_queue_pulls.cc: proposing, stacking and asking the forge.
  // A running run that lands through pull requests, or null. It also follows those of no run.
  RunEntry* PullRun() const;
  static bool IsFollowed(const Entry& entry);
  void PrepareProposal(Entry& entry);
  void ProposePassed();
  void Propose(Entry& entry);
  // Builds again, blocks or frees each entry, as what is under it has changed. The second returns
  // whether it took a proposed one back.
  void Restack();
  bool Restack(Entry& entry);
  // Puts the entry back in line with its work. The second also takes its item's other commits.
  void Rebuild(Entry& entry);
  void RebuildItem(const Entry& entry);
  void LookAgain(Entry& entry);
  std::optional<PullOrder::Step> StepFor(const Entry& entry, bool may_merge) const;
  PullOrder OrderFor(Entry& entry, PullOrder::Step step);
  void EndTurnIfOver();
  void StartRound();
  std::optional<int64_t> NextRound() const;

  // In merge_queue_news.cc: acting on what the forge says.
  void TakeNews(Entry& entry, const PullNews& news);
  void TakePublished(Entry& entry);
  void TakePush(Entry& entry, const PullNews& news);
  void TakeMerged(Entry& entry, const PullNews& news);
  void WarnOfOvertakenWork(const Entry& entry);
  void TakeClosed(Entry& entry);
  void TakeTrouble(Entry& entry, const PullNews& news);
  void TakeRefusal(Entry& entry, const std::string& why);
  // Decides what an open pull request waits for.
  void Judge(Entry& entry, const PullNews& news);
  // Returns whether the work was sent back.
  bool TakeRequests(Entry& entry, const PullStanding& standing);
  void TakeFailure(Entry& entry, const PullStanding& standing);
  void NoteForgeFlake(Entry& entry);
  void QueueToMerge(Entry& entry, bool has_changed);
  // SendBack for an entry whose task may be blocked.
  void Return(Entry& entry, const v1::Failure& failure, bool lost_race);
  // With the first two the task is merging, and the run goes on. With the others it is blocked.
  void Await(Entry& entry, const std::string& text);
  void AwaitChecks(Entry& entry, const std::string& text);
  void AwaitPerson(Entry& entry, const std::string& reason);
  void Rest(Entry& entry, const std::string& reason);

  Ledger& ledger_;
  TaskGraph& graph_;
  WorkerPool& pool_;

  // By run id.
  std::map<std::string, BranchHealth> health_;
  // By task id. Each is waiting, in the chain, blocked or proposed.
  std::map<std::string, Entry> entries_;
  // By ticket.
  std::map<int64_t, Entry*> waiting_;
  std::deque<Entry*> chain_;
  std::map<int64_t, Entry*> blocked_;
  std::map<int64_t, Entry*> proposed_;

  // The run whose settings the chain is built and verified with.
  std::string chain_run_;
  // The waiting entry that is being built, and the id of that build.
  Entry* building_ = nullptr;
  int64_t build_id_ = 0;
  // How many entries at the front of the chain the branch is being moved over.
  size_t moving_ = 0;

  // How many candidates are verified at once, and how many one may vouch for. Both halve when work
  // is sent back, and grow by one with each landing.
  int window_ = 0;
  int batch_limit_ = 0;
  int64_t probe_at_ms_ = 0;

  // The forge is asked in rounds, one at a time.
  bool is_in_round_ = false;
  int64_t last_order_id_ = 0;
  int64_t round_at_ms_ = 0;
  std::optional<int64_t> last_change_ms_;
  bool had_outage_ = false;
  int64_t back_off_ms_ = 0;
  int64_t back_off_until_ms_ = 0;
  // The item that was built again in order to be merged. No other is merged before it, or each
  // merge would start the checks of all the rest again.
  std::string turn_item_;
  int64_t turn_ends_ms_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_MERGE_QUEUE_H_
