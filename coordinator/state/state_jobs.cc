// Workers, and the attempts and verifications that they run under leases.
#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "coordinator/state/budgets.h"
#include "coordinator/state/job_kinds.h"
#include "coordinator/state/pull_stack.h"
#include "coordinator/state/state.h"
#include "coordinator/state/superseded.h"

namespace platy {
namespace {

absl::Status Stale(const std::string& token) {
  return absl::AbortedError(absl::StrCat("the lease ", token, " is no longer live"));
}

}  // namespace

absl::Status State::Attend(int64_t session, const v1::AttendRequest& request) {
  const v1::Worker& worker = request.worker();
  if (worker.id().empty() || worker.slots() < 0 || worker.verify_slots() < 0) {
    return absl::InvalidArgumentError("a worker needs an id, and slots that are not negative");
  }
  RunEntry* run = FindActiveRun(worker.run_id());
  if (run == nullptr && !worker.run_id().empty()) {
    return absl::NotFoundError(absl::StrCat(worker.run_id(), " has ended"));
  }
  if (const auto earlier = pool_.SessionOf(worker.id())) {
    if (pool_.InstanceOf(worker.id()) != worker.instance()) {
      const Effect displace = DropSession{*earlier, /*displaced=*/true};
      ledger_.Emit(displace);
    }
    Leave(*earlier);
  }
  const std::set<std::string> held(request.held_leases().begin(), request.held_leases().end());
  for (const std::string& token : pool_.LeasesOf(worker.id())) {
    if (held.count(token) == 0) LoseLease(token, "its worker was restarted");
  }
  pool_.Join(session, worker);
  if (run != nullptr && !run->record.attached()) ChangeClients(*run, 1);
  ledger_.Log("worker_joined", worker.run_id(), "", "", worker.name())
      .set_payload(absl::StrCat(R"({"worker_id":")", absl::CEscape(worker.id()), R"("})"));
  return absl::OkStatus();
}

void State::Leave(int64_t session) {
  const std::optional<v1::Worker> worker = pool_.Leave(session);
  if (!worker) return;
  RunEntry* run = FindActiveRun(worker->run_id());
  if (run != nullptr && !run->record.attached()) ChangeClients(*run, -1);
  ledger_.Log("worker_left", worker->run_id(), "", "", worker->name());
  // An order may have been on its way. Waiting for such a lease to expire would only waste time.
  for (const std::string& token : pool_.LeasesOf(worker->id())) {
    const LeaseEntry* entry = pool_.Find(token);
    if (entry != nullptr && !entry->begun) LoseLease(token, "its worker left");
  }
}

void State::Drain(const std::string& worker_id, bool draining) {
  if (pool_.IsDraining(worker_id) == draining) return;
  pool_.SetDraining(worker_id, draining);
  ledger_.Put({RowKind::kDrain, worker_id, "", /*live=*/true, draining ? "draining" : ""});
  ledger_.Log(draining ? "worker_drained" : "worker_resumed", "", "", "", pool_.NameOf(worker_id));
}

void State::CutOff(const std::string& credential) {
  for (const v1::Worker& worker : pool_.KnownWorkers()) {
    if (!absl::StartsWith(worker.id(), WorkerIdPrefix(credential))) continue;
    if (const auto session = pool_.SessionOf(worker.id())) Leave(*session);
    for (const std::string& token : pool_.LeasesOf(worker.id())) {
      LoseLease(token, "the join string of its worker is no longer valid");
    }
  }
}

absl::StatusOr<JobOrder> State::BeginJob(const std::string& token) {
  ASSIGN_OR_RETURN(const LeaseEntry* entry, Heartbeat(token));
  const absl::Status stopped = absl::AbortedError("stopped before it began");
  if (entry->stop_requested) return stopped;
  TaskEntry* const found = graph_.Find(entry->lease.task_id());
  if (const auto verification = FindVerification(token)) {
    const v1::Run& run = verification->run->record;
    JobOrder order = {entry->lease.kind(),
                      found != nullptr ? found->record : v1::Task(),
                      run.settings(),
                      run.author(),
                      verification->check->commit,
                      verification->check->base};
    // The task's own checks have only seen its own versions of the tests.
    if (verification->is_strict)
      order.settings.mutable_verify()->MergeFrom(order.task.spec().checks());
    return order;
  }
  TaskEntry& task = *found;
  if (task.owner() == nullptr) return stopped;
  const v1::Run& run = task.owner()->record;
  JobOrder order = {entry->lease.kind(), task.record, run.settings(), run.author()};
  const v1::Agent* agent =
      FindAgent(run.settings(),
                order.kind == v1::JOB_KIND_REVIEW ? attempts_.at(token).agent() : task.agent());
  if (agent == nullptr)
    return absl::AbortedError("a run without its agent has taken the task over");
  *order.settings.mutable_agent() = *agent;
  order.settings.clear_agents();
  order.allowance = attempts_.at(token).allowance();
  if (order.kind == v1::JOB_KIND_REVIEW) {
    order.landing = QueueOf(task.id())->LandingOf(task.id());
    return order;
  }
  if (!task.spec().model().empty() && task.record.escalated_agent().empty()) {
    order.settings.mutable_agent()->set_model(task.spec().model());
  }
  for (const std::string& id : task.spec().depends_on()) {
    for (const TaskEntry* dependency : graph_.TasksOf(id)) {
      if (!dependency->record.answer().empty()) order.dependencies.push_back(dependency->record);
    }
  }
  for (const v1::Evidence* evidence : records_.EvidenceOf(task.spec().item_id())) {
    if (absl::StartsWith(evidence->id(), kRevertPrefix))
      order.reverts.push_back(evidence->summary());
  }
  if (task.owner()->uses_pull_requests()) {
    order.under = StackOf(graph_, task).Heads();
    *order.task.mutable_spec() = SpecWithReach(graph_, task);
  }
  task.guidance_passed = task.record.guidance_size();
  return order;
}

void State::WaitForMerge(const std::string& token) {
  LeaseEntry* entry = pool_.Find(token);
  if (entry == nullptr) return;
  graph_.WaitForMerge(*graph_.Find(entry->lease.task_id()));
  entry->begun = false;
  LoseLease(token, "the pull requests that it builds on conflict");
}

absl::StatusOr<LeaseEntry*> State::Heartbeat(const std::string& token) {
  LeaseEntry* entry = pool_.Find(token);
  if (entry == nullptr) return Stale(token);
  entry->begun = true;
  pool_.Renew(*entry);
  return entry;
}

absl::StatusOr<v1::Work> State::KeepProgress(const std::string& token, const v1::Work& work) {
  const auto found = attempts_.find(token);
  if (found == attempts_.end() || found->second.lease().kind() != v1::JOB_KIND_ATTEMPT)
    return Stale(token);
  // A second copy may come after a newer snapshot.
  const std::string request_id = absl::StrCat(token, " ", work.commit());
  if (receipts_.WasAnswered(request_id)) return v1::Work();
  receipts_.KeepUntilRestart(request_id);
  v1::Attempt& attempt = found->second;
  v1::Work earlier = std::exchange(*attempt.mutable_work(), work);
  ledger_.Put(attempt, graph_.Find(attempt.task_id())->spec().item_id());
  return earlier;
}

absl::Status State::FinishJob(const v1::FinishJobRequest& result) {
  if (pool_.Find(result.lease()) != nullptr) {
    EndJob(result);
    return absl::OkStatus();
  }
  TaskEntry* task = graph_.Find(result.task_id());
  if (task != nullptr && result.has_work() &&
      result.work().commit() != task->record.work().commit()) {
    const bool untouched = task->record.lease() == result.lease() && !task->in_flight() &&
                           task->record.failure().kind() == v1::FAILURE_KIND_LOST;
    if (untouched) {
      NoteSuperseded(ledger_, task->record.work(), result.work());
      graph_.Edit(*task, [&](v1::Task& record) { *record.mutable_work() = result.work(); });
    }
    graph_.Log("late_work_kept", *task,
               absl::StrCat("work that came after its lease ended is kept as ",
                            result.work().commit().substr(0, 10)));
  }
  return Stale(result.lease());
}

void State::EndJob(const v1::FinishJobRequest& result) {
  const v1::Lease lease = pool_.Find(result.lease())->lease;
  pool_.Release(lease.token());
  if (lease.kind() == v1::JOB_KIND_ATTEMPT) return EndAttempt(result);
  if (lease.kind() == v1::JOB_KIND_REVIEW) return EndReview(result);
  const RunEntry& run = *FindVerification(lease.token())->run;
  v1::Failure failure = result.failure();
  BlameMachine(lease, run.id(), {}, result.has_failure() ? &failure : nullptr);
  queue(run.settings().branch()).Verified(lease.token(), failure);
}

void State::BlameMachine(const v1::Lease& lease, const std::string& run_id, const Needs& needs,
                         v1::Failure* failure) {
  const bool runs_agent = FactsOf(lease.kind()).runs_agent;
  const JobType type = {run_id, lease.kind(), needs.agent};
  if (failure == nullptr) {
    if (!suspects_.empty()) suspects_.erase({lease.task_id(), lease.kind()});
    return pool_.MarkFit(lease.worker_id(), type);
  }
  const v1::FailureKind kind = failure->kind();
  if (kind == v1::FAILURE_KIND_AGENT_UNUSABLE || kind == v1::FAILURE_KIND_SIGN_IN) {
    pool_.MarkUnfit(lease.worker_id(), type, WorkerPool::Unfit::kForGood);
  } else if (failure->may_be_machine() && (!runs_agent || kind == v1::FAILURE_KIND_SETUP)) {
    std::set<std::string>& suspects = suspects_[{lease.task_id(), lease.kind()}];
    const bool is_new = suspects.insert(lease.worker_id()).second;
    // What fails on several machines is the fault of the work or the branch.
    if (suspects.size() > (is_new ? 2 : 1)) return;
    pool_.MarkUnfit(lease.worker_id(), type, WorkerPool::Unfit::kForAWhile);
  } else {
    return;
  }
  const TaskEntry* task = graph_.Find(lease.task_id());
  if ((runs_agent && task->handed_out()) || !pool_.HasWorkerFor(run_id, lease.kind(), needs))
    return;
  failure->set_kind(v1::FAILURE_KIND_INTERRUPTED);
  ledger_.Log("worker_unfit", run_id, task != nullptr ? task->spec().item_id() : "",
              lease.task_id(),
              absl::StrCat("other workers take over from ", pool_.NameOf(lease.worker_id()),
                           ", where ", failure->summary()));
}

void State::LoseLease(const std::string& token, const std::string& why) {
  const LeaseEntry* entry = pool_.Find(token);
  if (entry == nullptr) return;
  v1::FinishJobRequest result;
  result.set_lease(token);
  // A job that never began is not the task's fault.
  result.mutable_failure()->set_kind(entry->begun ? v1::FAILURE_KIND_LOST
                                                  : v1::FAILURE_KIND_INTERRUPTED);
  result.mutable_failure()->set_summary(why);
  if (entry->usage.ByteSizeLong() > 0) *result.mutable_usage() = entry->usage;
  EndJob(result);
}

}  // namespace platy
