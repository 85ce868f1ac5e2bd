// The one event log, in the two shapes that the Platypus tools give it.
#ifndef PLATY_COORDINATOR_RECORDS_EVENTS_H_
#define PLATY_COORDINATOR_RECORDS_EVENTS_H_

#include <string>
#include <vector>

#include "coordinator/handlers/tool_call.h"
#include "platy/v1/recording.pb.h"

namespace platy {

v1::ReplayedEvent Replayed(const v1::Event& event);
// `sequence` counts the task's own events.
v1::TaskEvent AsTaskEvent(const v1::Event& event, size_t sequence);

// For the log: a caller has passed a gate that was not met.
LogEntry OverrideOf(const std::string& item_id, const std::string& task_id, const std::string& gate,
                    const std::string& unmet);

// Oldest first.
absl::StatusOr<std::vector<v1::Event>> EventsOfTask(ToolCall& call, const std::string& task_id);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RECORDS_EVENTS_H_
