#include "coordinator/rules/origins/handoff_commands.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/jobs/endings.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "coordinator/rules/refusal.h"
#include "coordinator/rules/runs/run_commands.h"
#include "coordinator/rules/scheduling/scheduler.h"
#include "coordinator/rules/scheduling/surfaces.h"
#include "coordinator/rules/scheduling/task_text.h"
#include "coordinator/rules/state.h"
#include "platy/v1/dispatch.pb.h"
#include "platy/v1/handoff.pb.h"

namespace platy {
namespace {

absl::Status IsBusy(const TaskEntry& task) {
  return absl::FailedPreconditionError(
      absl::StrCat(task.id(), " is ",
                   task.handed_out() && !task.in_flight() ? "handed out" : Spell(task.state()),
                   task.owner() == nullptr ? "" : " in " + task.owner()->id()));
}

// The task under way whose surfaces overlap the spec's, or "".
std::string RivalOf(const State& state, const v1::TaskSpec& spec, const v1::RunSettings& settings) {
  if (!settings.serialize_overlap() || spec.surfaces().empty()) return "";
  std::vector<std::string> under_way;
  for (const v1::Handoff& handoff : state.records.handoffs().all()) {
    if (IsHandedOut(state, handoff.id())) under_way.push_back(handoff.id());
  }
  for (const auto& [token, entry] : state.pool.leases()) {
    if (!entry.lease.task_id().empty()) under_way.push_back(entry.lease.task_id());
  }
  for (const std::string& id : under_way) {
    const Strings& surfaces = state.tasks.Find(id)->spec().surfaces();
    if (!surfaces.empty() && Overlap(spec.surfaces(), surfaces, settings.shared_surfaces()))
      return id;
  }
  return "";
}

absl::StatusOr<const v1::TaskSpec*> NextTask(const State& state, const ItemWork& work,
                                             const v1::RunSettings& settings) {
  std::string rival;
  for (const v1::TaskSpec& spec : work.tasks) {
    if (!spec.depends_on().empty()) continue;
    rival = RivalOf(state, spec, settings);
    if (rival.empty()) return &spec;
  }
  return Skipped(
      NotNow(work.item_id, " waits for ",
             rival.empty() ? "its dependencies." : rival + ", whose surfaces overlap its own."));
}

absl::StatusOr<v1::Handoff> StillHandedOut(const State& state, const std::string& task_id) {
  ASSIGN_OR_RETURN(const v1::Handoff* handoff, FindHandoff(state, task_id));
  if (IsHandedOut(state, task_id)) return *handoff;
  return Skipped(NotNow(task_id, " is ", Spell(handoff->task().status()), "."),
                 "Call prepare_work.");
}

// Stores the handoff as changed now, and logs an event of its task.
void Update(State& state, v1::Handoff& handoff, const std::string& event_type,
            const std::string& summary) {
  handoff.mutable_task()->set_updated_at(state.ledger.now().wall_ms);
  state.records.Put(handoff);
  state.ledger.Log(event_type, "", handoff.task().source_item_id(), handoff.id(), summary);
}

void Claim(State& state, v1::Handoff& handoff, const std::string& worker,
           const std::string& claimant) {
  v1::HandoffTask& task = *handoff.mutable_task();
  task.set_status(v1::HANDOFF_STATUS_CLAIMED);
  if (!worker.empty()) task.set_worker(OneLine(worker));
  task.set_claimed_by(OneLine(claimant));
  task.set_claimed_at(state.ledger.now().wall_ms);
  Update(state, handoff, "task_claimed", "claimed by " + task.claimed_by());
}

void StartIfPrepared(State& state, v1::Handoff handoff, const std::string& worker_session) {
  v1::Assignment& assignment = *handoff.mutable_assignments()->rbegin();
  if (assignment.status() != v1::HANDOFF_STATUS_PREPARED) return;
  const int64_t now = state.ledger.now().wall_ms;
  assignment.set_status(v1::HANDOFF_STATUS_RUNNING);
  assignment.set_worker_session(worker_session);
  assignment.set_started_at(now);
  assignment.set_updated_at(now);
  handoff.mutable_task()->set_status(v1::HANDOFF_STATUS_RUNNING);
  handoff.mutable_task()->set_started_at(now);
  Update(state, handoff, "worker_started", assignment.id() + " has started");
}

// Refuses once if the task was rewritten while it was handed out. From then on it has the new text.
absl::Status TellOfNewText(State& state, TaskEntry& task, const ItemWork& item) {
  for (const v1::TaskSpec& spec : item.tasks) {
    if (spec.id() != task.id() || AsksTheSame(task.spec(), spec)) continue;
    state.tasks.Edit(task, [&](v1::Task& record) { *record.mutable_spec() = spec; });
    state.tasks.Log("task_outdated", task, "its item was rewritten while it was handed out");
    return NotNow(item.item_id,
                  " was rewritten after it was handed out. Read it with inspect_item, "
                  "and make the work in the worktree fit it");
  }
  return absl::OkStatus();
}

void TakeBack(State& state, const std::string& task_id, const v1::Work& work) {
  TaskEntry* task = state.tasks.Find(task_id);
  if (task == nullptr || !task->handed_out()) return;
  if (task->state() == v1::TASK_STATE_RUNNING) {
    // The worker-agent hears of it with its next heartbeat.
    LoseLease(state, task->record.lease(), "its assignment was ended");
  }
  if (state.queues.IsMoving(task_id)) return;
  state.queues.Withdraw(task_id);
  for (RunEntry* run : task->runs) {
    // Such a run has no agent and no reviewer, so it must not have what an agent does next.
    if (run->record.lands_only()) RunCommands(state).Stop(run->id(), "its handoff was ended");
    // The item's files may hold it by now.
    run->planned_from.clear();
  }
  state.tasks.Edit(*task, [&](v1::Task& record) {
    record.clear_holder();
    record.clear_reason();
    record.set_failures(0);
    record.set_state(v1::TASK_STATE_QUEUED);
    if (!work.commit().empty()) *record.mutable_work() = work;
    record.clear_finished_by();
  });
}

}  // namespace

absl::Status HandOut(State& state, const ItemWork& item, const std::string& task_id,
                     const std::string& holder) {
  for (const TaskEntry* task : state.tasks.TasksOf(item.item_id)) {
    const bool in_a_run = task->owner() != nullptr && task->state() == v1::TASK_STATE_QUEUED;
    if (task->id() == task_id && (task->busy() || in_a_run)) return IsBusy(*task);
  }
  state.tasks.Enrol(item);
  const auto spec = std::find_if(item.tasks.begin(), item.tasks.end(),
                                 [&](const v1::TaskSpec& each) { return each.id() == task_id; });
  state.tasks.Edit(*state.tasks.Find(task_id), [&](v1::Task& record) {
    // A run that holds the task may have only a stand-in for it.
    state.tasks.Respecify(record, *spec);
    record.set_holder(holder);
    record.set_state(v1::TASK_STATE_QUEUED);
  });
  return absl::OkStatus();
}

absl::StatusOr<v1::Handoff> HandoffCommands::Queue(const ItemWork& item, const std::string& worker,
                                                   const v1::RunSettings& settings) {
  RETURN_IF_ERROR(RefuseIfLeased(state_));
  ASSIGN_OR_RETURN(const v1::TaskSpec* spec, NextTask(state_, item, settings));
  RETURN_IF_ERROR(Skipped(HandOut(state_, item, spec->id(), Or(OneLine(worker, 80), "a host"))));
  const v1::Handoff* earlier = state_.records.handoffs().Find(spec->id());
  v1::Handoff handoff = earlier != nullptr ? *earlier : v1::Handoff();
  handoff.set_id(spec->id());
  v1::HandoffTask& task = *handoff.mutable_task();
  task.set_id(spec->id());
  task.set_source_item_id(item.item_id);
  task.set_title(spec->title());
  task.set_status(v1::HANDOFF_STATUS_QUEUED);
  task.set_worker(OneLine(worker));
  task.clear_claimed_by();
  task.clear_claimed_at();
  task.clear_started_at();
  task.clear_finished_at();
  task.clear_integrated_commit();
  task.set_created_at(state_.ledger.now().wall_ms);
  Update(state_, handoff, "task_queued", "queued for a host: " + task.title());
  return handoff;
}

absl::StatusOr<v1::Handoff> HandoffCommands::ClaimOldest(const std::string& worker,
                                                         const std::string& claimant) {
  ASSIGN_OR_RETURN(v1::Handoff handoff, OldestQueued(state_, worker));
  Claim(state_, handoff, worker, claimant);
  return handoff;
}

absl::StatusOr<v1::Handoff> HandoffCommands::NoteWorktree(const std::string& task_id,
                                                          const std::string& path,
                                                          const std::string& branch,
                                                          const std::string& base) {
  ASSIGN_OR_RETURN(v1::Handoff handoff, StillHandedOut(state_, task_id));
  v1::HandoffTask& task = *handoff.mutable_task();
  task.set_workspace_path(path);
  task.set_workspace_branch(branch);
  task.set_workspace_base_ref(base);
  Update(state_, handoff, "worktree_created", "made the worktree " + path);
  return handoff;
}

absl::StatusOr<v1::Handoff> HandoffCommands::Assign(const std::string& task_id,
                                                    const v1::Terms& terms,
                                                    const v1::Bundle& bundle) {
  ASSIGN_OR_RETURN(v1::Handoff handoff, StillHandedOut(state_, task_id));
  if (HasLiveAssignment(handoff) || HasEnded(handoff.task().status()))
    return Skipped(NotNow(task_id, " is assigned already."));
  if (handoff.task().status() == v1::HANDOFF_STATUS_QUEUED) {
    Claim(state_, handoff, terms.worker(),
          Or(terms.claimant(), Or(terms.worker(), "external-worker")));
  }
  const v1::HandoffTask& task = handoff.task();
  v1::Assignment& assignment = *handoff.add_assignments();
  assignment.set_id(absl::StrFormat("%s-A%03d", task.id(), handoff.assignments_size()));
  assignment.set_task_id(task.id());
  assignment.set_worker(task.worker());
  assignment.set_status(v1::HANDOFF_STATUS_PREPARED);
  assignment.set_assigned_by(task.claimed_by());
  assignment.set_worktree_path(task.workspace_path());
  (*assignment.mutable_bundle() = bundle).set_worker(task.worker());
  assignment.set_execution_mode(bundle.execution_mode());
  assignment.set_created_at(state_.ledger.now().wall_ms);
  assignment.set_updated_at(assignment.created_at());
  Update(state_, handoff, "worker_assignment_prepared", assignment.id() + " is prepared");
  return handoff;
}

absl::StatusOr<v1::Handoff> HandoffCommands::Start(const v1::Turn& turn,
                                                   const std::string& worker_session) {
  ASSIGN_OR_RETURN(const v1::Handoff* handoff, FindTurn(state_, turn));
  const v1::Assignment& assignment = Current(*handoff);
  if (assignment.status() != v1::HANDOFF_STATUS_PREPARED) {
    const absl::Status wrong = NotNow(assignment.id(), " is ", Spell(assignment.status()), ".");
    return turn.assignment_id().empty() ? wrong : Skipped(wrong);
  }
  StartIfPrepared(state_, *handoff, worker_session);
  return *handoff;
}

absl::StatusOr<v1::Lease> HandoffCommands::Attach(const std::string& task_id,
                                                  const v1::RunSettings& settings) {
  const v1::Handoff* handoff = state_.records.handoffs().Find(task_id);
  if (handoff == nullptr || !HasLiveAssignment(*handoff))
    return NotNow(task_id, " has no live assignment; prepare_work makes one");
  if (!IsHandedOut(state_, task_id)) return NotNow(task_id, " is not handed out");
  TaskEntry& task = *state_.tasks.Find(task_id);
  if (task.state() != v1::TASK_STATE_HELD) return IsBusy(task);
  v1::Lease lease;
  lease.set_token(state_.ledger.NewToken());
  lease.set_kind(v1::JOB_KIND_ATTEMPT);
  lease.set_worker_id("the worker-agent of " + task_id);
  lease.set_task_id(task_id);
  lease.set_duration_ms(settings.lease_ms());
  state_.pool.Restore(lease);
  BeginAttempt(state_, task, lease, "", settings.agent().name());
  StartIfPrepared(state_, *handoff, "platy worker-agent");
  return lease;
}

absl::StatusOr<v1::Handoff> HandoffCommands::Finish(const v1::Turn& turn, const HandIn& result) {
  ASSIGN_OR_RETURN(const v1::Handoff* current, FindTurn(state_, turn));
  RETURN_IF_ERROR(CheckOpen(state_, *current, result.must_have_started));
  const std::string task_id = current->id();
  const bool completed = result.status == v1::HANDOFF_STATUS_COMPLETED;
  if (!completed && state_.queues.IsMoving(task_id))
    return Skipped(NotNow(task_id, " is landing at this moment."));
  StartIfPrepared(state_, *current, "");
  state_.records.EndHandoff(task_id, result.status, result.summary);
  v1::Handoff handoff = *current;
  v1::Assignment& assignment = *handoff.mutable_assignments()->rbegin();
  assignment.set_status(result.status);
  assignment.set_result_status(result.status);
  assignment.set_summary(result.summary);
  assignment.set_updated_at(state_.ledger.now().wall_ms);
  assignment.mutable_changed_files()->Assign(result.changed_files.begin(),
                                             result.changed_files.end());
  assignment.set_verification_status(result.verification == 0 && completed
                                         ? v1::VERIFICATION_STATUS_NOT_RUN
                                         : result.verification);
  state_.records.Put(handoff);
  if (!completed || result.changed_files.empty()) TakeBack(state_, task_id, result.saved);
  return handoff;
}

absl::StatusOr<std::string> HandoffCommands::Integrate(v1::Run run, const ItemWork& item,
                                                       const std::string& task_id,
                                                       const v1::Work& work) {
  TaskEntry* task = state_.tasks.Find(task_id);
  if (task == nullptr || !task->handed_out()) {
    return absl::FailedPreconditionError(task_id + " is not handed out");
  }
  if (const v1::Handoff* handoff = state_.records.handoffs().Find(task_id);
      handoff != nullptr && handoff->task().status() != v1::HANDOFF_STATUS_COMPLETED) {
    return NotNow(task_id, " is ", Spell(handoff->task().status()), ", not completed");
  }
  if (task->state() == v1::TASK_STATE_MERGING && task->owner() != nullptr &&
      task->record.work().commit() == work.commit()) {
    return "";
  }
  if (task->state() == v1::TASK_STATE_RUNNING || state_.queues.IsMoving(task_id)) {
    return IsBusy(*task);
  }
  state_.queues.Withdraw(task_id);
  state_.tasks.SetState(*task, v1::TASK_STATE_QUEUED);
  RETURN_IF_ERROR(TellOfNewText(state_, *task, item));
  // Whether this landing closes the item depends on the plan as it is now.
  state_.tasks.Enrol(item);

  run.set_lands_only(true);
  run.add_item_ids(task_id);
  RunEntry& entry = OpenRun(state_, std::move(run), "landing " + task_id);
  state_.tasks.Rejoin(entry);
  state_.tasks.Edit(*task, [&](v1::Task& record) {
    record.set_state(v1::TASK_STATE_MERGING);
    record.clear_reason();
    record.clear_failure();
    *record.mutable_work() = work;
  });
  state_.queues.Submit(*task, state_.ledger.NewToken(), work);
  return entry.id();
}

void HandoffCommands::Abandon(const std::string& task_id, v1::HandoffStatus status,
                              const std::string& why, const v1::Work& work) {
  state_.records.EndHandoff(task_id, status, why);
  TakeBack(state_, task_id, work);
}

void HandoffCommands::NoteWorktreeRemoved(const std::string& task_id, const std::string& summary) {
  const v1::Handoff* found = state_.records.handoffs().Find(task_id);
  if (found == nullptr) return;
  v1::Handoff handoff = *found;
  handoff.mutable_task()->clear_workspace_path();
  Update(state_, handoff, "worktree_cleaned_up", summary);
}

}  // namespace platy
