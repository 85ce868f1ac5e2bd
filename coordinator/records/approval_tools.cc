#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/records/handlers.h"
#include "coordinator/work_queue/queue.h"
#include "platy/v1/recording.pb.h"

namespace platy {
namespace {

absl::Status RequestPlanningApproval(ToolCall& call,
                                     const v1::RequestPlanningApprovalRequest& request,
                                     v1::RequestPlanningApprovalResponse& response) {
  if (request.item_ids().empty()) return Invalid("item_ids needs at least one item");
  std::vector<const BacklogItem*> items;
  for (const std::string& id : request.item_ids()) {
    ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(id));
    if (!item->problems.empty()) return Invalid(item->problems.front());
    if (std::count(items.begin(), items.end(), item) == 0) items.push_back(item);
  }
  v1::Approval question = PlanningQuestion(items);
  question.set_requested_by(OneLine(request.requested_by()));
  if (!request.summary().empty()) question.set_summary(request.summary());
  return call.Conclude([&](Rules& rules) {
    *response.mutable_approval() = rules.approvals.Ask(question);
    for (const BacklogItem* item : items) {
      const Gate gate = GateOf(*item, call.view().config.workflow, rules.state.records.decisions());
      *response.add_states() = ApprovalStateOf(*item, gate, rules.state.records);
    }
    return call.Done("Asked for " + response.approval().id() + ".",
                     "Show the plans to the user, then call approval_respond with their answer.");
  });
}

// The first item whose plan is no longer the one that was asked about, or "".
std::string ChangedPlan(const Backlog& backlog, const v1::Approval& approval) {
  for (const v1::Approval::Subject& subject : approval.subjects()) {
    const BacklogItem* item = backlog.Find(subject.item_id());
    if (item != nullptr && item->plan != nullptr && item->plan->digest() != subject.digest())
      return item->id();
  }
  return "";
}

absl::Status ApprovalRespond(ToolCall& call, const v1::ApprovalRespondRequest& request,
                             v1::ApprovalRespondResponse& response) {
  const Backlog& backlog = *call.view().backlog;
  const bool approve = request.decision() == v1::DECISION_APPROVE;
  const std::string id = CleanId(request.approval_id());
  return call.Conclude([&](Rules& rules) {
    const v1::Approval* asked = rules.state.records.approvals().Find(id);
    const bool of_plans = asked != nullptr && asked->scope() == kPlanningScope &&
                          asked->status() == v1::APPROVAL_STATUS_PENDING;
    if (const std::string item_id = approve && of_plans ? ChangedPlan(backlog, *asked) : "";
        !item_id.empty()) {
      rules.approvals.Withdraw(id);
      return Skipped(absl::AbortedError(absl::StrCat("The plan of ", item_id, " has changed since ",
                                                     id, " was asked for.")),
                     "Call request_planning_approval again.");
    }
    const auto answered = rules.approvals.Respond(
        id, approve, Or(OneLine(request.responder()), "user"), request.reason());
    if (!answered.ok()) return Skipped(answered.status(), "Call approval_list.");
    *response.mutable_approval() = **answered;
    return call.Done(absl::StrCat(id, " is ", Spell(response.approval().status()), "."));
  });
}

absl::Status ApprovalList(ToolCall& call, const v1::ApprovalListRequest& request,
                          v1::ApprovalListResponse& response) {
  Pager pager(request, response.mutable_page());
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const v1::Approval& approval : state.records.approvals().all()) {
      if ((request.status() == 0 || request.status() == approval.status()) && pager.Takes())
        *response.add_approvals() = approval;
    }
  }));
  return Listed(call, response.page(), "approval");
}

}  // namespace

void AddApprovalTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, RequestPlanningApproval);
  Serve(services, handlers, ApprovalRespond);
  Serve(services, handlers, ApprovalList);
}

}  // namespace platy
