#include "coordinator/rules/merge_queue/merge_queues.h"

#include "common/base/text.h"
#include "coordinator/rules/budgets/budgets.h"

namespace platy {

MergeQueue& MergeQueues::Of(const std::string& branch) {
  return queues_.try_emplace(branch, ledger_, graph_, pool_).first->second;
}

const MergeQueue* MergeQueues::Holding(const std::string& task_id) const {
  for (const auto& [branch, queue] : queues_) {
    if (queue.Has(task_id)) return &queue;
  }
  return nullptr;
}

bool MergeQueues::IsMoving(const std::string& task_id) const {
  const MergeQueue* queue = Holding(task_id);
  return queue != nullptr && queue->IsMoving(task_id);
}

std::optional<MergeQueue::Verification> MergeQueues::FindVerification(
    const std::string& token) const {
  for (const auto& [branch, queue] : queues_) {
    if (const auto found = queue.VerificationUnder(token)) return found;
  }
  return std::nullopt;
}

std::optional<int64_t> MergeQueues::NextDeadline() const {
  std::optional<int64_t> next;
  for (const auto& [branch, queue] : queues_) next = Earlier(next, queue.NextDeadline());
  return next;
}

void MergeQueues::Submit(TaskEntry& task, const std::string& landing_id, const v1::Work& work,
                         const std::string& note) {
  graph_.Log("work_submitted", task, "submitted to the merge queue" + note);
  v1::Landing landing;
  landing.set_id(landing_id);
  landing.set_task_id(task.id());
  landing.set_attempt(task.record.attempts());
  landing.set_branch(task.owner()->settings().branch());
  if (!work.commit().empty()) *landing.mutable_work() = work;
  landing.set_already_done(work.commit().empty() && task.has_agent());
  if (task.handed_out()) {
    landing.set_agent(task.record.holder());
  } else if (const v1::Agent* agent = FindAgent(task.owner()->settings(), task.agent());
             agent != nullptr && task.has_agent()) {
    const bool is_named = !task.spec().model().empty() && task.record.escalated_agent().empty();
    landing.set_agent(agent->name());
    landing.set_model(Or(is_named ? task.spec().model() : agent->model(),
                         agent->kind() == v1::AGENT_KIND_COMMAND ? "" : "default"));
  }
  Of(landing.branch()).Enqueue(task, landing);
}

void MergeQueues::Withdraw(const std::string& task_id) {
  if (MergeQueue* queue = Holding(task_id)) queue->Withdraw(task_id);
}

void MergeQueues::WithdrawOutdated() {
  std::erase_if(outdated_, [&](const std::string& id) {
    MergeQueue* queue = Holding(id);
    if (queue == nullptr) return true;
    if (queue->IsMoving(id)) return false;
    queue->Withdraw(id);
    graph_.Edit(*graph_.Find(id), [](v1::Task& record) {
      record.set_state(record.reason().empty() ? v1::TASK_STATE_QUEUED : v1::TASK_STATE_HELD);
    });
    return true;
  });
}

void MergeQueues::Advance() {
  WithdrawOutdated();
  for (auto& [branch, queue] : queues_) queue.Advance();
}

}  // namespace platy
