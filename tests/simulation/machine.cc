#include "tests/simulation/machine.h"

#include "coordinator/rules/jobs/job_commands.h"
#include "coordinator/rules/merge_queue/clearance.h"

namespace platy::simulation {
namespace {

void SetFailure(v1::FinishJobRequest& result, v1::FailureKind kind) {
  result.clear_failure();
  if (kind == v1::FAILURE_KIND_UNSPECIFIED) return;
  result.mutable_failure()->set_kind(kind);
  result.mutable_failure()->set_summary(v1::FailureKind_Name(kind));
  if (kind == v1::FAILURE_KIND_CHECK || kind == v1::FAILURE_KIND_SETUP)
    result.mutable_failure()->set_command("make");
  if (kind == v1::FAILURE_KIND_RATE_LIMIT) result.mutable_failure()->set_retry_after_ms(kLeaseMs);
}

}  // namespace

Machine::Machine(Stage& stage, Auditor& auditor, Cluster& cluster, v1::Worker offer,
                 const std::vector<Journal>& journals)
    : Process(stage.timeline),
      stage_(stage),
      auditor_(auditor),
      cluster_(cluster),
      offer_(std::move(offer)) {
  After(stage.random.Between(1, 300), [this, journals] {
    for (const Journal& journal : journals) Deliver(journal);
    Attend();
  });
}

std::vector<Journal> Machine::Crash() {
  Kill();
  if (orders_ != nullptr) node_->Break(orders_, absl::CancelledError(""));
  std::vector<Journal> journals;
  for (const auto& [token, job] : held_) {
    if (!job->ended && job->begun && job->lease.kind() == v1::JOB_KIND_ATTEMPT) TakeSnapshot(*job);
    journals.push_back(*job);
  }
  return journals;
}

void Machine::Attend() {
  if (retired_) return;
  v1::AttendRequest request;
  *request.mutable_worker() = offer_;
  for (const auto& [token, job] : held_) request.add_held_leases(token);
  orders_ = std::make_shared<Stream>(Stream{
      .client = this,
      .open = [request](Rules& rules,
                        int64_t session) { return rules.jobs.Attend(session, request); },
      .close = [](Rules& rules, int64_t session) { rules.jobs.Leave(session); },
      .on_order = [this](const v1::Order& order) { Obey(order); },
      .on_end = [this](const absl::Status& why) { absl::IsNotFound(why) ? Retire() : Attend(); }});
  node_ = &cluster_.Route();
  node_->Open(orders_);
}

void Machine::Obey(const v1::Order& order) {
  if (order.dismiss()) return Retire();
  if (const auto held = held_.find(order.stop()); held != held_.end()) {
    End(*held->second, v1::FAILURE_KIND_INTERRUPTED);
  }
  if (!order.has_start()) return;
  Job& job = jobs_.emplace_back();
  job.lease = order.start();
  job.result.set_request_id("result of " + job.lease.token());
  job.result.set_lease(job.lease.token());
  job.result.set_task_id(job.lease.task_id());
  SetFailure(job.result, v1::FAILURE_KIND_LOST);
  held_[job.lease.token()] = &job;
  Begin(job);
  Beat(job);
}

void Machine::Retire() {
  retired_ = true;
  node_->Break(orders_, absl::CancelledError(""));
  for (const auto& [token, job] : held_) End(*job, v1::FAILURE_KIND_INTERRUPTED);
}

void Machine::Begin(Job& job) {
  const auto handle = [this, &job](Rules& rules, Reply& reply) {
    return auditor_.Fenced(rules.state, job.lease, [&] {
      const absl::StatusOr<JobOrder> order = rules.jobs.Begin(job.lease.token());
      if (!order.ok()) return order.status();
      const bool is_attempt = order->kind == v1::JOB_KIND_ATTEMPT;
      if (is_attempt && stage_.disk.Find(RowKind::kAttempt, job.lease.token())->live) {
        auditor_.CheckStart(*order);
      }
      if (is_attempt) auditor_.NoteText(job.lease.token(), order->task.spec());
      reply.despite_setup = order->task.setup_failed();
      reply.start.set_base(order->base.empty()
                               ? stage_.branch.Foundation(order->under, order->settings.branch())
                               : order->base);
      reply.start.set_commit(is_attempt ? order->task.work().commit() : order->commit);
      if (order->kind == v1::JOB_KIND_REVIEW) reply.start.set_commit(SubjectOf(order->landing));
      return absl::OkStatus();
    });
  };
  const auto on_reply = [this, &job](const Reply& reply) {
    if (!reply.status.ok() || job.ended) return End(job, v1::FAILURE_KIND_INTERRUPTED);
    const v1::JobKind kind = job.lease.kind();
    if (kind == v1::JOB_KIND_ATTEMPT && stage_.is_down() && !reply.despite_setup)
      return End(job, v1::FAILURE_KIND_SETUP);
    job.begun = true;
    job.work = reply.start;
    if (kind == v1::JOB_KIND_REVIEW) return Review(job);
    kind == v1::JOB_KIND_ATTEMPT ? Work(job) : Verify(job);
  };
  cluster_.Call(*this, {.handle = handle, .on_reply = on_reply});
}

void Machine::Beat(Job& job) {
  After(kLeaseMs / 4, [this, &job] {
    if (job.ended) return;
    v1::HeartbeatRequest request;
    request.set_lease(job.lease.token());
    request.set_sequence(++job.heartbeats);
    if (!job.question.empty()) request.add_requests()->set_id(job.question);
    const auto handle = [this, &job, request](Rules& rules, Reply& reply) {
      return auditor_.Fenced(rules.state, job.lease,
                             [&] { return rules.jobs.Heartbeat(request, reply.news); });
    };
    cluster_.Call(*this, {.handle = handle,
                          .on_reply = [this, &job](const Reply& reply) { Hear(job, reply); }});
  });
}

void Machine::Hear(Job& job, const Reply& reply) {
  if (!reply.status.ok() || reply.news.stop()) return End(job, v1::FAILURE_KIND_INTERRUPTED);
  if (!reply.news.answers().empty() && reply.news.answers(0).id() == job.question) {
    job.question.clear();
    Work(job);
  }
  Beat(job);
}

void Machine::Verify(Job& job) {
  After(stage_.random.Between(10, 400), [this, &job] {
    if (job.ended) return;
    if (stage_.faults.Strikes(Fault::kSetUpFailed)) return End(job, v1::FAILURE_KIND_SETUP);
    const bool passes = !stage_.is_down() && !stage_.faults.Strikes(Fault::kFlakyCheck) &&
                        stage_.branch.Verify(job.work);
    End(job, passes ? v1::FAILURE_KIND_UNSPECIFIED : v1::FAILURE_KIND_CHECK);
  });
}

void Machine::Review(Job& job) {
  After(stage_.random.Between(10, 600), [this, &job] {
    if (job.ended) return;
    if (stage_.faults.Strikes(Fault::kRevise)) {
      job.result.set_ending(v1::ENDING_REVISE);
    } else if (!stage_.faults.Strikes(Fault::kNoVerdict)) {
      job.result.set_ending(v1::ENDING_APPROVE);
      auditor_.NoteReviewed(job.work.commit());
    }
    End(job, v1::FAILURE_KIND_UNSPECIFIED);
  });
}

void Machine::Work(Job& job) {
  After(stage_.random.Between(10, 300), [this, &job] {
    Faults& faults = stage_.faults;
    if (job.ended) return;
    if (faults.Strikes(Fault::kSetUpFailed)) return End(job, v1::FAILURE_KIND_SETUP);
    if (faults.Strikes(Fault::kAgentFailed)) return End(job, v1::FAILURE_KIND_AGENT);
    if (faults.Strikes(Fault::kRateLimit)) return End(job, v1::FAILURE_KIND_RATE_LIMIT);
    if (faults.Strikes(Fault::kQuestion)) job.result.set_ending(v1::ENDING_QUESTION);
    if (faults.Strikes(Fault::kGaveUp)) job.result.set_ending(v1::ENDING_GAVE_UP);
    if (job.work.commit().empty() && faults.Strikes(Fault::kAlreadyDone))
      job.result.set_ending(v1::ENDING_ALREADY_DONE);
    if (job.result.ending() != v1::ENDING_UNSPECIFIED || stage_.random.Below(5) < 3)
      return End(job, v1::FAILURE_KIND_UNSPECIFIED);
    if (stage_.is_bad_night || !stage_.random.OneIn(5)) return KeepProgress(job);
    job.question = absl::StrCat(job.lease.token(), "/", job.heartbeats);
  });
}

void Machine::TakeSnapshot(Job& job) {
  job.work.set_commit(stage_.branch.AddSnapshot(job.lease.token(), job.work.commit(),
                                                stage_.faults.Strikes(Fault::kBadWork),
                                                stage_.faults.Strikes(Fault::kTestsAltered)));
  *job.result.mutable_work() = job.work;
}

void Machine::KeepProgress(Job& job) {
  TakeSnapshot(job);
  const auto handle = [this, &job, work = job.work](Rules& rules, Reply&) {
    return auditor_.Fenced(rules.state, job.lease, [&] {
      return rules.jobs.KeepProgress(job.lease.token(), work).status();
    });
  };
  const auto is_on_disk = [this, &job, commit = job.work.commit()] {
    auditor_.NoteDelivered(job.lease.task_id(), commit);
    const auto attempt = stage_.disk.Read<v1::Attempt>(RowKind::kAttempt, job.lease.token());
    return stage_.branch.BuildsOn(attempt->work().commit(), commit);
  };
  cluster_.Call(*this, {handle, is_on_disk, [this, &job](const Reply&) { Work(job); }});
}

void Machine::End(Job& job, v1::FailureKind failure) {
  if (std::exchange(job.ended, true)) return;
  const bool has_work = job.begun && job.result.ending() != v1::ENDING_ALREADY_DONE;
  if (has_work && job.lease.kind() == v1::JOB_KIND_ATTEMPT) TakeSnapshot(job);
  SetFailure(job.result, failure);
  if (failure == v1::FAILURE_KIND_SETUP) job.result.mutable_failure()->set_may_be_machine(true);
  Deliver(job);
}

void Machine::Deliver(const Journal& journal) {
  const auto handle = [this, journal](Rules& rules, Reply&) {
    if (rules.state.receipts.WasAnswered(journal.result.request_id()))
      return rules.jobs.Finish(journal.result);
    return auditor_.Fenced(rules.state, journal.lease,
                           [&] { return rules.jobs.Finish(journal.result); });
  };
  const v1::Lease& lease = journal.lease;
  const auto is_on_disk = [this, lease, commit = journal.result.work().commit()] {
    if (lease.kind() != v1::JOB_KIND_ATTEMPT) return true;
    if (!commit.empty()) auditor_.NoteDelivered(lease.task_id(), commit);
    const auto attempt = stage_.disk.Read<v1::Attempt>(RowKind::kAttempt, lease.token());
    return attempt->has_ended_at() && attempt->work().commit() == commit;
  };
  cluster_.Call(*this, {handle, is_on_disk,
                        [this, token = lease.token()](const Reply&) { held_.erase(token); }});
}

}  // namespace platy::simulation
