// Workers, and the attempts and verifications that they run under leases.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "coordinator/state/state.h"

namespace platy {
namespace {

absl::Status Stale(const std::string& token) {
  return absl::AbortedError(absl::StrCat("the lease ", token, " is no longer live"));
}

void Add(const v1::Usage& usage, v1::Usage& total) {
  total.set_input_tokens(total.input_tokens() + usage.input_tokens());
  total.set_output_tokens(total.output_tokens() + usage.output_tokens());
  total.set_cost_usd(total.cost_usd() + usage.cost_usd());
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
  if (const auto earlier = pool_.SessionOf(worker.id())) Leave(*earlier);
  const std::set<std::string> held(request.held_leases().begin(), request.held_leases().end());
  for (const std::string& token : pool_.LeasesOf(worker.id())) {
    if (held.count(token) == 0) LoseLease(token, "its worker was restarted");
  }
  pool_.Join(session, worker);
  if (run != nullptr && !run->record.attached()) ChangeKeepers(*run, 1);
  ledger_.Log("worker_joined", worker.run_id(), "", "", worker.name());
  return absl::OkStatus();
}

void State::Leave(int64_t session) {
  const std::optional<v1::Worker> worker = pool_.Leave(session);
  if (!worker) return;
  RunEntry* run = FindActiveRun(worker->run_id());
  if (run != nullptr && !run->record.attached()) ChangeKeepers(*run, -1);
  ledger_.Log("worker_left", worker->run_id(), "", "", worker->name());
  // An order may have been on its way. Waiting for such a lease to expire would only waste time.
  for (const std::string& token : pool_.LeasesOf(worker->id())) {
    const LeaseEntry* entry = pool_.Find(token);
    if (entry != nullptr && !entry->begun) LoseLease(token, "its worker left");
  }
}

absl::StatusOr<JobOrder> State::BeginJob(const std::string& token) {
  ASSIGN_OR_RETURN(const LeaseEntry* entry, Heartbeat(token));
  const TaskEntry& task = *graph_.Find(entry->lease.task_id());
  if (entry->stop_requested || task.owner() == nullptr) {
    return absl::AbortedError("stopped before it began");
  }
  const v1::Run& run = task.owner()->record;
  JobOrder order = {entry->lease.kind(), task.record, run.settings(), run.author()};
  if (order.kind == v1::JOB_KIND_VERIFICATION) {
    order.commit = QueueOf(task.id())->CommitUnder(token).value_or("");
  }
  return order;
}

absl::StatusOr<LeaseEntry*> State::Heartbeat(const std::string& token) {
  LeaseEntry* entry = pool_.Find(token);
  if (entry == nullptr) return Stale(token);
  entry->begun = true;
  pool_.Renew(*entry);
  return entry;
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
      graph_.Edit(*task, [&](v1::Task& record) { *record.mutable_work() = result.work(); });
    }
    graph_.Log("late_work_kept", *task,
               absl::StrCat("work that came after its lease ended is kept as ",
                            result.work().commit().substr(0, 10)));
  }
  return Stale(result.lease());
}

void State::StartAttempt(RunEntry& run, TaskEntry& task) {
  BeginAttempt(task,
               pool_.Grant(run.id(), v1::JOB_KIND_ATTEMPT, task.id(), run.settings().lease_ms()),
               run.id(), run.settings().agent().name());
}

void State::BeginAttempt(TaskEntry& task, const v1::Lease& lease, const std::string& run_id,
                         const std::string& agent) {
  v1::Attempt attempt;
  *attempt.mutable_lease() = lease;
  attempt.set_task_id(task.id());
  attempt.set_number(task.record.attempts() + 1);
  attempt.set_run_id(run_id);
  attempt.set_agent(agent);
  attempt.set_started_at(ledger_.now().wall_ms);
  graph_.Edit(task, [&](v1::Task& record) {
    record.set_state(v1::TASK_STATE_RUNNING);
    record.clear_reason();
    record.set_attempts(attempt.number());
    record.set_lease(attempt.lease().token());
  });
  ledger_.Put(attempt, task.spec().item_id());
  graph_.Log("attempt_started", task,
             absl::StrCat("attempt ", attempt.number(), " started: ", task.spec().title()));
  attempts_[task.record.lease()] = std::move(attempt);
}

void State::EndJob(const v1::FinishJobRequest& result) {
  const v1::Lease lease = pool_.Find(result.lease())->lease;
  pool_.Release(lease.token());
  if (lease.kind() == v1::JOB_KIND_ATTEMPT) return EndAttempt(result);
  QueueOf(lease.task_id())->Verified(lease.token(), result.failure());
}

void State::EndAttempt(const v1::FinishJobRequest& result) {
  v1::Attempt attempt = std::move(attempts_.extract(result.lease()).mapped());
  TaskEntry& task = *graph_.Find(attempt.task_id());
  attempt.set_ended_at(ledger_.now().wall_ms);
  attempt.set_answer(result.answer());
  if (result.has_work()) *attempt.mutable_work() = result.work();
  if (result.has_failure()) {
    *attempt.mutable_failure() = result.failure();
  } else if (!result.has_work()) {
    attempt.mutable_failure()->set_kind(v1::FAILURE_KIND_NO_CHANGE);
    attempt.mutable_failure()->set_summary("the agent finished without changing anything");
  }
  if (result.has_usage()) {
    *attempt.mutable_usage() = result.usage();
    if (RunEntry* run = FindActiveRun(attempt.run_id())) {
      Add(result.usage(), *run->record.mutable_usage());
      ledger_.Put(run->record);
    }
  }
  ledger_.Put(attempt, task.spec().item_id());

  const bool cancelled = task.record.cancelling();
  if (task.handed_out() && !cancelled) {
    // Its result comes through finish_work. A worker-agent that is lost before that fails it.
    graph_.SetState(task, v1::TASK_STATE_QUEUED);
    if (attempt.failure().kind() == v1::FAILURE_KIND_LOST &&
        !HasEnded(records_.handoffs().Find(task.id())->task().status())) {
      records_.EndHandoff(task.id(), v1::HANDOFF_STATUS_FAILED, attempt.failure().summary());
      TakeBack(task.id(), {});
    }
    return;
  }
  const bool submitted = !cancelled && !attempt.has_failure() && task.owner() != nullptr;
  graph_.Edit(task, [&](v1::Task& record) {
    if (result.has_work()) *record.mutable_work() = result.work();
    record.set_cancelling(false);
    record.set_state(cancelled   ? v1::TASK_STATE_CANCELLED
                     : submitted ? v1::TASK_STATE_MERGING
                                 : v1::TASK_STATE_QUEUED);
  });
  const char* saved = task.record.has_work() ? "; its work is saved" : "";
  if (cancelled) return graph_.Log("task_cancelled", task, absl::StrCat("cancelled", saved));
  if (submitted) return Submit(task, result.lease(), result.work());
  if (!attempt.has_failure() || attempt.failure().kind() == v1::FAILURE_KIND_INTERRUPTED) {
    return graph_.Log("attempt_interrupted", task, absl::StrCat("interrupted", saved));
  }
  graph_.Fail(task, attempt.failure());
}

void State::Submit(TaskEntry& task, const std::string& landing_id, const v1::Work& work) {
  graph_.Log("work_submitted", task, "submitted to the merge queue");
  v1::Landing landing;
  landing.set_id(landing_id);
  landing.set_task_id(task.id());
  landing.set_attempt(task.record.attempts());
  landing.set_branch(task.owner()->settings().branch());
  *landing.mutable_work() = work;
  queue(landing.branch()).Enqueue(task, landing);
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
  EndJob(result);
}

}  // namespace platy
