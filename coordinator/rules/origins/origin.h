// What differs between tasks by where they came from.
#ifndef PLATY_COORDINATOR_RULES_ORIGINS_ORIGIN_H_
#define PLATY_COORDINATOR_RULES_ORIGINS_ORIGIN_H_

#include <string>

#include "absl/strings/string_view.h"
#include "platy/v1/model.pb.h"

namespace platy {

// A graph's id is this letter and a number.
inline constexpr char kGraphPrefix[] = "G";

// The id of the item, and of its one task, that lands the graph.
std::string LandingIdOf(const std::string& graph_id);

// Whether a graph or its landing could have this id, so that no item of the backlog may.
bool IsReservedId(absl::string_view id);

// The migration for a task that was stored before tasks had an origin.
void FillInOrigin(v1::TaskSpec& spec);

// The commands, in backticks, that start a run for the task or item, and that end its pause.
std::string CommandThatRuns(v1::Origin origin, const std::string& id);
inline std::string CommandThatRuns(const v1::TaskSpec& spec) {
  return CommandThatRuns(spec.origin(), spec.id());
}
std::string CommandThatResumes(const v1::TaskSpec& spec);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_ORIGINS_ORIGIN_H_
