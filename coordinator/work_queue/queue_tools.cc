// Looking at the queue and at items.
#include "common/base/text.h"
#include "coordinator/work_queue/handlers.h"
#include "coordinator/work_queue/queue.h"

namespace platy {
namespace {

constexpr int kMostRecordsOfItem = 50;

absl::Status Answer(ToolCall& call, const std::string& summary, const std::string& tool) {
  const std::string next_action = "Call " + tool + ".";
  return call.view().backlog->items().empty()
             ? call.Skip(absl::NotFoundError("The backlog has no items."), next_action)
             : call.Done(summary, next_action);
}

absl::Status InspectWorkQueue(ToolCall& call, const v1::InspectWorkQueueRequest& request,
                              v1::InspectWorkQueueResponse& response) {
  RETURN_IF_ERROR(call.CheckConfig());
  const Queue queue(call);
  v1::WorkQueue& survey = *response.mutable_queue();
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    survey = queue.Survey(state, request.offset(), request.limit());
  }));
  WarnOfDeprecated(request.deprecated(), *survey.mutable_policy_warnings());
  return Answer(call, survey.summary(), survey.recommended_tool());
}

absl::Status InspectQueueStatus(ToolCall& call, const v1::InspectQueueStatusRequest& request,
                                v1::InspectQueueStatusResponse& response) {
  RETURN_IF_ERROR(call.CheckConfig());
  const Queue queue(call);
  v1::QueueStatus& status = *response.mutable_status();
  RETURN_IF_ERROR(call.engine().Read(
      [&](const State& state) { status = queue.Summarize(state, request.limit()); }));
  return Answer(call,
                absl::StrCat(status.counts().ready_count(), " of ",
                             Count(status.counts().total_count(), "item"), " ready."),
                status.recommended_tool());
}

absl::Status ListBacklog(ToolCall& call, const v1::ListBacklogRequest& request,
                         v1::ListBacklogResponse& response) {
  Pager pager(request, response.mutable_page());
  for (const BacklogItem* item : call.view().backlog->runnable()) {
    if (pager.Takes()) *response.add_candidates() = CandidateOf(*item);
  }
  return Listed(call, response.page(), "runnable item");
}

template <typename Record>
void KeepNewest(google::protobuf::RepeatedPtrField<Record>& records) {
  records.DeleteSubrange(0, std::max(records.size() - kMostRecordsOfItem, 0));
}

absl::Status InspectItem(ToolCall& call, const v1::InspectItemRequest& request,
                         v1::InspectItemResponse& response) {
  RETURN_IF_ERROR(call.CheckConfig());
  ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(request.item_id()));
  const Queue queue(call);
  v1::QueueItem entry;
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    entry = queue.Describe(queue.PlaceOf(*item, state), state);
    *response.mutable_item() = InventoryOf(*item, state.records);
    for (const v1::Evidence* evidence : state.records.EvidenceOf(item->id()))
      *response.add_evidence() = *evidence;
    for (const v1::Finding& finding : state.records.findings().all()) {
      if (finding.source_item_id() == item->id()) *response.add_findings() = finding;
    }
  }));
  response.set_evidence_count(response.evidence_size());
  response.set_finding_count(response.findings_size());
  KeepNewest(*response.mutable_evidence());
  KeepNewest(*response.mutable_findings());
  response.mutable_markdown()->set_path(call.Shown(item->file->path()));
  *response.mutable_markdown()->mutable_sections() = HeadingsOf(*item);
  *response.mutable_markdown()->mutable_external_refs() = item->file->external_refs();
  if (item->runnable()) {
    const auto& runnable = call.view().backlog->runnable();
    entry.set_position(
        static_cast<int>(std::find(runnable.begin(), runnable.end(), item) - runnable.begin()) + 1);
    *response.mutable_queue() = entry;
  }
  *response.mutable_plan() = entry.plan();
  *response.mutable_planning() = entry.planning();
  if (entry.has_planning_approval())
    *response.mutable_planning_approval() = entry.planning_approval();
  response.set_queue_state(entry.queue_state());
  response.set_task_id(entry.task_id());
  response.set_assignment_id(entry.assignment_id());
  response.set_active_lease_id(entry.active_lease_id());
  response.set_active_lease_owner(entry.active_lease_owner());
  response.set_ready_to_dispatch(entry.ready_to_dispatch());
  response.set_recommended_tool(entry.recommended_tool());
  response.set_reason(entry.reason());
  *response.mutable_params() = queue.ParamsFor(entry);
  WarnOfDeprecated(request.deprecated(), *response.mutable_policy_warnings());
  return call.Done(absl::StrCat(item->id(), ": ", entry.reason()),
                   "Call " + entry.recommended_tool() + ".");
}

absl::Status InspectBacklogInventory(ToolCall& call,
                                     const v1::InspectBacklogInventoryRequest& request,
                                     v1::InspectBacklogInventoryResponse& response) {
  const Backlog& backlog = *call.view().backlog;
  std::vector<const BacklogItem*> items;
  for (const BacklogItem& item : backlog.items()) items.push_back(&item);
  const auto rank = [](const BacklogItem* item) {
    return std::tuple(item->closed(), !item->runnable(), item->file->priority());
  };
  std::stable_sort(items.begin(), items.end(),
                   [&](const auto* a, const auto* b) { return rank(a) < rank(b); });
  Pager pager(request, response.mutable_page());
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const BacklogItem* item : items) {
      if (pager.Takes()) *response.add_items() = InventoryOf(*item, state.records);
    }
  }));
  response.set_truncated(response.page().has_next_offset());
  response.set_runnable(static_cast<int>(backlog.runnable().size()));
  response.set_closed(static_cast<int>(backlog.closed().size()));
  response.set_blocked(response.page().total() - response.runnable() - response.closed());
  return Listed(call, response.page(), "item");
}

}  // namespace

void AddQueueTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, InspectWorkQueue);
  Serve(services, handlers, InspectQueueStatus);
  Serve(services, handlers, ListBacklog);
  Serve(services, handlers, InspectItem);
  Serve(services, handlers, InspectBacklogInventory);
}

}  // namespace platy
