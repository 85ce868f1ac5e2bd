#include "coordinator/service/steer_service.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "common/base/text.h"
#include "coordinator/backlog/gates.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/plato/service.h"
#include "coordinator/service/closing_service.h"
#include "coordinator/state/explain.h"

namespace platy {
namespace {

constexpr absl::Duration kStopPatience = absl::Seconds(20);
constexpr absl::Duration kGuidancePatience = absl::Seconds(10);
// A heartbeat is no event, so what it brings has to be looked for.
constexpr absl::Duration kLookInterval = absl::Milliseconds(100);

std::string AsStateHasIt(State& state, const std::string& id) {
  return state.graph().TasksOf(id).empty() ? absl::AsciiStrToUpper(id) : id;
}

// A task whose item's file is gone can still be steered.
absl::StatusOr<std::string> Resolve(const ProjectView& view, State& state,
                                    const std::string& typed) {
  std::string id = AsStateHasIt(state, typed);
  if (state.graph().TasksOf(id).empty()) RETURN_IF_ERROR(view.backlog->Resolve(typed).status());
  return id;
}

// Runs `command(view, state, id)` once. It gives the summary; finding the item in the wrong state
// makes the call skipped, not failed.
template <typename Response, typename Request, typename Command>
absl::StatusOr<Response> Steer(Services& services, const Request& request, Command command) {
  const ProjectView view = services.project.View();
  return services.engine.ExecuteOnce<Response>(
      request.request_id(), [&](State& state, Response& response) {
        ASSIGN_OR_RETURN(const std::string id, Resolve(view, state, request.item_id()));
        const absl::StatusOr<std::string> summary = command(view, state, id);
        if (!summary.ok() && !absl::IsFailedPrecondition(summary.status())) return summary.status();
        SetOutcome(response.mutable_outcome(),
                   summary.ok() ? v1::OUTCOME_STATUS_COMPLETED : v1::OUTCOME_STATUS_SKIPPED,
                   summary.ok() ? *summary : MessageOf(summary.status()));
        return absl::OkStatus();
      });
}

// An open item can be steered before any run has had it.
absl::Status Enrol(const ProjectView& view, State& state, const std::string& id) {
  const absl::StatusOr<const BacklogItem*> item = view.backlog->Resolve(id);
  if (!item.ok()) return absl::OkStatus();
  if ((*item)->closed()) return absl::FailedPreconditionError((*item)->id() + " is closed.");
  if (state.graph().TasksOf(id).empty())
    state.Enrol(WorkOf(**item, view.config.workflow, state.decisions()));
  return absl::OkStatus();
}

// Returns whether a task of `id` is still `pending` when the time is up.
absl::StatusOr<bool> AwaitTasks(Services& services, rpc::Call& call, const std::string& id,
                                absl::Duration patience,
                                absl::FunctionRef<bool(State&, const TaskEntry&)> pending) {
  const absl::Time deadline = absl::Now() + patience;
  for (EventWaiter waiter(services.engine, call); true;) {
    bool any = false;
    int64_t sequence = 0;
    RETURN_IF_ERROR(services.engine.Execute([&](State& state) {
      for (const TaskEntry* task : state.graph().TasksOf(AsStateHasIt(state, id)))
        any |= pending(state, *task);
      sequence = state.ledger().last_event();
      return absl::OkStatus();
    }));
    if (!any || absl::Now() >= deadline || !waiter.Await(sequence, kLookInterval)) return any;
  }
}

// Ends a sentence about work that can now go on.
std::string WhoGoesOn(State& state, const std::string& id) {
  const std::vector<TaskEntry*> tasks = state.graph().TasksOf(id);
  if (tasks.empty() || tasks.front()->owner() != nullptr) return ".";
  return plato::IsGraphId(id) ? "; " + plato::CommandThatStarts(id) + " lets it go on."
                              : "; the next `platy run` works it.";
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
      [&](const ProjectView&, State& state, const std::string& id) -> absl::StatusOr<std::string> {
        RETURN_IF_ERROR(state.Retry(id, request.fresh()));
        return absl::StrCat(id, " is queued again", WhoGoesOn(state, id));
      });
}

absl::StatusOr<v1::CancelItemResponse> CancelItem(Services& services,
                                                  const v1::CancelItemRequest& request,
                                                  rpc::Call& call) {
  const auto cancel = [](const ProjectView&, State& state,
                         const std::string& id) -> absl::StatusOr<std::string> {
    RETURN_IF_ERROR(state.Cancel(id));
    return id + " is cancelled; any work is saved.";
  };
  ASSIGN_OR_RETURN(auto response, Steer<v1::CancelItemResponse>(services, request, cancel));
  const auto is_saving = [](State&, const TaskEntry& task) { return task.record.cancelling(); };
  ASSIGN_OR_RETURN(const bool saving,
                   AwaitTasks(services, call, request.item_id(), kStopPatience, is_saving));
  if (saving) {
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
      [](const ProjectView& view, State& state,
         const std::string& id) -> absl::StatusOr<std::string> {
        // A budget that cannot be read must not become no budget.
        const bool readable = view.config.problems.empty() && view.config.run_problems.empty();
        RETURN_IF_ERROR(state.Resume(id, readable ? &view.config.run : nullptr));
        return absl::StrCat(id, " is resumed", WhoGoesOn(state, id));
      });
}

// The question about an item's plan as it is now, which is put if nobody has yet.
absl::StatusOr<const v1::Approval*> PlanQuestion(const ProjectView& view, State& state,
                                                 const std::string& id) {
  const absl::StatusOr<const BacklogItem*> found = view.backlog->Resolve(id);
  if (!found.ok()) return absl::FailedPreconditionError(id + " waits for no approval.");
  const BacklogItem& item = **found;
  const Gate gate = GateOf(item, view.config.workflow, state.decisions());
  if (gate.verdict != Gate::kPlanUnapproved) {
    return absl::FailedPreconditionError(
        item.id() + (gate.verdict == Gate::kOpen
                         ? " waits for no approval."
                         : " has no plan to approve: " + HoldReason(item, gate)));
  }
  const v1::Approval* asked = state.records().PlanningApprovalOf(item.id());
  const bool is_current = asked != nullptr && asked->status() == v1::APPROVAL_STATUS_PENDING &&
                          asked->subjects_size() == 1 &&
                          asked->subjects(0).digest() == item.plan->digest();
  return is_current ? asked : &state.records().Ask(PlanningQuestion({&item}));
}

// The approval with that id, or the one that the item or task waits for.
absl::StatusOr<const v1::Approval*> QuestionNamed(const ProjectView& view, State& state,
                                                  const std::string& typed) {
  // A project's items may have ids like those of approvals.
  const absl::StatusOr<std::string> id = Resolve(view, state, typed);
  std::vector<const v1::Approval*> open;
  for (const TaskEntry* task : state.graph().TasksOf(id.value_or(""))) {
    for (const v1::Approval* question : state.QuestionsOf(*task)) open.push_back(question);
  }
  const v1::Approval* named = state.records().approvals().Find(absl::AsciiStrToUpper(typed));
  if (named != nullptr && (!id.ok() || named->status() == v1::APPROVAL_STATUS_PENDING))
    return named;
  RETURN_IF_ERROR(id.status());
  if (open.empty()) return PlanQuestion(view, state, *id);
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
  return services.engine.ExecuteOnce<Response>(request.request_id(), [&](State& state,
                                                                         Response& response) {
    absl::StatusOr<const v1::Approval*> question = QuestionNamed(view, state, request.item_id());
    if (question.ok())
      question = state.Respond(std::string((*question)->id()), approve, "user", reason);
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
                     ")", goes_on ? WhoGoesOn(state, answered->subjects(0).task_id()) : "."));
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
  const auto interrupt = [](const ProjectView&, State& state,
                            const std::string& id) -> absl::StatusOr<std::string> {
    RETURN_IF_ERROR(state.Interrupt(id));
    return absl::StrCat(id, " is interrupted, and any work is saved; `platy resume ", id,
                        "` lets it go on.");
  };
  ASSIGN_OR_RETURN(auto response, Steer<v1::InterruptItemResponse>(services, request, interrupt));
  const auto is_saving = [](State&, const TaskEntry& task) {
    return task.record.interrupted() && task.in_flight();
  };
  ASSIGN_OR_RETURN(const bool saving,
                   AwaitTasks(services, call, request.item_id(), kStopPatience, is_saving));
  if (saving) response.mutable_outcome()->set_summary("Interrupted; its worker has yet to answer.");
  return response;
}

absl::StatusOr<v1::ParkItemResponse> ParkItem(Services& services,
                                              const v1::ParkItemRequest& request, rpc::Call&) {
  return Steer<v1::ParkItemResponse>(services, request,
                                     [](const ProjectView& view, State& state,
                                        const std::string& id) -> absl::StatusOr<std::string> {
                                       RETURN_IF_ERROR(Enrol(view, state, id));
                                       RETURN_IF_ERROR(state.Park(id));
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
  const auto say = [&](const ProjectView& view, State& state,
                       const std::string& id) -> absl::StatusOr<std::string> {
    RETURN_IF_ERROR(Enrol(view, state, id));
    ASSIGN_OR_RETURN(const Delivery delivery, state.Say(id, request.text()));
    if (delivery.reach == Delivery::kAnswered) return delivery.summary + WhoGoesOn(state, id);
    if (delivery.reach == Delivery::kOutOfReach)
      return absl::FailedPreconditionError(delivery.summary);
    for (const TaskEntry* task : state.graph().TasksOf(id)) {
      if (task->state() != v1::TASK_STATE_RUNNING) continue;
      due[task->id()] = {task->record.lease(), task->record.guidance_size()};
    }
    return delivery.summary;
  };
  ASSIGN_OR_RETURN(auto response, Steer<v1::SayToAgentResponse>(services, request, say));
  if (due.empty()) return response;
  const auto is_untold = [&](State& state, const TaskEntry& task) {
    const auto entry = due.find(task.id());
    if (entry == due.end()) return false;
    const auto& [lease, count] = entry->second;
    if (task.guidance_passed >= count) response.set_delivered(true);
    return !response.delivered() && state.FindLease(lease) != nullptr;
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
  plato::ServeByAnyId(services, handlers, RetryItem);
  plato::ServeByAnyId(services, handlers, CancelItem);
  plato::ServeByAnyId(services, handlers, InterruptItem);
  plato::ServeByAnyId(services, handlers, ParkItem);
  plato::ServeByAnyId(services, handlers, ResumeItem);
  plato::ServeByAnyId(services, handlers, SayToAgent);
  plato::ServeByAnyId(services, handlers, ApproveItem);
  plato::ServeByAnyId(services, handlers, RejectItem);
  AddClosingService(services, handlers);
}

}  // namespace platy
