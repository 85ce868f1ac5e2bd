#include "coordinator/rules/scheduling/steering.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/budgets/budgets.h"
#include "coordinator/rules/scheduling/scheduler.h"
#include "coordinator/rules/state.h"

namespace platy {
namespace {

constexpr int kMostGuidance = 100;
constexpr size_t kMostMessageBytes = 16 << 10;

bool IsRunning(const TaskEntry* task) { return task->state() == v1::TASK_STATE_RUNNING; }

bool EndsWithRetry(v1::Pause pause) {
  return pause == v1::PAUSE_BUDGET || pause == v1::PAUSE_QUESTION || pause == v1::PAUSE_GAVE_UP ||
         pause == v1::PAUSE_REOPENED;
}

absl::StatusOr<std::vector<TaskEntry*>> TasksNamed(State& state, const std::string& id) {
  std::vector<TaskEntry*> tasks = state.tasks.TasksOf(id);
  if (!tasks.empty()) return tasks;
  return absl::FailedPreconditionError(
      absl::StrCat(id, " has no unfinished work; see `platy why ", id, "`"));
}

}  // namespace

absl::Status SteeringCommands::Retry(const std::string& id, bool fresh) {
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(state_, id));
  const v1::TaskState state = tasks.front()->state();
  std::erase_if(tasks, [&](const TaskEntry* task) {
    if (!task->has_agent()) return true;
    return !task->has_ended() && task->state() != v1::TASK_STATE_BLOCKED &&
           !EndsWithRetry(task->record.pause()) &&
           !(task->startable() && task->owner() != nullptr &&
             !WhyNoneCanStart(state_, *task->owner(), task->needs()).empty()) &&
           !(fresh && task->state() == v1::TASK_STATE_QUEUED);
  });
  if (tasks.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        id, " is ", Spell(state), ", so there is nothing to retry; see `platy why ", id, "`"));
  }
  for (TaskEntry* task : tasks) {
    state_.queues.Withdraw(task->id());
    if (RunEntry* run = task->owner(); run != nullptr && !run->record.stopped_agents().empty()) {
      run->record.clear_stopped_agents();
      run->streaks.clear();
      state_.ledger.Put(run->record);
    }
    const bool held = task->has_ended() && !task->record.reason().empty();
    state_.tasks.Edit(*task, [&](v1::Task& record) {
      record.set_state(held ? v1::TASK_STATE_HELD : v1::TASK_STATE_QUEUED);
      task->retried = true;
      record.set_failures(0);
      record.clear_races_lost();
      record.clear_usage();
      record.clear_question();
      record.clear_given_up_by();
      record.clear_escalated_agent();
      record.clear_finished_by();
      if (!held) record.clear_reason();
      if (!fresh) return;
      record.clear_work();
      record.clear_failure();
      record.clear_lease();
      record.clear_has_conversation();
    });
    state_.tasks.Log("task_requeued", *task, fresh ? "queued again, from scratch" : "queued again");
  }
  return absl::OkStatus();
}

absl::Status SteeringCommands::Cancel(const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(state_, id));
  std::string obstacle;
  std::erase_if(tasks, [&](const TaskEntry* task) {
    const bool moving = state_.queues.IsMoving(task->id());
    obstacle = moving ? "landing at this moment" : Spell(task->state());
    return moving || task->state() == v1::TASK_STATE_LANDED || task->has_ended();
  });
  if (tasks.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat(id, " is ", obstacle, ", so there is nothing to cancel"));
  }
  for (TaskEntry* task : tasks) {
    if (task->state() == v1::TASK_STATE_RUNNING) {
      state_.tasks.Edit(*task, [](v1::Task& record) { record.set_cancelling(true); });
      state_.pool.RequestStop(task->record.lease());
      continue;
    }
    state_.queues.Withdraw(task->id());
    const bool held_by_files = task->state() == v1::TASK_STATE_HELD && !task->handed_out() &&
                               task->record.pause() == v1::PAUSE_UNSPECIFIED;
    state_.tasks.Edit(*task, [](v1::Task& record) { record.clear_finished_by(); });
    state_.tasks.SetState(*task, v1::TASK_STATE_CANCELLED,
                          held_by_files ? task->record.reason() : "");
    state_.tasks.Log("task_cancelled", *task, "cancelled");
  }
  return absl::OkStatus();
}

void SteeringCommands::Enrol(const ItemWork& item) {
  // The tasks of a held item are only a stand-in, which must not replace real ones.
  if (!item.closed && (item.hold.empty() || state_.tasks.TasksOf(item.item_id).empty()))
    state_.tasks.Enrol(item);
}

absl::Status SteeringCommands::Interrupt(const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(state_, id));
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
    state_.tasks.Edit(*task, [](v1::Task& record) {
      record.set_interrupted(true);
      if (record.pause() != v1::PAUSE_UNSPECIFIED) record.set_state(v1::TASK_STATE_QUEUED);
    });
    IsRunning(task) ? state_.pool.RequestStop(task->record.lease())
                    : state_.tasks.Log("task_interrupted", *task, "interrupted");
  }
  return absl::OkStatus();
}

absl::Status SteeringCommands::Park(const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(state_, id));
  std::erase_if(tasks, [&](const TaskEntry* task) {
    return task->handed_out() || !task->has_agent() || task->record.cancelling() ||
           task->state() == v1::TASK_STATE_LANDED || state_.queues.IsMoving(task->id());
  });
  if (tasks.empty())
    return absl::FailedPreconditionError(
        id + " has landed, is landing or is handed out, so it cannot be parked");
  for (TaskEntry* task : tasks) {
    std::string finished_by = task->record.finished_by();
    if (const MergeQueue* queue = state_.queues.Holding(task->id());
        queue != nullptr && !task->record.outdated()) {
      finished_by = queue->LandingOf(task->id()).agent();
    }
    state_.queues.Withdraw(task->id());
    const bool held_by_files =
        task->has_ended()
            ? !task->record.reason().empty()
            : task->state() == v1::TASK_STATE_HELD && task->record.pause() == v1::PAUSE_UNSPECIFIED;
    state_.tasks.Edit(*task, [&](v1::Task& record) {
      record.set_interrupted(true);
      record.set_parked(true);
      record.set_finished_by(finished_by);
      if (!IsRunning(task))
        record.set_state(held_by_files ? v1::TASK_STATE_HELD : v1::TASK_STATE_QUEUED);
    });
    if (IsRunning(task)) state_.pool.RequestStop(task->record.lease());
    state_.tasks.Log("task_parked", *task, "parked");
  }
  return absl::OkStatus();
}

absl::Status SteeringCommands::Resume(const std::string& id,
                                      const v1::RunSettings* fresh_settings) {
  ASSIGN_OR_RETURN(const std::vector<TaskEntry*> tasks, TasksNamed(state_, id));
  bool resumed = false;
  for (TaskEntry* task : tasks) {
    RunEntry* run = task->owner();
    const bool lacks_means = task->record.pause() == v1::PAUSE_BUDGET ||
                             (run != nullptr && task->startable() &&
                              !WhyNoneCanStart(state_, *run, task->needs()).empty());
    if (!task->record.interrupted() && !lacks_means) continue;
    resumed = true;
    if (run != nullptr && lacks_means) {
      run->record.clear_stopped_agents();
      run->streaks.clear();
      if (v1::RunSettings& settings = *run->record.mutable_settings(); fresh_settings != nullptr) {
        *settings.mutable_budget() = fresh_settings->budget();
        *settings.mutable_task_budget() = fresh_settings->task_budget();
      }
      state_.ledger.Put(run->record);
    }
    state_.tasks.Edit(*task, [](v1::Task& record) {
      record.set_interrupted(false);
      if (record.pause() == v1::PAUSE_UNSPECIFIED) return;
      record.set_state(v1::TASK_STATE_QUEUED);
      record.clear_reason();
    });
    state_.tasks.Log("task_resumed", *task, "resumed");
    // A run would find that out when it came to start the task.
    if (run == nullptr && fresh_settings != nullptr && task->state() == v1::TASK_STATE_QUEUED)
      PauseIfStuck(state_, *task, *fresh_settings);
  }
  return resumed ? absl::OkStatus()
                 : absl::FailedPreconditionError(absl::StrCat(
                       id, " is not interrupted, so there is nothing to resume; see `platy why ",
                       id, "`"));
}

absl::StatusOr<Delivery> SteeringCommands::Say(const std::string& id, const std::string& text) {
  RETURN_IF_ERROR(CheckMessageSize(text));
  const std::string guidance(absl::StripAsciiWhitespace(text));
  if (guidance.empty())
    return absl::InvalidArgumentError("there is nothing to say: the text is blank");
  ASSIGN_OR_RETURN(std::vector<TaskEntry*> tasks, TasksNamed(state_, id));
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
    state_.tasks.Edit(*task, [&](v1::Task& record) {
      record.add_guidance(record.question().empty() ? guidance
                                                    : absl::StrCat("You asked: ", record.question(),
                                                                   "\nThe answer: ", guidance));
      record.clear_question();
      record.clear_given_up_by();
      record.clear_finished_by();
      if (!is_answer) return;
      record.set_state(v1::TASK_STATE_QUEUED);
      record.clear_reason();
    });
    if (is_answer) delivery = {Delivery::kAnswered, id + " has its answer"};
    state_.tasks.Log("guidance_given", *task, OneLine(guidance));
    if (task->handed_out() && !IsRunning(task)) {
      delivery = {Delivery::kOutOfReach,
                  absl::StrCat(id, " is handed out to ", task->record.holder(),
                               ", whom Platy cannot reach. It is on record.")};
    } else if (IsRunning(task)) {
      const LeaseEntry& lease = *state_.pool.Find(task->record.lease());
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

absl::Status CheckMessageSize(const std::string& text) {
  return text.size() <= kMostMessageBytes
             ? absl::OkStatus()
             : absl::InvalidArgumentError("a message to an agent may have 16 kB at most");
}

}  // namespace platy
