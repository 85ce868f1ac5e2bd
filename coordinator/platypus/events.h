// The one event log, in the two shapes that the Platypus tools give it.
#ifndef PLATY_COORDINATOR_PLATYPUS_EVENTS_H_
#define PLATY_COORDINATOR_PLATYPUS_EVENTS_H_

#include <string>
#include <vector>

#include "coordinator/platypus/tool_call.h"
#include "platy/v1/recording.pb.h"

namespace platy::platypus {

v1::ReplayedEvent Replayed(const v1::Event& event);
// `sequence` counts the task's own events.
v1::TaskEvent AsTaskEvent(const v1::Event& event, size_t sequence);

// Oldest first.
absl::StatusOr<std::vector<v1::Event>> EventsOfTask(ToolCall& call, const std::string& task_id);

}  // namespace platy::platypus

#endif  // PLATY_COORDINATOR_PLATYPUS_EVENTS_H_
