#include "coordinator/rules/jobs/tool_limits.h"

#include <algorithm>

namespace platy {

v1::ToolLimits LimitsOf(const v1::TaskSpec& task) {
  v1::ToolLimits limits;
  const auto& allowed = task.allowed_tools();
  if (allowed.empty()) return limits;
  const auto lacks = [&](std::initializer_list<const char*> names) {
    return std::find_first_of(allowed.begin(), allowed.end(), names.begin(), names.end()) ==
           allowed.end();
  };
  limits.set_no_edits(lacks({"apply_patch"}));
  limits.set_no_shell(lacks({"run_tests", "run_typecheck", "git.push", "github.open_pr"}));
  limits.set_no_web(lacks({"context7.resolve_library", "context7.get_docs"}));
  return limits;
}

bool MayChangeNothing(const v1::TaskSpec& task) {
  return task.may_change_nothing() || LimitsOf(task).no_edits();
}

}  // namespace platy
