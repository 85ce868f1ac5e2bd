#include "coordinator/runs/steer_service.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "common/base/text.h"
#include "coordinator/backlog/gates.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/handlers/graph_names.h"
#include "coordinator/rules/explain.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/records/approvals.h"
#include "coordinator/runs/handlers.h"

namespace platy {
namespace {

constexpr absl::Duration kStopPatience = absl::Seconds(20);
constexpr absl::Duration kGuidancePatience = absl::Seconds(10);
// A heartbeat is no event, so what it brings has to be looked for.
constexpr absl::Duration kLookInterval = absl::Milliseconds(100);

std::string AsStateHasIt(const State& state, const std::string& id) {
  return state.tasks.TasksOf(id).empty() ? absl::AsciiStrToUpper(id) : id;
}

// A task whose item's file is gone can still be steered.
absl::StatusOr<std::string> Resolve(const ProjectView& view, const State& state,
                                    const std::string& typed) {
  std::string id = AsStateHasIt(state, typed);
  if (state.tasks.TasksOf(id).empty()) RETURN_IF_ERROR(view.backlog->Resolve(typed).status());
  return id;
}

// Runs `command(view, rules, id)` once. It gives the summary; finding the item in the wrong state
// makes the call skipped, not failed.
template <typename Response, typename Request, typename Command>
absl::StatusOr<Response> Steer(Services& services, const Request& request, Command command) {
  const ProjectView view = services.project.View();
  const std::string named = InternalId(services, request.item_id());
  return services.engine.ApplyOnce<Response>(
      request.request_id(), [&](Rules& rules, Response& response) {
        ASSIGN_OR_RETURN(const std::string id, Resolve(view, rules.state, named));
        const absl::StatusOr<std::string> summary = command(view, rules, id);
        if (!summary.ok() && !absl::IsFailedPrecondition(summary.status())) return summary.status();
        SetOutcome(response.mutable_outcome(),
                   summary.ok() ? v1::OUTCOME_STATUS_COMPLETED : v1::OUTCOME_STATUS_SKIPPED,
                   summary.ok() ? *summary : MessageOf(summary.status()));
        return absl::OkStatus();
      });
}

// An open item can be steered before any run has had it.
absl::Status Enrol(const ProjectView& view, Rules& rules, const std::string& id) {
  const absl::StatusOr<const BacklogItem*> item = view.backlog->Resolve(id);
  if (!item.ok()) return absl::OkStatus();
  if ((*item)->closed()) return absl::FailedPreconditionError((*item)->id() + " is closed.");
  if (rules.state.tasks.TasksOf(id).empty())
    rules.steering.Enrol(WorkOf(**item, view.config.workflow, rules.state.records.decisions()));
  return absl::OkStatus();
}

// Returns whether no task of the item or task `typed` is `pending` any more, before the time is up.
absl::StatusOr<bool> AwaitTasks(Services& services, rpc::Call& call, const std::string& typed,
                                absl::Duration patience,
                                absl::FunctionRef<bool(const State&, const TaskEntry&)> pending) {
  const std::string id = InternalId(services, typed);
  const auto none_is = [&](const State& state) {
    return absl::c_none_of(state.tasks.TasksOf(AsStateHasIt(state, id)),
                           [&](const TaskEntry* task) { return pending(state, *task); });
  };
  return services.engine.Await([&] { return services.engine.Read(none_is); },
                               {patience, &call, kLookInterval});
}

// Ends a sentence about work that can now go on.
std::string WhoGoesOn(const State& state, const std::string& id) {
  const std::vector<const TaskEntry*> tasks = state.tasks.TasksOf(id);
  if (tasks.empty() || tasks.front()->owner() != nullptr) return ".";
  const v1::Origin origin = tasks.front()->spec().origin();
  return origin == v1::ORIGIN_BACKLOG ? "; the next `platy run` works it."
                                      : "; " + CommandThatRuns(origin, id) + " lets it go on.";
}

absl::StatusOr<v1::RetryItemResponse> RetryItem(Services& services,
                                                const v1::RetryItemRequest& request, rpc::Call&) {
  const ProjectView before = services.project.View();
  if (const auto item = before.backlog->Resolve(request.item_id());
      item.ok() && !(*item)->doubt.empty()) {
    const std::string& id = (*item)->id();
    services.project.ForgetLanded(id);
    if (const ProjectView after = services.project.View();
        after.backlog->Find(id) != nullptr && after.backlog->Find(id)->doubt.empty()) {
      v1::RetryItemResponse response;
      SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
                 id + " is open again, and a run will work it.");
      return response;
    }
  }
  return Steer<v1::RetryItemResponse>(
      services, request,
      [&](const ProjectView&, Rules& rules, const std::string& id) -> absl::StatusOr<std::string> {
        RETURN_IF_ERROR(rules.steering.Retry(id, request.fresh()));
        return absl::StrCat(id, " is queued again", WhoGoesOn(rules.state, id));
      });
}

absl::StatusOr<v1::CancelItemResponse> CancelItem(Services& services,
                                                  const v1::CancelItemRequest& request,
                                                  rpc::Call& call) {
  const auto cancel = [](const ProjectView&, Rules& rules,
                         const std::string& id) -> absl::StatusOr<std::string> {
    RETURN_IF_ERROR(rules.steering.Cancel(id));
    return id + " is cancelled; any work is saved.";
  };
  ASSIGN_OR_RETURN(auto response, Steer<v1::CancelItemResponse>(services, request, cancel));
  const auto is_saving = [](const State&, const TaskEntry& task) {
    return task.record.cancelling();
  };
  ASSIGN_OR_RETURN(const bool saved,
                   AwaitTasks(services, call, request.item_id(), kStopPatience, is_saving));
  if (!saved) {
    response.mutable_outcome()->set_summary(
        "Cancelled, and will not land; its worker has yet to answer.");
  }
  return response;
}

absl::StatusOr<v1::ResumeItemResponse> ResumeItem(Services& services,
                                                  const v1::ResumeItemRequest& request,
                                                  rpc::Call&) {
  return Steer<v1::ResumeItemResponse>(
      services, request,
      [](const ProjectView& view, Rules& rules,
         const std::string& id) -> absl::StatusOr<std::string> {
        // A budget that cannot be read must not become no budget.
        const bool readable = view.config.problems.empty() && view.config.run_problems.empty();
        v1::RunSettings settings = view.config.run;
        settings.mutable_agent()->set_name(view.config.agent);
        RETURN_IF_ERROR(rules.steering.Resume(id, readable ? &settings : nullptr));
        return absl::StrCat(id, " is resumed", WhoGoesOn(rules.state, id));
      });
}

// The question about an item's plan as it is now, which is put if nobody has yet.
absl::StatusOr<const v1::Approval*> PlanQuestion(const ProjectView& view, Rules& rules,
                                                 const std::string& id) {
  const absl::StatusOr<const BacklogItem*> found = view.backlog->Resolve(id);
  if (!found.ok()) return absl::FailedPreconditionError(id + " waits for no approval.");
  const BacklogItem& item = **found;
  const Gate gate = GateOf(item, view.config.workflow, rules.state.records.decisions());
  if (gate.verdict != Gate::kPlanUnapproved) {
    return absl::FailedPreconditionError(
        item.id() + (gate.verdict == Gate::kOpen
                         ? " waits for no approval."
                         : " has no plan to approve: " + HoldReason(item, gate)));
  }
  const v1::Approval* asked = rules.state.records.PlanningApprovalOf(item.id());
  const bool is_current = asked != nullptr && asked->status() == v1::APPROVAL_STATUS_PENDING &&
                          asked->subjects_size() == 1 &&
                          asked->subjects(0).digest() == item.plan->digest();
  return is_current ? asked : &rules.approvals.Ask(PlanningQuestion({&item}));
}

// The approval with that id, or the one that the item or task waits for.
absl::StatusOr<const v1::Approval*> QuestionNamed(const ProjectView& view, Rules& rules,
                                                  const std::string& typed) {
  // A project's items may have ids like those of approvals.
  const absl::StatusOr<std::string> id = Resolve(view, rules.state, typed);
  std::vector<const v1::Approval*> open;
  for (const TaskEntry* task : rules.state.tasks.TasksOf(id.value_or(""))) {
    for (const v1::Approval* question : QuestionsOf(rules.state, *task)) open.push_back(question);
  }
  const v1::Approval* named = rules.state.records.approvals().Find(absl::AsciiStrToUpper(typed));
  if (named != nullptr && (!id.ok() || named->status() == v1::APPROVAL_STATUS_PENDING))
    return named;
  RETURN_IF_ERROR(id.status());
  if (open.empty()) return PlanQuestion(view, rules, *id);
  if (open.size() == 1) return open.front();
  std::vector<std::string> choices;
  choices.reserve(open.size());
  for (const v1::Approval* question : open) {
    choices.push_back(absl::StrCat(question->id(), " (", OneLine(question->title(), 120), ")"));
  }
  return absl::FailedPreconditionError(
      absl::StrCat(*id, " waits for several answers; name one: ", ListSome(choices)));
}

template <typename Response, typename Request>
absl::StatusOr<Response> Answer(Services& services, const Request& request, bool approve,
                                const std::string& reason) {
  const ProjectView view = services.project.View();
  const std::string named = InternalId(services, request.item_id());
  return services.engine.ApplyOnce<Response>(request.request_id(), [&](Rules& rules,
                                                                       Response& response) {
    absl::StatusOr<const v1::Approval*> question = QuestionNamed(view, rules, named);
    if (question.ok())
      question = rules.approvals.Respond(std::string((*question)->id()), approve, "user", reason);
    if (absl::IsFailedPrecondition(question.status())) {
      SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_SKIPPED,
                 MessageOf(question.status()));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const v1::Approval* answered, question);
    const bool goes_on =
        answered->scope() == kReviewScope || (approve && answered->scope() == kTaskScope);
    SetOutcome(
        response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
        absl::StrCat(approve ? "Approved " : "Rejected ", answered->id(), " (", answered->title(),
                     ")", goes_on ? WhoGoesOn(rules.state, answered->subjects(0).task_id()) : "."));
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::ApproveItemResponse> ApproveItem(Services& services,
                                                    const v1::ApproveItemRequest& request,
                                                    rpc::Call&) {
  return Answer<v1::ApproveItemResponse>(services, request, /*approve=*/true, "");
}

absl::StatusOr<v1::RejectItemResponse> RejectItem(Services& services,
                                                  const v1::RejectItemRequest& request,
                                                  rpc::Call&) {
  return Answer<v1::RejectItemResponse>(services, request, /*approve=*/false, request.reason());
}

}  // namespace

absl::StatusOr<v1::InterruptItemResponse> InterruptItem(Services& services,
                                                        const v1::InterruptItemRequest& request,
                                                        rpc::Call& call) {
  const auto interrupt = [](const ProjectView&, Rules& rules,
                            const std::string& id) -> absl::StatusOr<std::string> {
    RETURN_IF_ERROR(rules.steering.Interrupt(id));
    return absl::StrCat(id, " is interrupted, and any work is saved; `platy resume ", id,
                        "` lets it go on.");
  };
  ASSIGN_OR_RETURN(auto response, Steer<v1::InterruptItemResponse>(services, request, interrupt));
  const auto is_saving = [](const State&, const TaskEntry& task) {
    return task.record.interrupted() && task.in_flight();
  };
  ASSIGN_OR_RETURN(const bool saved,
                   AwaitTasks(services, call, request.item_id(), kStopPatience, is_saving));
  if (!saved) response.mutable_outcome()->set_summary("Interrupted; its worker has yet to answer.");
  return response;
}

absl::StatusOr<v1::ParkItemResponse> ParkItem(Services& services,
                                              const v1::ParkItemRequest& request, rpc::Call&) {
  return Steer<v1::ParkItemResponse>(services, request,
                                     [](const ProjectView& view, Rules& rules,
                                        const std::string& id) -> absl::StatusOr<std::string> {
                                       RETURN_IF_ERROR(Enrol(view, rules, id));
                                       RETURN_IF_ERROR(rules.steering.Park(id));
                                       return absl::StrCat(
                                           id, " is parked, and any work is saved; `platy resume ",
                                           id, "` lets it go on.");
                                     });
}

absl::StatusOr<v1::SayToAgentResponse> SayToAgent(Services& services,
                                                  const v1::SayToAgentRequest& request,
                                                  rpc::Call& call) {
  // For each task that is to be told now: its lease, and how many pieces its agent must have had.
  std::map<std::string, std::pair<std::string, int>> due;
  const auto say = [&](const ProjectView& view, Rules& rules,
                       const std::string& id) -> absl::StatusOr<std::string> {
    RETURN_IF_ERROR(Enrol(view, rules, id));
    ASSIGN_OR_RETURN(const Delivery delivery, rules.steering.Say(id, request.text()));
    if (delivery.reach == Delivery::kAnswered) return delivery.summary + WhoGoesOn(rules.state, id);
    if (delivery.reach == Delivery::kOutOfReach)
      return absl::FailedPreconditionError(delivery.summary);
    for (const TaskEntry* task : rules.state.tasks.TasksOf(id)) {
      if (task->state() != v1::TASK_STATE_RUNNING) continue;
      due[task->id()] = {task->record.lease(), task->record.guidance_size()};
    }
    return delivery.summary;
  };
  ASSIGN_OR_RETURN(auto response, Steer<v1::SayToAgentResponse>(services, request, say));
  if (due.empty()) return response;
  const auto is_untold = [&](const State& state, const TaskEntry& task) {
    const auto entry = due.find(task.id());
    if (entry == due.end()) return false;
    const auto& [lease, count] = entry->second;
    if (task.guidance_passed >= count) response.set_delivered(true);
    return !response.delivered() && state.pool.Find(lease) != nullptr;
  };
  RETURN_IF_ERROR(
      AwaitTasks(services, call, request.item_id(), kGuidancePatience, is_untold).status());
  SetOutcome(
      response.mutable_outcome(),
      response.delivered() ? v1::OUTCOME_STATUS_COMPLETED : v1::OUTCOME_STATUS_SKIPPED,
      response.delivered()
          ? "The agent has it, and reads it after its current step."
          : "No agent has taken it yet. One that is starting will; one that has finished gets it "
            "only if its work is sent back.");
  return response;
}

void AddSteerService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, RetryItem);
  Serve(services, handlers, CancelItem);
  Serve(services, handlers, InterruptItem);
  Serve(services, handlers, ParkItem);
  Serve(services, handlers, ResumeItem);
  Serve(services, handlers, SayToAgent);
  Serve(services, handlers, ApproveItem);
  Serve(services, handlers, RejectItem);
}

}  // namespace platy
