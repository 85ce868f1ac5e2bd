#ifndef PLATY_COORDINATOR_BACKLOG_PLAN_FILE_H_
#define PLATY_COORDINATOR_BACKLOG_PLAN_FILE_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "platy/v1/project.pb.h"

namespace platy {

inline constexpr char kPlansDir[] = "backlog/plans";

// With aliases and shared requirements, the tasks can hold far more than the file does.
inline constexpr size_t kMostPlanBytes = 16 << 20;

inline std::string PlanPath(const std::string& item_id) {
  return absl::StrCat(kPlansDir, "/", item_id, ".yaml");
}

// Reads a task plan. `path` is relative to the project and names the item. In a plan without
// problems, each task comes after those that it depends on.
v1::Plan ParsePlan(const std::string& path, absl::string_view bytes);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_PLAN_FILE_H_
