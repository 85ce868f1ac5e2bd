#include "coordinator/work_queue/advice.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace platy {
namespace {

constexpr char kClaudePrefix[] = "mcp__platypus__";

constexpr Advice kAdvice[] = {
    {v1::QUEUE_STATE_COMPLETED_PENDING_INTEGRATION, "integrate_worker_result",
     "pending_integration", "integrate_worker_result", "integration",
     "The work is done, and has not landed.", "inspect_integration_gates"},
    {v1::QUEUE_STATE_ACTIVE, "wait_run", "active", "finish_work", "active",
     "Somebody is working on it, or holds a lease on it.", "finish_work"},
    {v1::QUEUE_STATE_PLANNING_BLOCKED, "write_task_plan", "blocked", "", "blocked",
     "It needs a valid task plan.", "validate_task_plan"},
    {v1::QUEUE_STATE_APPROVAL_BLOCKED, "request_planning_approval", "blocked", "", "blocked",
     "A person must approve its plan, answer its question or resume it.", "approval_respond"},
    {v1::QUEUE_STATE_CONFIG_BLOCKED, "doctor_snapshot", "blocked", "", "blocked",
     "A worktree needs a repository with a commit.", ""},
    {v1::QUEUE_STATE_WORKSPACE_BLOCKED, "doctor_snapshot", "blocked", "", "blocked",
     "A handoff needs the checkout's changes to be committed; start_run does not.", ""},
    {v1::QUEUE_STATE_DIRECT_READY, "complete_backlog_item", "direct_edit", "complete_backlog_item",
     "simple_direct",
     "Edit and check it in the checkout, then complete it; or have an agent do it with start_run.",
     "prepare_work"},
    {v1::QUEUE_STATE_READY, "dispatch_ready_work", "worker_handoff", "finish_work",
     "worker_handoff", "Hand it out with a worktree; or have an agent do it with start_run.",
     "prepare_work finish_work"},
    {v1::QUEUE_STATE_DEPENDENCY_BLOCKED, "inspect_item", "blocked", "", "blocked",
     "It waits for other items, or for its file to be repaired.", ""},
    {v1::QUEUE_STATE_CLOSED, "create_backlog_items", "closed", "", "closed", "It is closed.",
     "inspect_work_queue"},
    {v1::QUEUE_STATE_EMPTY_BACKLOG, "create_backlog_items", "empty", "", "empty",
     "The backlog has no items.", "inspect_work_queue"},
};

const char* UsageOf(const std::string& tool, bool recommended) {
  if (tool == "doctor_snapshot") return "recovery";
  if (recommended) return "required";
  return tool == "inspect_work_queue" ? "post_intake" : "optional";
}

}  // namespace

const Advice& AdviceFor(v1::QueueState state) {
  return *std::find_if(std::begin(kAdvice), std::end(kAdvice),
                       [&](const Advice& advice) { return advice.state == state; });
}

v1::DirectLoop DirectLoopFor(const std::string& item_id) {
  constexpr const char* kSteps[][3] = {
      {"inspect", "get_backlog_item", "Read the item."},
      {"edit", "", "Change the files."},
      {"verify", "", "Run the project's checks."},
      {"complete", "complete_backlog_item", "Report the files and the result."}};
  v1::DirectLoop loop;
  loop.set_item_id(item_id);
  loop.set_summary("Do " + item_id + " in the checkout.");
  loop.set_primary_next_tool("complete_backlog_item");
  loop.set_optional_guidance_tool("prepare_work");
  for (const auto& [phase, tool, summary] : kSteps) {
    v1::DirectLoop::Step& step = *loop.add_steps();
    step.set_order(loop.steps_size());
    step.set_phase(phase);
    step.set_tool(tool);
    step.set_summary(summary);
  }
  return loop;
}

v1::Hints HintsFor(v1::QueueState state, const std::string& tool, const std::string& item_id) {
  const Advice& advice = AdviceFor(state);
  std::vector<std::string> tools = absl::StrSplit(advice.later_tools, ' ', absl::SkipEmpty());
  std::erase(tools, tool);
  tools.insert(tools.begin(), tool);

  v1::Hints hints;
  if (state == v1::QUEUE_STATE_DIRECT_READY)
    *hints.mutable_minimal_direct_loop() = DirectLoopFor(item_id);
  hints.set_claude_toolsearch_batch_selector(absl::StrCat(
      "select:", kClaudePrefix, absl::StrJoin(tools, absl::StrCat(",", kClaudePrefix))));
  hints.set_host_neutral_tool_search_query("platypus tools " + absl::StrJoin(tools, " "));
  for (const std::string& name : tools) {
    v1::Hints::Schema& schema = *hints.add_schemas_likely_needed_next();
    schema.set_tool_name(name);
    schema.set_phase(advice.lifecycle_mode);
    schema.set_usage(UsageOf(name, name == tool));
    schema.set_reason(name == tool ? "The next step." : "Often needed with it.");
    schema.set_host_neutral_query("platypus tools " + name);
    schema.set_codex_tool_search_query("platypus " + name);
    schema.set_claude_toolsearch_selector(absl::StrCat("select:", kClaudePrefix, name));
  }
  return hints;
}

}  // namespace platy
