// What passes between people and agents: pauses, guidance and approvals.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/state/budgets.h"
#include "coordinator/state/state.h"

namespace platy {
namespace {

constexpr int kMostGuidance = 100;
constexpr size_t kMostMessageBytes = 16 << 10;

absl::Status CheckSize(const std::string& text) {
  return text.size() <= kMostMessageBytes
             ? absl::OkStatus()
             : absl::InvalidArgumentError("a message to an agent may have 16 kB at most");
}

bool IsRunning(const TaskEntry* task) { return task->state() == v1::TASK_STATE_RUNNING; }

v1::Failure Rejection(const std::string& what, const std::string& reason) {
  v1::Failure failure;
  failure.set_kind(v1::FAILURE_KIND_REJECTED);
  const std::string line = OneLine(reason);
  failure.set_summary(absl::StrCat(what, " was rejected", line.empty() ? "" : ": ", line));
  if (line != reason) failure.set_detail(reason);
  return failure;
}

}  // namespace

absl::Status State::Interrupt(const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(id));
  const std::string state =
      tasks.front()->handed_out() ? "handed out" : Spell(tasks.front()->state());
  std::erase_if(tasks, [](const TaskEntry* task) {
    return task->handed_out() || task->record.cancelling() ||
           !(IsRunning(task) || task->awaits_start());
  });
  if (tasks.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat(id, " is ", state, ", so there is no agent to interrupt"));
  }
  for (TaskEntry* task : tasks) {
    if (task->record.interrupted()) continue;
    graph_.Edit(*task, [](v1::Task& record) {
      record.set_interrupted(true);
      if (record.pause() != v1::PAUSE_UNSPECIFIED) record.set_state(v1::TASK_STATE_QUEUED);
    });
    IsRunning(task) ? pool_.RequestStop(task->record.lease())
                    : graph_.Log("task_interrupted", *task, "interrupted");
  }
  return absl::OkStatus();
}

absl::Status State::Park(const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(id));
  std::erase_if(tasks, [&](const TaskEntry* task) {
    const MergeQueue* queue = QueueOf(task->id());
    return task->handed_out() || !task->has_agent() || task->record.cancelling() ||
           task->state() == v1::TASK_STATE_LANDED ||
           (queue != nullptr && queue->IsMoving(task->id()));
  });
  if (tasks.empty())
    return absl::FailedPreconditionError(
        id + " has landed, is landing or is handed out, so it cannot be parked");
  for (TaskEntry* task : tasks) {
    if (MergeQueue* queue = QueueOf(task->id())) queue->Withdraw(task->id());
    const bool held_by_files =
        task->state() == v1::TASK_STATE_HELD && task->record.pause() == v1::PAUSE_UNSPECIFIED;
    graph_.Edit(*task, [&](v1::Task& record) {
      record.set_interrupted(true);
      record.set_parked(true);
      if (!IsRunning(task) && !held_by_files) record.set_state(v1::TASK_STATE_QUEUED);
    });
    if (IsRunning(task)) pool_.RequestStop(task->record.lease());
    graph_.Log("task_parked", *task, "parked");
  }
  return absl::OkStatus();
}

absl::Status State::Resume(const std::string& id, const v1::RunSettings* fresh_settings) {
  ASSIGN_OR_RETURN(const std::vector<TaskEntry*> tasks, TasksNamed(id));
  bool resumed = false;
  for (TaskEntry* task : tasks) {
    RunEntry* run = task->owner();
    const bool lacks_means =
        task->record.pause() == v1::PAUSE_BUDGET ||
        (run != nullptr && task->startable() && !WhyNoneCanStart(*run, task->needs()).empty());
    if (!task->record.interrupted() && !lacks_means) continue;
    resumed = true;
    if (run != nullptr && lacks_means) {
      run->record.clear_stopped_agents();
      streaks_.erase(run->id());
      if (v1::RunSettings& settings = *run->record.mutable_settings(); fresh_settings != nullptr) {
        *settings.mutable_budget() = fresh_settings->budget();
        *settings.mutable_task_budget() = fresh_settings->task_budget();
      }
      ledger_.Put(run->record);
    }
    graph_.Edit(*task, [](v1::Task& record) {
      record.set_interrupted(false);
      if (record.pause() == v1::PAUSE_UNSPECIFIED) return;
      record.set_state(v1::TASK_STATE_QUEUED);
      record.clear_reason();
    });
    graph_.Log("task_resumed", *task, "resumed");
  }
  return resumed ? absl::OkStatus()
                 : absl::FailedPreconditionError(absl::StrCat(
                       id, " is not interrupted, so there is nothing to resume; see `platy why ",
                       id, "`"));
}

absl::StatusOr<Delivery> State::Say(const std::string& id, const std::string& text) {
  RETURN_IF_ERROR(CheckSize(text));
  const std::string guidance(absl::StripAsciiWhitespace(text));
  if (guidance.empty())
    return absl::InvalidArgumentError("there is nothing to say: the text is blank");
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(id));
  const bool any_running = std::any_of(tasks.begin(), tasks.end(), IsRunning);
  std::erase_if(tasks, [&](const TaskEntry* task) {
    return any_running ? !IsRunning(task) && task->record.question().empty()
                       : task->state() == v1::TASK_STATE_LANDED;
  });
  if (tasks.empty())
    return absl::FailedPreconditionError(id + " has landed, so no agent will read that");
  for (const TaskEntry* task : tasks) {
    if (task->record.guidance_size() < kMostGuidance) continue;
    return absl::ResourceExhaustedError(
        absl::StrCat(task->id(), " has had ", kMostGuidance, " messages, which is the most"));
  }

  Delivery delivery = {Delivery::kInNextBrief,
                       "No agent is working on " + id + "; the next one gets it in its brief."};
  for (TaskEntry* task : tasks) {
    const bool is_answer =
        task->record.pause() == v1::PAUSE_QUESTION || task->record.pause() == v1::PAUSE_GAVE_UP;
    graph_.Edit(*task, [&](v1::Task& record) {
      record.add_guidance(record.question().empty() ? guidance
                                                    : absl::StrCat("You asked: ", record.question(),
                                                                   "\nThe answer: ", guidance));
      record.clear_question();
      record.clear_given_up_by();
      if (!is_answer) return;
      record.set_state(v1::TASK_STATE_QUEUED);
      record.clear_reason();
    });
    if (is_answer) delivery = {Delivery::kAnswered, id + " has its answer"};
    graph_.Log("guidance_given", *task, OneLine(guidance));
    if (task->handed_out() && !IsRunning(task)) {
      delivery = {Delivery::kOutOfReach,
                  absl::StrCat(id, " is handed out to ", task->record.holder(),
                               ", whom Platy cannot reach. It is on record.")};
    } else if (IsRunning(task)) {
      const LeaseEntry& lease = *pool_.Find(task->record.lease());
      const v1::Agent* agent =
          task->owner() == nullptr ? nullptr : FindAgent(task->owner()->settings(), task->agent());
      if (lease.listens || (agent != nullptr && FactsOf(agent->kind()).listens)) {
        delivery.reach = Delivery::kOnItsWay;
        delivery.summary = "It is on its way to the agent of " + id + ".";
      } else if (delivery.reach != Delivery::kOnItsWay) {
        delivery = {Delivery::kOutOfReach,
                    absl::StrCat("The agent of ", id,
                                 " cannot be reached while it runs. Its next brief will "
                                 "have it: `platy interrupt ",
                                 id, "`, then `platy resume ", id, "`.")};
      }
    } else if (task->busy()) {
      delivery = {
          Delivery::kOutOfReach,
          "The agent of " + id + " has finished, and gets it only if its work is sent back."};
    }
  }
  return delivery;
}

absl::Status State::RunOrResume(const v1::HeartbeatRequest& heartbeat,
                                v1::HeartbeatResponse& response) {
  ASSIGN_OR_RETURN(LeaseEntry * entry, Heartbeat(heartbeat.lease()));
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
  TaskEntry& task = *graph_.Find(entry->lease.task_id());
  entry->listens = heartbeat.has_guidance_received();
  task.guidance_passed = std::max(task.guidance_passed, heartbeat.guidance_passed());
  for (int i = std::max(heartbeat.guidance_received(), 0);
       entry->listens && i < task.record.guidance_size(); ++i) {
    response.add_guidance(task.record.guidance(i));
  }
  if (!heartbeat.requests().empty() || !task.record.approval_ids().empty()) {
    RelayRequests(task, heartbeat, response);
  }
  return absl::OkStatus();
}

void State::RelayRequests(TaskEntry& task, const v1::HeartbeatRequest& heartbeat,
                          v1::HeartbeatResponse& response) {
  // By the agent's id for the request.
  std::map<std::string, const v1::Approval*> asked;
  for (const std::string& id : task.record.approval_ids()) {
    const v1::Approval* approval = records_.approvals().Find(id);
    if (approval != nullptr) asked[approval->subjects(0).digest()] = approval;
  }
  for (const v1::ToolRequest& request : heartbeat.requests()) {
    const auto known = asked.extract(request.id());
    if (known.empty()) {
      const std::string title = absl::StrCat("asks to use ", OneLine(request.tool(), 80), ": ",
                                             OneLine(request.detail()));
      const std::string id = graph_.Ask(task, kToolScope, title, request.detail(), request.id());
      graph_.Log("tool_requested", task,
                 absl::StrCat(title, "; `platy approve ", id, "` or `platy reject ", id, "`"));
    } else if (const v1::Approval& approval = *known.mapped();
               approval.status() != v1::APPROVAL_STATUS_PENDING) {
      v1::ToolAnswer& answer = *response.add_answers();
      answer.set_id(request.id());
      answer.set_approved(approval.status() == v1::APPROVAL_STATUS_APPROVED);
      answer.set_reason(approval.reason().empty() ? "a person said no" : approval.reason());
    }
  }
  for (const auto& [request_id, approval] : asked) {
    const std::string id = approval->id();
    records_.Lapse(id);
    graph_.Edit(task, [&](v1::Task& record) {
      auto& ids = *record.mutable_approval_ids();
      ids.erase(std::find(ids.begin(), ids.end(), id));
    });
  }
}

std::vector<const v1::Approval*> State::QuestionsOf(const TaskEntry& task) const {
  std::vector<const v1::Approval*> pending;
  for (const std::string& id : task.record.approval_ids()) {
    const v1::Approval* approval = records_.approvals().Find(id);
    if (approval != nullptr && approval->status() == v1::APPROVAL_STATUS_PENDING)
      pending.push_back(approval);
  }
  return pending;
}

void State::AskToStart(TaskEntry& task) {
  graph_.Pause(task, v1::PAUSE_APPROVAL,
               absl::StrCat("needs approval before it starts: `platy approve ", task.id(),
                            "` or `platy reject ", task.id(), "`"));
  graph_.Ask(task, kTaskScope, "asks to start: " + OneLine(task.spec().title()),
             task.spec().description(), "");
}

absl::StatusOr<const v1::Approval*> State::Respond(const std::string& approval_id, bool approve,
                                                   const std::string& responder,
                                                   const std::string& reason) {
  RETURN_IF_ERROR(CheckSize(reason));
  // `approval_id` may be a field of the record that this replaces, so it is not used again.
  ASSIGN_OR_RETURN(const v1::Approval* approval,
                   records_.Answer(approval_id, approve, responder, reason));
  // An agent hears the answer to its request with its next heartbeat.
  if (approval->scope() != kTaskScope && approval->scope() != kReviewScope) return approval;
  TaskEntry* task =
      approval->subjects().empty() ? nullptr : graph_.Find(approval->subjects(0).task_id());
  if (task == nullptr || std::count(task->record.approval_ids().begin(),
                                    task->record.approval_ids().end(), approval->id()) == 0) {
    return approval;
  }
  approval->scope() == kTaskScope ? AnswerStart(*task, approve, reason)
                                  : AnswerReview(*task, *approval);
  return approval;
}

void State::AnswerStart(TaskEntry& task, bool approved, const std::string& reason) {
  graph_.Edit(task, [&](v1::Task& record) {
    record.set_approved(approved);
    record.set_state(approved ? v1::TASK_STATE_QUEUED : v1::TASK_STATE_FAILED);
    record.clear_reason();
    record.clear_failure();
    if (!approved) *record.mutable_failure() = Rejection("its start", reason);
  });
  if (!approved) graph_.Log("task_failed", task, task.record.failure().summary());
}

void State::AnswerReview(TaskEntry& task, const v1::Approval& review) {
  MergeQueue& waits_in = *QueueOf(task.id());
  if (review.status() == v1::APPROVAL_STATUS_APPROVED) {
    graph_.Edit(task,
                [&](v1::Task& record) { record.set_approved_commit(review.subjects(0).digest()); });
    return waits_in.Unblock(task.id());
  }
  // A person's no spends no attempt.
  waits_in.Withdraw(task.id());
  graph_.Edit(task, [&](v1::Task& record) {
    record.set_state(v1::TASK_STATE_QUEUED);
    record.clear_reason();
    *record.mutable_failure() = Rejection("in review, the work", review.reason());
  });
  graph_.Log("task_retrying", task, task.record.failure().summary());
}

}  // namespace platy
