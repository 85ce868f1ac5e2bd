// An assignment while it is worked: its start, progress and guidance.
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/enums.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "coordinator/handoffs/handlers.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/readiness/preflight.h"
#include "coordinator/records/events.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "coordinator/worktrees/task_worktree.h"

namespace platy {
namespace {

constexpr char kGuidanceEvent[] = "worker_guidance";
constexpr size_t kLongestEventType = 80;

absl::Status StartWorkerTask(ToolCall& call, const v1::StartWorkerTaskRequest& request,
                             v1::AssignmentResponse& response) {
  return call.Conclude([&](Rules& rules) {
    ASSIGN_OR_RETURN(const v1::Handoff handoff,
                     rules.handoffs.Start(request.turn(), OneLine(request.worker_session())));
    *response.mutable_assignment() = Current(handoff);
    return call.Done(response.assignment().id() + " is running.",
                     "Call finish_work when it is done.");
  });
}

absl::Status RecordWorkerProgress(ToolCall& call, const v1::RecordWorkerProgressRequest& request,
                                  v1::RecordWorkerProgressResponse& response) {
  const std::string& type = request.event_type();
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_.:-", c);
  };
  if (type.empty() || type.size() > kLongestEventType ||
      !std::all_of(type.begin(), type.end(), allowed)) {
    return Invalid("event_type must be 1 to ", kLongestEventType, " letters, digits and _.:-");
  }
  ASSIGN_OR_RETURN(const std::string summary, NotBlank("summary", request.summary()));
  ASSIGN_OR_RETURN(const v1::Handoff handoff, ReadTurn(call, request.turn()));
  ASSIGN_OR_RETURN(const std::vector<v1::Event> earlier, EventsOfTask(call, handoff.id()));
  for (const v1::Event& event : earlier) {
    if (!JsonValue::Parse(event.payload())["assignment_id"].text().empty()) {
      response.clear_guidance();
    } else if (event.type() == kGuidanceEvent) {
      response.add_guidance(JsonValue::Parse(event.payload())["message"].text());
    }
  }
  return call.Conclude([&](Rules& rules) {
    ASSIGN_OR_RETURN(const v1::Handoff* current, FindTurn(rules.state, request.turn()));
    const v1::Assignment& assignment = Current(*current);
    if (HasEnded(assignment.status()))
      return Skipped(NotNow(assignment.id(), " is ", Spell(assignment.status()), "."));
    const v1::Event& event =
        rules.records.Log({.type = type,
                           .item_id = current->task().source_item_id(),
                           .task_id = current->id(),
                           .summary = OneLine(summary, 2000),
                           .payload = JsonObject()
                                          .Text("assignment_id", assignment.id())
                                          .Json("payload", request.payload())
                                          .Build()});
    response.set_assignment_id(assignment.id());
    response.set_task_id(current->id());
    *response.mutable_event() = AsTaskEvent(event, earlier.size() + 1);
    return call.Done("Recorded.", response.guidance().empty() ? "" : "Read guidance: it is new.");
  });
}

absl::Status SendWorkerGuidance(ToolCall& call, const v1::SendWorkerGuidanceRequest& request,
                                v1::SendWorkerGuidanceResponse& response) {
  ASSIGN_OR_RETURN(*response.mutable_task_id(), NotBlank("task_id", CleanId(request.task_id())));
  ASSIGN_OR_RETURN(*response.mutable_message(), NotBlank("message", request.message()));
  response.set_author(Or(OneLine(request.author(), 80), "user"));
  const std::string& id = response.task_id();
  ASSIGN_OR_RETURN(const std::vector<v1::Event> earlier, EventsOfTask(call, id));
  return call.Conclude([&](Rules& rules) {
    const TaskEntry* task = rules.state.tasks.Find(id);
    // The task that lands a graph is handed out too, but has no handoff.
    const v1::Handoff* handoff = rules.state.records.handoffs().Find(id);
    const bool ended =
        task == nullptr || IsSettled(task->state()) ||
        (task->handed_out() ? handoff == nullptr || HasEnded(handoff->task().status())
                            : task->owner() == nullptr);
    if (ended) return Skipped(NotNow("Nobody is working on ", id, "."), "Call inspect_task.");
    Delivery delivery = {Delivery::kOutOfReach,
                         "Logged. Its worker gets it with its next record_worker_progress."};
    if (!task->handed_out() || task->state() == v1::TASK_STATE_RUNNING) {
      ASSIGN_OR_RETURN(delivery, rules.steering.Say(id, response.message()));
    }
    response.set_delivered(delivery.reach == Delivery::kOnItsWay);
    const v1::Event& event = rules.records.Log({.type = kGuidanceEvent,
                                                .item_id = task->spec().item_id(),
                                                .task_id = id,
                                                .summary = OneLine(response.message()),
                                                .payload = JsonObject()
                                                               .Text("author", response.author())
                                                               .Text("message", response.message())
                                                               .Build()});
    *response.mutable_event() = AsTaskEvent(event, earlier.size() + 1);
    return call.Done(delivery.summary);
  });
}

absl::Status AttachToWorktree(ToolCall& call, const v1::AttachToWorktreeRequest& request,
                              v1::AttachToWorktreeResponse& response) {
  v1::StartRunRequest wish;
  wish.set_agent(request.agent());
  wish.set_workers(1);
  *wish.mutable_environment() = request.environment();
  ASSIGN_OR_RETURN(const v1::Run run, Preflight(call.services().project, call.view(), wish));
  ASSIGN_OR_RETURN(const v1::Handoff before, ReadHandoff(call, request.task_id()));
  ASSIGN_OR_RETURN(const TaskWorktree::Survey survey, TaskWorktree(call, before.task()).Examine());
  return call.Conclude([&](Rules& rules) {
    ASSIGN_OR_RETURN(*response.mutable_lease(), rules.handoffs.Attach(before.id(), run.settings()));
    const v1::Handoff& handoff = *rules.state.records.handoffs().Find(before.id());
    response.set_assignment_id(Current(handoff).id());
    v1::Job& job = *response.mutable_job();
    job.set_item_id(handoff.task().source_item_id());
    job.set_attempt(rules.state.tasks.Find(handoff.id())->record.attempts());
    *job.mutable_settings() = run.settings();
    *job.mutable_author() = run.author();
    job.set_head(survey.base);
    job.set_base(survey.base);
    job.set_brief(Current(handoff).bundle().brief() +
                  "\n## How to finish\n\nWork in the current directory and leave your changes "
                  "there. You need not commit, and must not push.\n");
    return call.Done("Attached to " + response.assignment_id() + ".");
  });
}

}  // namespace

void AddAssignmentTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, StartWorkerTask);
  Serve(services, handlers, RecordWorkerProgress);
  Serve(services, handlers, SendWorkerGuidance);
  Serve(services, handlers, AttachToWorktree);
}

}  // namespace platy
