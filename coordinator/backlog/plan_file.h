#ifndef PLATY_COORDINATOR_BACKLOG_PLAN_FILE_H_
#define PLATY_COORDINATOR_BACKLOG_PLAN_FILE_H_

#include <string>

#include "absl/strings/string_view.h"
#include "platy/v1/project.pb.h"

namespace platy {

// Reads a task plan. `path` is relative to the project and names the item. In a plan without
// problems, each task comes after those that it depends on.
v1::Plan ParsePlan(const std::string& path, absl::string_view bytes);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_PLAN_FILE_H_
