#include "coordinator/records/events.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/records/handlers.h"

namespace platy {
namespace {

constexpr char kCursorPrefix[] = "event:";

// Visits the events after `after`, only a task's if one is named, for as long as `visit` is true.
absl::Status Scan(Store& store, int64_t after, const std::string& task_id,
                  absl::FunctionRef<bool(const v1::Event&)> visit) {
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<v1::Event> events,
                     store.Events(after, ItemOfTask(task_id), kEventsPerRead));
    for (const v1::Event& event : events) {
      if ((task_id.empty() || event.task_id() == task_id) && !visit(event)) return absl::OkStatus();
    }
    if (events.size() < kEventsPerRead) return absl::OkStatus();
    after = events.back().sequence();
  }
}

std::string ScopeOf(const v1::Event& event) {
  return event.has_scope() ? event.scope() : event.has_task_id() ? "task" : "project";
}

absl::Status EventsReplay(ToolCall& call, const v1::EventsReplayRequest& request,
                          v1::EventsReplayResponse& response) {
  int64_t after = 0;
  if (!request.cursor().empty() &&
      (!absl::SimpleAtoi(absl::StripPrefix(request.cursor(), kCursorPrefix), &after) ||
       after < 0)) {
    return Invalid("cursor must be like event:12, not ", OneLine(request.cursor(), 60));
  }
  int64_t last = 0;
  RETURN_IF_ERROR(
      call.engine().Read([&](const State& state) { last = state.ledger.last_event(); }));
  const bool filtered = !request.task_id().empty() || !request.scope().empty();
  RETURN_IF_ERROR(
      Scan(call.services().store, after, CleanId(request.task_id()), [&](const v1::Event& event) {
        if (event.sequence() > last) return false;
        if (!request.scope().empty() && ScopeOf(event) != request.scope()) return true;
        response.set_total(response.total() + 1);
        if (response.events_size() < request.limit()) *response.add_events() = Replayed(event);
        return filtered || response.events_size() < request.limit();
      }));
  // Sequence numbers have no gaps.
  if (!filtered) response.set_total(std::max<int64_t>(last - after, 0));
  response.set_returned(response.events_size());
  response.set_has_more(response.total() > response.returned());
  response.set_next_cursor(response.has_more() ? response.events().rbegin()->cursor()
                                               : absl::StrCat(kCursorPrefix, last));
  if (response.events().empty()) return call.Skip(absl::NotFoundError("There is no such event."));
  return call.Done(absl::StrCat(response.returned(), " of ", Count(response.total(), "event"), "."),
                   response.has_more() ? "Pass next_cursor as cursor for more." : "");
}

absl::Status InspectTaskEvents(ToolCall& call, const v1::InspectTaskEventsRequest& request,
                               v1::InspectTaskEventsResponse& response) {
  ASSIGN_OR_RETURN(*response.mutable_task_id(), NotBlank("task_id", CleanId(request.task_id())));
  Pager pager(request, response.mutable_page());
  RETURN_IF_ERROR(Scan(call.services().store, 0, response.task_id(), [&](const v1::Event& event) {
    if (pager.Takes()) *response.add_events() = AsTaskEvent(event, response.page().total());
    return true;
  }));
  return Listed(call, response.page(), "event");
}

}  // namespace

v1::ReplayedEvent Replayed(const v1::Event& event) {
  v1::ReplayedEvent shown;
  shown.set_cursor(absl::StrCat(kCursorPrefix, event.sequence()));
  shown.set_event_type(event.type());
  shown.set_scope(ScopeOf(event));
  shown.set_item_id(event.item_id());
  shown.set_task_id(event.task_id());
  shown.set_summary(event.summary());
  shown.set_payload(event.payload());
  shown.set_created_at(event.time());
  return shown;
}

v1::TaskEvent AsTaskEvent(const v1::Event& event, size_t sequence) {
  v1::TaskEvent shown;
  shown.set_task_id(event.task_id());
  shown.set_sequence(static_cast<int>(sequence));
  shown.set_event_type(event.type());
  shown.set_summary(event.summary());
  shown.set_payload(event.payload());
  shown.set_created_at(event.time());
  return shown;
}

LogEntry OverrideOf(const std::string& item_id, const std::string& task_id, const std::string& gate,
                    const std::string& unmet) {
  return {.type = "gate_overridden",
          .item_id = item_id,
          .task_id = task_id,
          .summary = absl::StrCat("the gate ", gate, " was overridden: ", unmet),
          .payload = JsonObject().Text("item_id", item_id).Text("gate", gate).Build()};
}

absl::StatusOr<std::vector<v1::Event>> EventsOfTask(ToolCall& call, const std::string& task_id) {
  std::vector<v1::Event> events;
  RETURN_IF_ERROR(Scan(call.services().store, 0, task_id, [&](const v1::Event& event) {
    events.push_back(event);
    return true;
  }));
  return events;
}

void AddEventTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, EventsReplay);
  Serve(services, handlers, InspectTaskEvents);
}

}  // namespace platy
