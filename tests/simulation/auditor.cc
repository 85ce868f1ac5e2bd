#include "tests/simulation/auditor.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "common/base/enums.h"
#include "coordinator/rules/explain.h"
#include "coordinator/rules/jobs/job_commands.h"
#include "coordinator/rules/jobs/job_kinds.h"
#include "coordinator/rules/jobs/reviews.h"
#include "coordinator/rules/merge_queue/clearance.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/records/approvals.h"

namespace platy::simulation {
namespace {

template <typename Record>
Record Parse(const Row& row) {
  Record record;
  Require(record.ParseFromString(row.value), "the row ", row.key, " cannot be read");
  return record;
}

std::string Befell(const char* what, v1::TaskState state) {
  return absl::StrCat(what, " while a task is ", Spell(state));
}

}  // namespace

void Auditor::CheckState(const State& state) {
  for (const auto& [token, entry] : state.pool.leases()) {
    const v1::Lease& lease = entry.lease;
    const TaskEntry* task = state.tasks.Find(lease.task_id());
    Require(task != nullptr || lease.task_id().empty(), "the lease ", token, " is for no task");
    if (lease.kind() == v1::JOB_KIND_ATTEMPT) {
      Require(task->record.lease() == token, task->id(), " has two live leases");
      Require(task->state() == v1::TASK_STATE_RUNNING && state.attempts.Find(token) != nullptr,
              "the lease ", token, " has no live attempt");
    } else if (lease.kind() == v1::JOB_KIND_REVIEW) {
      Require(
          state.queues.Holding(task->id()) != nullptr && FindReview(state, task->id()) == &entry,
          "the lease ", token, " has nothing to review");
    } else {
      Require(state.queues.FindVerification(token).has_value(), "the lease ", token,
              " has nothing to verify");
    }
    const bool is_attached =
        lease.kind() == v1::JOB_KIND_ATTEMPT && state.attempts.Find(token)->run_id().empty();
    Require(lease.kind() != v1::JOB_KIND_ATTEMPT || is_attached == task->handed_out(),
            task == nullptr ? "" : task->id(), " is with a run and with a host");
    if (granted_.insert(token).second && !is_attached) CheckGrant(state, lease);
  }
  for (const auto& [id, planned] : stage_.scenario.tasks) {
    const TaskEntry* task = state.tasks.Find(id);
    if (task == nullptr) continue;
    const v1::TaskState now = task->state();
    Require(now != v1::TASK_STATE_RUNNING || state.pool.Find(task->record.lease()) != nullptr, id,
            " runs without a lease");
    Require((now == v1::TASK_STATE_MERGING || now == v1::TASK_STATE_BLOCKED) ==
                (state.queues.Holding(id) != nullptr),
            id, " and the merge queue disagree");
    Require(now != v1::TASK_STATE_LANDED || stage_.branch.HasLanded(id) ||
                stage_.branch.HasLanded(planned.spec.item_id()),
            id, " is called landed, but is not on the branch");
    Require(!task->handed_out() || planned.spec.origin() != v1::ORIGIN_BACKLOG ||
                state.records.handoffs().Find(id) != nullptr,
            id, " is handed out without a handoff");
  }
  for (const v1::Handoff& handoff : state.records.handoffs().all()) {
    const v1::HandoffStatus status = handoff.task().status();
    Require(status == v1::HANDOFF_STATUS_COMPLETED ||
                HasEnded(status) != IsHandedOut(state, handoff.id()),
            handoff.id(), " and its handoff disagree");
    const auto live = absl::c_count_if(
        handoff.assignments(), [](const v1::Assignment& each) { return !HasEnded(each.status()); });
    Require(live == (HasLiveAssignment(handoff) ? 1 : 0) && (live == 0 || !HasEnded(status)),
            handoff.id(), " has an assignment too many");
  }
}

void Auditor::CheckGrant(const State& state, const v1::Lease& lease) const {
  const std::vector<v1::Worker> workers = state.pool.Workers();
  const auto worker = std::find_if(workers.begin(), workers.end(), [&](const v1::Worker& each) {
    return each.id() == lease.worker_id();
  });
  Require(worker != workers.end() && !state.pool.IsDraining(lease.worker_id()), lease.worker_id(),
          " got a job, though it is away or draining");
  const bool is_attempt = lease.kind() == v1::JOB_KIND_ATTEMPT;
  const auto& leases = state.pool.leases();
  const auto busy = std::count_if(leases.begin(), leases.end(), [&](const auto& other) {
    return other.second.lease.worker_id() == lease.worker_id() &&
           FactsOf(other.second.lease.kind()).slot == FactsOf(lease.kind()).slot;
  });
  Require(busy <= (FactsOf(lease.kind()).runs_agent ? worker->slots() : worker->verify_slots()),
          lease.worker_id(), " got more jobs than it has slots");
  if (!is_attempt) return;

  const v1::TaskSpec& spec = stage_.scenario.tasks.at(lease.task_id()).spec;
  const std::string& id = spec.id();
  Require(state.tasks.Find(id)->spec().title() == spec.title(), id, " started as a stand-in");
  Require(spec.worker_labels().empty() || !worker->labels().empty(), id, " lacks its label");
  Require(!spec.requires_approval() || approved_.count(id) != 0, id, " started unapproved");
  Require(!state.rate_limits.IsPaused(stage_.scenario.settings.agent().kind()), id,
          " started during a rate limit");
  for (const std::string& dependency : spec.depends_on()) {
    const std::vector<const TaskEntry*> parts = state.tasks.TasksOf(dependency);
    const bool is_proposed =
        !parts.empty() && std::all_of(parts.begin(), parts.end(), [&](const TaskEntry* part) {
          return part->record.proposed() || stage_.branch.HasLanded(part->id());
        });
    Require(is_proposed || stage_.branch.HasLanded(dependency) ||
                stage_.branch.HasLanded(spec.item_id()),
            id, " started before ", dependency, " had landed");
  }
  const v1::Task& record = state.tasks.Find(id)->record;
  Require(record.question().empty(), id, " started with its question open");
  Require(std::count(record.given_up_by().begin(), record.given_up_by().end(),
                     state.attempts.Find(lease.token())->agent()) == 0,
          id, " started with an agent that has given up");
  for (const auto& [token, entry] : leases) {
    if (entry.lease.task_id().empty()) continue;
    const v1::TaskSpec& other = stage_.scenario.tasks.at(entry.lease.task_id()).spec;
    Require(other.id() == id || entry.lease.kind() != v1::JOB_KIND_ATTEMPT ||
                spec.surfaces().empty() || other.surfaces().empty() ||
                spec.surfaces(0) != other.surfaces(0),
            id, " started beside ", other.id(), ", whose surfaces overlap");
  }
}

void Auditor::CheckCommit(const Batch& batch) {
  for (const v1::Event& event : batch.events) {
    fingerprint_ = fingerprint_ * 31 + std::hash<std::string>()(event.summary()) + event.time();
    Require(!stage_.is_bad_night || event.type() != "task_failed",
            "a good item failed: ", event.task_id());
    Require(event.type() != "task_reopened", event.task_id(),
            " was reopened, though it is on the branch");
    stage_.faults.Count("event " + event.type());
    if (!stage_.faults.tracing()) continue;
    stage_.faults.Trace(absl::StrCat(event.type(), " ", event.run_id(), " ", event.task_id(), ": ",
                                     event.summary()));
  }
  for (const Row& row : batch.rows) CheckRow(row);
  for (const auto& [task_id, leases] : live_attempts_) {
    Require(leases.size() <= 1, task_id, " has two live leases on disk");
  }
}

void Auditor::CheckRow(const Row& row) {
  if (row.kind == RowKind::kAttempt) {
    CheckAttempt(Parse<v1::Attempt>(row));
  } else if (row.kind == RowKind::kLanding) {
    CheckLanding(Parse<v1::Landing>(row));
  } else if (row.kind == RowKind::kReceipt) {
    Require(receipts_.insert(row.key).second, "the request ", row.key, " was carried out twice");
  } else if (row.kind == RowKind::kTask) {
    const auto task = Parse<v1::Task>(row);
    texts_[task.spec().id()] = task.outdated() ? "" : task.spec().description();
    if (task.cancelling() || task.state() == v1::TASK_STATE_CANCELLED) {
      cancelled_attempts_.insert(task.lease());
    }
  } else if (row.kind == RowKind::kApproval) {
    const auto approval = Parse<v1::Approval>(row);
    if (approval.scope() != kToolScope) return;
    const std::string& request = approval.subjects(0).digest();
    Require(questions_.try_emplace(request, row.key).first->second == row.key,
            "a person was asked twice about the request ", request);
  }
}

void Auditor::CheckAttempt(const v1::Attempt& attempt) {
  const std::string& token = attempt.lease().token();
  Require(ended_attempts_.count(token) == 0, "a stale write was accepted: the attempt ", token,
          " changed after its end");
  Require(!attempt.has_work() || stage_.branch.snapshot(attempt.work().commit()).lease == token,
          "a stale write was accepted: the attempt ", token, " has the work of another");
  if (attempt.has_ended_at()) ended_attempts_.insert(token);
  if (attempt.lease().kind() != v1::JOB_KIND_ATTEMPT) return;
  if (attempt.has_ended_at()) {
    live_attempts_[attempt.task_id()].erase(token);
  } else {
    live_attempts_[attempt.task_id()].insert(token);
  }
}

void Auditor::CheckLanding(const v1::Landing& landing) {
  if (landing.state() != v1::LANDING_STATE_MOVING &&
      landing.state() != v1::LANDING_STATE_PUBLISHING) {
    moving_.erase(landing.id());
    return;
  }
  // A restart writes the intent again, and by then it is too late to stop.
  if (!moving_.insert(landing.id()).second) return;
  const bool is_a_hosts = landing.agent() == kHost || landing.task_id() == LandingIdOf(kGraph);
  Require(is_a_hosts || briefed_[landing.id()].count(texts_[landing.task_id()]) != 0,
          landing.task_id(), " is landing work that was done for other text");
  Require(cancelled_attempts_.count(landing.id()) == 0, landing.task_id(),
          " is landing after it was cancelled");
  const v1::RunSettings& settings = stage_.scenario.settings;
  const bool is_approved = approved_.count(SubjectOf(landing)) != 0;
  Require(!settings.review() || is_approved, landing.task_id(),
          " is landing work that nobody approved");
  // A graph's work is judged when it goes to the target.
  const bool is_for_target = landing.branch() == kBranch;
  const bool needs_judge =
      (is_for_target && !is_a_hosts && !settings.reviewer().empty()) || landing.already_done() ||
      (is_for_target && stage_.branch.snapshot(landing.work().commit()).alters_tests);
  Require(!needs_judge || is_approved || reviewed_.count(SubjectOf(landing)) != 0,
          landing.task_id(), " is landing work that nobody judged");
}

void Auditor::CheckInDepth(const State& state) {
  const auto restored = State::Restore("check", stage_.disk.Load(), state.ledger.now());
  Require(restored.ok(), "the store cannot be loaded: ", restored.status().message());
  const std::vector<std::string> before = Lasting(state), after = Lasting(**restored);
  const auto [lost, found] =
      std::mismatch(before.begin(), before.end(), after.begin(), after.end());
  if (before != after) {
    Require(false, "a restart would turn ", lost == before.end() ? "" : absl::CEscape(*lost),
            " into ", found == after.end() ? "" : absl::CEscape(*found));
  }

  for (const auto& [id, planned] : stage_.scenario.tasks) {
    const TaskEntry* task = state.tasks.Find(id);
    Require(task == nullptr || !ReasonFor(state, *task).empty(), id, " waits without a reason");
  }
  for (const RunEntry& run : state.runs.active()) {
    ProgressOf(state, run);
    decltype(run.count) count{};
    for (const auto& [id, planned] : stage_.scenario.tasks) {
      const TaskEntry* task = state.tasks.Find(id);
      if (task != nullptr && std::count(task->runs.begin(), task->runs.end(), &run) > 0) {
        ++count[task->state()];
      }
    }
    Require(count == run.count, run.id(), " has miscounted its tasks");
  }
  for (const v1::Approval& approval : state.records.approvals().all()) {
    if (approval.status() != v1::APPROVAL_STATUS_PENDING) continue;
    const TaskEntry* task = state.tasks.Find(approval.subjects(0).task_id());
    const auto questions =
        task == nullptr ? std::vector<const v1::Approval*>() : QuestionsOf(state, *task);
    Require(std::count(questions.begin(), questions.end(), &approval) == 1, "no task waits for ",
            approval.id());
  }
}

std::vector<std::string> Auditor::Lasting(const State& state) const {
  std::vector<std::string> facts;
  for (const auto& [id, planned] : stage_.scenario.tasks) {
    const TaskEntry* task = state.tasks.Find(id);
    if (task == nullptr) continue;
    const v1::Attempt* attempt = state.attempts.Find(task->record.lease());
    const MergeQueue* queue = state.queues.Holding(id);
    facts.push_back(absl::StrCat(task->record.SerializeAsString(),
                                 attempt == nullptr ? "" : attempt->SerializeAsString(),
                                 queue == nullptr ? "" : Spell(queue->LandingOf(id).state())));
  }
  for (const RunEntry& run : state.runs.active()) facts.push_back(run.record.SerializeAsString());
  for (const v1::Approval& approval : state.records.approvals().all()) {
    facts.push_back(absl::StrCat(approval.id(), " ", approval.status()));
  }
  for (const v1::Handoff& handoff : state.records.handoffs().all())
    facts.push_back(handoff.SerializeAsString());
  const bool limited = state.rate_limits.IsPaused(stage_.scenario.settings.agent().kind());
  facts.emplace_back(limited ? "a rate limit" : "no rate limit");
  return facts;
}

void Auditor::CheckEffect(const Effect& effect) const {
  if (const auto* send = std::get_if<SendOrder>(&effect)) {
    const v1::Lease& lease = send->order.start();
    Require(lease.kind() != v1::JOB_KIND_ATTEMPT ||
                stage_.disk.Find(RowKind::kAttempt, lease.token()) != nullptr,
            "the lease ", lease.token(), " was sent before it was on disk");
  } else if (const auto* move = std::get_if<MoveBranch>(&effect)) {
    for (const v1::Landing& landing : move->landings) {
      const auto intent = stage_.disk.Read<v1::Landing>(RowKind::kLanding, landing.id());
      Require(intent && intent->state() == v1::LANDING_STATE_MOVING, landing.task_id(),
              " moves the branch before the intent is on disk");
    }
  }
}

absl::Status Auditor::Fenced(const State& state, const v1::Lease& lease,
                             absl::FunctionRef<absl::Status()> write) {
  const TaskEntry* task = state.tasks.Find(lease.task_id());
  const bool is_newest = task != nullptr && task->record.lease() == lease.token();
  const bool live = lease.kind() == v1::JOB_KIND_ATTEMPT
                        ? is_newest && task->state() == v1::TASK_STATE_RUNNING
                        : state.pool.Find(lease.token()) != nullptr;
  if (live) return write();
  // The newest attempt's late work is still where the next one starts.
  const auto record = [&] {
    return task == nullptr || is_newest ? "" : task->record.SerializeAsString();
  };
  const std::string before = record();
  absl::Status status = write();
  Require(!status.ok() && record() == before, "a stale write was accepted under ", lease.token());
  stage_.faults.Count("stale write refused");
  return status;
}

void Auditor::NoteDelivered(const std::string& task_id, const std::string& snapshot) {
  delivered_[task_id].push_back(snapshot);
}

void Auditor::NoteDiscarded(const std::string& task_id) {
  discarded_[task_id] = stage_.branch.snapshot_count();
}

void Auditor::CheckStart(const JobOrder& order) {
  const v1::TaskSpec& spec = order.task.spec();
  const Branch& branch = stage_.branch;
  if (branch.HasLanded(spec.id()) || branch.HasLanded(spec.item_id())) return;
  for (const std::string& id : delivered_[spec.id()]) {
    const Branch::Snapshot& snapshot = branch.snapshot(id);
    const bool is_earlier = ended_attempts_.count(snapshot.lease) != 0 &&
                            ended_attempts_.count(order.task.lease()) == 0;
    Require(!is_earlier || snapshot.number <= discarded_[spec.id()] ||
                branch.BuildsOn(order.task.work().commit(), id),
            "acknowledged work was lost: ", spec.id(), " starts without ", id);
  }
}

void Auditor::NoteBefell(const char* what, const TaskEntry& task) {
  stage_.faults.Count(Befell(what, task.state()));
}

Tally Auditor::EmptyTally() {
  Tally tally = {{"stale write refused", 0}};
  for (const char* type :
       {"check_flaky", "outage_started", "outage_ended", "branch_broken", "agent_stopped",
        "expectations_altered", "task_outdated", "task_parked", "merge_raced",
        "worker_result_integrated", "graph_created", "pull_request_pushed_to"}) {
    tally[absl::StrCat("event ", type)] = 0;
  }
  for (int state = v1::TASK_STATE_QUEUED; state <= v1::TaskState_MAX; ++state) {
    for (const char* what : {"cancel", "restart"}) {
      tally[Befell(what, static_cast<v1::TaskState>(state))] = 0;
    }
  }
  for (const v1::TaskState state : {v1::TASK_STATE_RUNNING, v1::TASK_STATE_MERGING}) {
    tally[Befell("lease expiry", state)] = 0;
  }
  return tally;
}

}  // namespace platy::simulation
