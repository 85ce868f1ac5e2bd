// The speculative merge queue of one branch.
//
// Waiting work is built into a chain of candidates, each on top of the one before, and several are
// verified at once. A passing candidate vouches for the unverified ones before it. A failing one
// ends the chain, and is blamed only once it is first and its parent is known to pass.
#ifndef PLATY_COORDINATOR_STATE_MERGE_QUEUE_H_
#define PLATY_COORDINATOR_STATE_MERGE_QUEUE_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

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

  void Enqueue(TaskEntry& task, v1::Landing landing);
  // Takes back the branch's live landings from the store.
  void Restore(const std::vector<v1::Landing>& landings);

  // Takes the task's landing out, leaving the task's state to the caller. Requires !IsMoving.
  void Withdraw(const std::string& task_id);
  // Stops building and verifying for the run. Its landings stay, for whichever run comes next.
  void Suspend(const std::string& run_id);
  // Puts a blocked landing back in line.
  void Unblock(const std::string& task_id);

  // Answers to effects. One that has been overtaken is ignored.
  void Built(int64_t build_id, const BuildResult& result);
  void Moved(const MoveResult& result);
  // `failure` has no kind if the commit passed.
  void Verified(const std::string& lease, const v1::Failure& failure);

  // Does whatever has become possible.
  void Advance();
  std::optional<int64_t> NextDeadline() const;

  bool Has(const std::string& task_id) const { return entries_.count(task_id) != 0; }
  // Too late to withdraw: the intent to move the branch is recorded.
  bool IsMoving(const std::string& task_id) const;
  bool AwaitsReview(const std::string& task_id) const;
  bool IsMovingFor(const RunEntry& run) const;
  // One of its landings is blocked until `run.remote` answers again, which needs no person.
  bool WaitsForRemote(const RunEntry& run) const;
  // The commit that a verification's lease is for.
  std::optional<std::string> CommitUnder(const std::string& lease) const;
  std::string base_commit() const { return chain_.front()->landing.parent(); }
  // Where a merging task stands, in words.
  std::string Describe(const std::string& task_id) const;

 private:
  enum class Verdict { kNone, kRunning, kPassed, kFailed };

  // One verification of one commit.
  struct Check {
    Verdict verdict = Verdict::kNone;
    std::string lease;
    v1::Failure failure;
  };

  struct Entry {
    v1::Landing landing;
    TaskEntry* task = nullptr;
    Check check;
    // Not to be built while this task is in the chain.
    std::string deferred_behind;
    int verifiers_lost = 0;
  };

  void StartBuild();
  void StartVerifications();
  std::optional<size_t> NextToVerify(int free_verifiers) const;
  void StartCheck(Check& check, const Entry& entry);
  void CancelCheck(Check& check);
  // How many entries at the front of the chain are vouched for.
  size_t CountPassed() const;
  void AskForReviews();
  void StartMove();
  void JudgeFirst();
  void Probe();
  std::map<std::string, bool> SiblingsOf(const TaskEntry& task) const;
  bool InChain(const std::string& task_id) const;

  // Sends the chain's entries from `index` on back to wait.
  void Truncate(size_t index);
  // Takes the entry out of the chain or the line.
  void Detach(Entry& entry);
  void Block(Entry& entry, v1::Obstacle obstacle, const std::string& reason);
  void SendBack(Entry& entry, const v1::Failure& failure);
  // Records the landing's last state and forgets it.
  void Close(Entry& entry, v1::LandingState state);
  void Save(Entry& entry, v1::LandingState state);

  Ledger& ledger_;
  TaskGraph& graph_;
  WorkerPool& pool_;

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

  // What is known of the commit that the chain starts from.
  std::string base_commit_;
  Check base_check_;

  // How many verifications run at once, and how many candidates one may vouch for. Both halve when
  // work is sent back, and grow by one with each landing.
  int window_ = 0;
  int batch_limit_ = 0;
  int64_t probe_at_ms_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_STATE_MERGE_QUEUE_H_
