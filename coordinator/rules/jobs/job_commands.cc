#include "coordinator/rules/jobs/job_commands.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/budgets/budgets.h"
#include "coordinator/rules/jobs/endings.h"
#include "coordinator/rules/merge_queue/pull_stack.h"
#include "coordinator/rules/records/approvals.h"
#include "coordinator/rules/scheduling/superseded.h"
#include "coordinator/rules/state.h"

namespace platy {
namespace {

absl::Status Stale(const std::string& token) {
  return absl::AbortedError(absl::StrCat("the lease ", token, " is no longer live"));
}

}  // namespace

absl::Status JobCommands::Attend(int64_t session, const v1::AttendRequest& request) {
  const v1::Worker& worker = request.worker();
  if (worker.id().empty() || worker.slots() < 0 || worker.verify_slots() < 0) {
    return absl::InvalidArgumentError("a worker needs an id, and slots that are not negative");
  }
  RunEntry* run = state_.runs.FindActive(worker.run_id());
  if (run == nullptr && !worker.run_id().empty()) {
    return absl::NotFoundError(absl::StrCat(worker.run_id(), " has ended"));
  }
  if (const auto earlier = state_.pool.SessionOf(worker.id())) {
    if (state_.pool.InstanceOf(worker.id()) != worker.instance()) {
      const Effect displace = DropSession{*earlier, /*displaced=*/true};
      state_.ledger.Emit(displace);
    }
    Leave(*earlier);
  }
  const std::set<std::string> held(request.held_leases().begin(), request.held_leases().end());
  for (const std::string& token : state_.pool.LeasesOf(worker.id())) {
    if (held.count(token) == 0) LoseLease(state_, token, "its worker was restarted");
  }
  state_.pool.Join(session, worker);
  if (run != nullptr && !run->record.attached()) state_.runs.ChangeClients(*run, 1);
  state_.ledger.Log("worker_joined", worker.run_id(), "", "", worker.name())
      .set_payload(absl::StrCat(R"({"worker_id":")", absl::CEscape(worker.id()), R"("})"));
  return absl::OkStatus();
}

void JobCommands::Leave(int64_t session) {
  const std::optional<v1::Worker> worker = state_.pool.Leave(session);
  if (!worker) return;
  RunEntry* run = state_.runs.FindActive(worker->run_id());
  if (run != nullptr && !run->record.attached()) state_.runs.ChangeClients(*run, -1);
  state_.ledger.Log("worker_left", worker->run_id(), "", "", worker->name());
  // An order may have been on its way. Waiting for such a lease to expire would only waste time.
  for (const std::string& token : state_.pool.LeasesOf(worker->id())) {
    const LeaseEntry* entry = state_.pool.Find(token);
    if (entry != nullptr && !entry->begun) LoseLease(state_, token, "its worker left");
  }
}

void JobCommands::DismissWorkers() { state_.pool.Dismiss(""); }

void JobCommands::Drain(const std::string& worker_id, bool draining) {
  if (state_.pool.IsDraining(worker_id) == draining) return;
  state_.pool.SetDraining(worker_id, draining);
  state_.ledger.Put({RowKind::kDrain, worker_id, "", /*live=*/true, draining ? "draining" : ""});
  state_.ledger.Log(draining ? "worker_drained" : "worker_resumed", "", "", "",
                    state_.pool.NameOf(worker_id));
}

void JobCommands::CutOff(const std::string& credential) {
  for (const v1::Worker& worker : state_.pool.KnownWorkers()) {
    if (!absl::StartsWith(worker.id(), WorkerIdPrefix(credential))) continue;
    if (const auto session = state_.pool.SessionOf(worker.id())) Leave(*session);
    for (const std::string& token : state_.pool.LeasesOf(worker.id())) {
      LoseLease(state_, token, "the join string of its worker is no longer valid");
    }
  }
}

absl::StatusOr<JobOrder> JobCommands::Begin(const std::string& token) {
  ASSIGN_OR_RETURN(const LeaseEntry* entry, Renew(token));
  const absl::Status stopped = absl::AbortedError("stopped before it began");
  if (entry->stop_requested) return stopped;
  TaskEntry* const found = state_.tasks.Find(entry->lease.task_id());
  if (const auto verification = state_.queues.FindVerification(token)) {
    const v1::Run& run = verification->run->record;
    JobOrder order = {entry->lease.kind(),
                      found != nullptr ? found->record : v1::Task(),
                      run.settings(),
                      run.author(),
                      verification->check->commit,
                      verification->check->base};
    if (verification->has_own_checks)
      order.settings.mutable_verify()->MergeFrom(order.task.spec().checks());
    return order;
  }
  TaskEntry& task = *found;
  if (task.owner() == nullptr) return stopped;
  const v1::Run& run = task.owner()->record;
  JobOrder order = {entry->lease.kind(), task.record, run.settings(), run.author()};
  const v1::Agent* agent = FindAgent(run.settings(), order.kind == v1::JOB_KIND_REVIEW
                                                         ? state_.attempts.Find(token)->agent()
                                                         : task.agent());
  if (agent == nullptr)
    return absl::AbortedError("a run without its agent has taken the task over");
  *order.settings.mutable_agent() = *agent;
  order.settings.clear_agents();
  order.allowance = state_.attempts.Find(token)->allowance();
  if (order.kind == v1::JOB_KIND_REVIEW) {
    order.landing = state_.queues.Holding(task.id())->LandingOf(task.id());
    return order;
  }
  if (!task.spec().model().empty() && task.record.escalated_agent().empty()) {
    order.settings.mutable_agent()->set_model(task.spec().model());
  }
  for (const std::string& id : task.spec().depends_on()) {
    for (const TaskEntry* dependency : state_.tasks.TasksOf(id)) {
      if (!dependency->record.answer().empty()) order.dependencies.push_back(dependency->record);
    }
  }
  for (const v1::Evidence* evidence : state_.records.EvidenceOf(task.spec().item_id())) {
    if (absl::StartsWith(evidence->id(), kRevertPrefix))
      order.reverts.push_back(evidence->summary());
  }
  if (task.owner()->uses_pull_requests()) {
    order.under = StackOf(state_.tasks, task).Heads();
    *order.task.mutable_spec() = SpecWithReach(state_.tasks, task);
  }
  task.guidance_passed = task.record.guidance_size();
  return order;
}

void JobCommands::WaitForMerge(const std::string& token) {
  LeaseEntry* entry = state_.pool.Find(token);
  if (entry == nullptr) return;
  state_.tasks.WaitForMerge(*state_.tasks.Find(entry->lease.task_id()));
  entry->begun = false;
  LoseLease(state_, token, "the pull requests that it builds on conflict");
}

absl::StatusOr<const LeaseEntry*> JobCommands::Renew(const std::string& token) {
  LeaseEntry* entry = state_.pool.Find(token);
  if (entry == nullptr) return Stale(token);
  entry->begun = true;
  state_.pool.Renew(*entry);
  return entry;
}

absl::Status JobCommands::Heartbeat(const v1::HeartbeatRequest& heartbeat,
                                    v1::HeartbeatResponse& response) {
  RETURN_IF_ERROR(Renew(heartbeat.lease()).status());
  LeaseEntry* entry = state_.pool.Find(heartbeat.lease());
  response.set_stop(entry->stop_requested);
  // One that a later one has overtaken would bring back what is over.
  if (heartbeat.sequence() < entry->last_heartbeat) return absl::OkStatus();
  entry->last_heartbeat = heartbeat.sequence();
  if (!heartbeat.activity().empty()) entry->activity = OneLine(heartbeat.activity(), 200);
  if (heartbeat.has_usage()) entry->usage = heartbeat.usage();
  if (entry->lease.kind() != v1::JOB_KIND_ATTEMPT) {
    for (const v1::ToolRequest& request : heartbeat.requests()) {
      v1::ToolAnswer& answer = *response.add_answers();
      answer.set_id(request.id());
      answer.set_reason("a review may use only what is allowed without asking");
    }
    return absl::OkStatus();
  }
  TaskEntry& task = *state_.tasks.Find(entry->lease.task_id());
  entry->listens = heartbeat.has_guidance_received();
  task.guidance_passed = std::max(task.guidance_passed, heartbeat.guidance_passed());
  for (int i = std::max(heartbeat.guidance_received(), 0);
       entry->listens && i < task.record.guidance_size(); ++i) {
    response.add_guidance(task.record.guidance(i));
  }
  if (!heartbeat.requests().empty() || !task.record.approval_ids().empty()) {
    RelayRequests(state_, task, heartbeat, response);
  }
  return absl::OkStatus();
}

absl::Status JobCommands::ReportProgress(const std::string& token, const std::string& summary) {
  ASSIGN_OR_RETURN(const TaskEntry* task, TaskUnder(state_, token));
  state_.tasks.Log("agent_progress", *task, OneLine(summary));
  return absl::OkStatus();
}

absl::StatusOr<v1::Finding> JobCommands::ReportFinding(const std::string& token,
                                                       v1::Finding finding) {
  ASSIGN_OR_RETURN(const TaskEntry* task, TaskUnder(state_, token));
  finding.set_source_item_id(task->spec().item_id());
  finding.set_source_task_id(task->id());
  const v1::Finding& added = state_.records.Add(std::move(finding));
  state_.tasks.Log("agent_finding", *task, absl::StrCat(added.id(), ": ", OneLine(added.title())));
  return added;
}

absl::StatusOr<v1::Work> JobCommands::KeepProgress(const std::string& token, const v1::Work& work) {
  v1::Attempt* attempt = state_.attempts.Find(token);
  if (attempt == nullptr || attempt->lease().kind() != v1::JOB_KIND_ATTEMPT) return Stale(token);
  // A second copy may come after a newer snapshot.
  const std::string request_id = absl::StrCat(token, " ", work.commit());
  if (state_.receipts.WasAnswered(request_id)) return v1::Work();
  state_.receipts.KeepUntilRestart(request_id);
  v1::Work earlier = std::exchange(*attempt->mutable_work(), work);
  state_.ledger.Put(*attempt, state_.tasks.Find(attempt->task_id())->spec().item_id());
  return earlier;
}

absl::Status JobCommands::Finish(const v1::FinishJobRequest& result) {
  if (state_.receipts.WasAnswered(result.request_id())) return absl::OkStatus();
  if (state_.pool.Find(result.lease()) != nullptr) {
    EndJob(state_, result);
    state_.receipts.KeepUntilRestart(result.request_id());
    return absl::OkStatus();
  }
  TaskEntry* task = state_.tasks.Find(result.task_id());
  if (task != nullptr && result.has_work() &&
      result.work().commit() != task->record.work().commit()) {
    const bool untouched = task->record.lease() == result.lease() && !task->in_flight() &&
                           task->record.failure().kind() == v1::FAILURE_KIND_LOST;
    if (untouched) {
      NoteSuperseded(state_.ledger, task->record.work(), result.work());
      state_.tasks.Edit(*task, [&](v1::Task& record) { *record.mutable_work() = result.work(); });
    }
    state_.tasks.Log("late_work_kept", *task,
                     absl::StrCat("work that came after its lease ended is kept as ",
                                  result.work().commit().substr(0, 10)));
  }
  return Stale(result.lease());
}

absl::StatusOr<const TaskEntry*> TaskUnder(const State& state, const std::string& token) {
  if (token.empty()) return absl::FailedPreconditionError("only an agent in a run can call this");
  const v1::Attempt* attempt = state.attempts.Find(token);
  if (attempt == nullptr) return absl::AbortedError("the attempt has ended");
  return state.tasks.Find(attempt->task_id());
}

}  // namespace platy
