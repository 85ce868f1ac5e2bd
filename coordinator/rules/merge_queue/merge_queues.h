// The merge queues of all branches.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_MERGE_QUEUES_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_MERGE_QUEUES_H_

#include <map>
#include <optional>
#include <set>
#include <string>

#include "coordinator/rules/merge_queue/merge_queue.h"

namespace platy {

class MergeQueues {
 public:
  MergeQueues(Ledger& ledger, TaskGraph& graph, WorkerPool& pool)
      : ledger_(ledger), graph_(graph), pool_(pool) {}

  MergeQueue& Of(const std::string& branch);
  // Requires that the branch has had a run or a landing.
  const MergeQueue& Of(const std::string& branch) const { return queues_.at(branch); }
  // The one that has the task's work, or null.
  const MergeQueue* Holding(const std::string& task_id) const;
  MergeQueue* Holding(const std::string& task_id) {
    return const_cast<MergeQueue*>(std::as_const(*this).Holding(task_id));
  }
  const BranchHealth& HealthOf(const RunEntry& run) const {
    return Of(run.settings().branch()).HealthOf(run);
  }
  // Whether it is too late to withdraw the task's work.
  bool IsMoving(const std::string& task_id) const;
  // Nothing unless the lease is a live verification's.
  std::optional<MergeQueue::Verification> FindVerification(const std::string& token) const;
  std::optional<int64_t> NextDeadline() const;

  // Puts the work of a merging task in its owner's queue. `work` may be empty.
  void Submit(TaskEntry& task, const std::string& landing_id, const v1::Work& work,
              const std::string& note = "");
  // Takes the task's work out, if a queue has it. Requires !IsMoving.
  void Withdraw(const std::string& task_id);
  // Outdated work is withdrawn once it is not moving.
  void NoteOutdated(const std::string& task_id) { outdated_.insert(task_id); }
  void WithdrawOutdated();
  // Does whatever has become possible.
  void Advance();

 private:
  Ledger& ledger_;
  TaskGraph& graph_;
  WorkerPool& pool_;
  std::map<std::string, MergeQueue> queues_;
  std::set<std::string> outdated_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_MERGE_QUEUES_H_
