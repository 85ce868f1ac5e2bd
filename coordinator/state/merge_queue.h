// The speculative merge queue of one branch.
//
// Waiting work is built into a chain of candidates, each on top of the one before, and several are
// verified at once. A passing candidate vouches for the unverified ones before it. A failing one is
// verified again, and is blamed only once it is first and its parent has passed again.
#ifndef PLATY_COORDINATOR_STATE_MERGE_QUEUE_H_
#define PLATY_COORDINATOR_STATE_MERGE_QUEUE_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/state/branch_health.h"
#include "coordinator/state/check.h"
#include "coordinator/state/ledger.h"
#include "coordinator/state/task_graph.h"
#include "coordinator/state/worker_pool.h"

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

  // Answers to effects. One that has been overtaken is ignored.
  void Built(int64_t build_id, const BuildResult& result);
  void Moved(const MoveResult& result);
  // `failure` has no kind if the commit passed. Requires that VerificationUnder knows the lease.
  void Verified(const std::string& lease, const v1::Failure& failure);

  // Does whatever has become possible.
  void Advance();
  std::optional<int64_t> NextDeadline() const;

  bool Has(const std::string& task_id) const { return entries_.count(task_id) != 0; }
  const v1::Landing& LandingOf(const std::string& task_id) const {
    return entries_.at(task_id).landing;
  }
  // Too late to withdraw: the intent to move the branch is recorded.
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
  };

  // In merge_queue.cc: building, clearing and moving.
  void StartBuild();
  void Accept(Entry& entry, const BuildResult& result);
  void AskPeople();
  void StartMove(bool is_repeat = false);
  void Probe();
  void UnblockBroken(const RunEntry& run);
  std::map<std::string, bool> SiblingsOf(const TaskEntry& task) const;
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
  void JudgeFirst();
  void BlameBranch(Entry& entry);
  void ResetChecks(Entry& entry);
  // For each entry of the chain, whether it has passed all that it must, or is vouched for.
  std::vector<bool> Passed() const;
  int CountUnresolved() const;

  Ledger& ledger_;
  TaskGraph& graph_;
  WorkerPool& pool_;

  // By run id.
  std::map<std::string, BranchHealth> health_;
  // By task id. Each is waiting, in the chain or blocked.
  std::map<std::string, Entry> entries_;
  // By ticket.
  std::map<int64_t, Entry*> waiting_;
  std::deque<Entry*> chain_;
  std::map<int64_t, Entry*> blocked_;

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
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_STATE_MERGE_QUEUE_H_
