// Having an agent draft a plan.
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_split.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/drafting.h"
#include "coordinator/graphs/launch.h"
#include "coordinator/graphs/planner.h"
#include "coordinator/graphs/validation.h"

namespace platy::graphs {
namespace {

using Code = absl::StatusCode;

// For a draft's agent to stop.
constexpr absl::Duration kDraftStopPatience = absl::Seconds(20);

std::string DraftPrompt(const v1::PlatoDraftPlanRequest& request, const v1::PlatoPlan& by_rule) {
  const std::string& id = by_rule.parent().task_id();
  std::string text = absl::StrCat(
      "Plan how coding agents should reach the goal below. Do not make the change. Read the "
      "repository, then write the plan to `",
      kDraftFile, "` in this form:\n\n", R"({"summary": "...", "children": [{"taskId": ")", id,
      R"(-NAME", "objective": "...", "prompt": "...", "dependencyTaskIds": [], "writeScope": )"
      R"({"paths": ["src"], "exclusive": true}, "allowedToolNames": ["read_file", "apply_patch", )"
      R"("run_tests"], "verification": {"commands": ["..."], "acceptanceCriteria": ["..."]}, )"
      R"("riskLevel": "medium"}]})",
      "\n\nEach child starts from the work of its dependencies, and the others run in parallel. A "
      "child can change only its write scope, must pass its commands by itself, and needs "
      "apply_patch, with a risk of medium or high, to change anything. Children whose scopes "
      "overlap must depend on each other. Use as few as the work needs.\n\nTools:");
  for (const auto& tool : WorkerToolCatalog()) {
    if (!tool.requires_approval()) absl::StrAppend(&text, " ", tool.name());
  }
  const v1::PlatoPlannedChild& whole = *by_rule.children().rbegin();
  const auto list = [&](const char* heading, const Strings& entries) {
    if (!entries.empty()) absl::StrAppend(&text, "\n\n", heading);
    for (const std::string& entry : entries) absl::StrAppend(&text, "\n- ", entry);
  };
  list("Write scopes must lie within:", request.brief().wishes().write_scope_paths());
  list("Commands that must pass in the end:", whole.verification().commands());
  list("Criteria:", request.brief().wishes().acceptance_criteria());
  absl::StrAppend(&text, "\n\n## The goal\n\n", by_rule.parent().prompt());
  if (request.objections().empty()) return text;
  return absl::StrCat(text, "\n\n## Your last draft was refused\n\n", request.objections(), "\n\n",
                      request.rejected());
}

// Stops its agent, if that still runs, and deletes its branch and its snapshots. The caller may be
// gone by now.
void DropDraft(Services& services, const Graph& graph) {
  const std::string& id = graph.record.id();
  if (graph.Outcome() == v1::PLATO_CLASS_UNSPECIFIED)
    services.engine.Apply([&](Rules& rules) { return rules.steering.Cancel(id); }).IgnoreError();
  const auto has_ended = [&]() -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const Graph now, FindByInternalId(services, id));
    return now.Outcome() != v1::PLATO_CLASS_UNSPECIFIED;
  };
  services.engine.Await(has_ended, {kDraftStopPatience}).IgnoreError();
  const git::Git git(services.project.layout().root);
  const std::string refs =
      git.Run({"for-each-ref", "--format=%(refname)", "refs/heads/" + graph.parent.branch(),
               absl::StrCat(git::kWorkRefs, graph.members[0].task.spec().id(), "/")})
          .value_or("");
  for (const absl::string_view ref : absl::StrSplit(refs, '\n', absl::SkipEmpty()))
    git.Do({"update-ref", "-d", std::string(ref)}).IgnoreError();
}

}  // namespace

// The draft is the work of a lone task, whose branch is dropped once it has been read.
absl::StatusOr<v1::PlatoDraft> DraftPlan(Services& services,
                                         const v1::PlatoDraftPlanRequest& request,
                                         rpc::Call& call) {
  const std::string& root = services.project.layout().root;
  v1::PlatoDraft draft;
  v1::PlatoPlan& frame = *draft.mutable_frame() = PlanFor(request.brief(), root);
  v1::PlatoPlan drafting;
  v1::PlatoStart& start = *drafting.mutable_parent() = frame.parent();
  start.set_task_id("draft-" + request.request_id());
  if (!request.prompt_is_whole()) start.set_prompt(DraftPrompt(request, frame));
  if (request.agent() != start.agent().runtime_id() && start.has_agent()) start.clear_model();
  start.set_runtime_id(request.agent());
  frame.clear_children();
  const Caller caller = {request.request_id(), request.environment(), {}, request.spent()};
  RETURN_IF_ERROR(LaunchDraft(services, drafting, caller).status());
  const auto has_stopped = [](const Graph& graph) {
    const v1::PlatoState state = graph.parent.state();
    return state == v1::PLATO_STATE_INTERRUPTED || state == v1::PLATO_STATE_COMPLETED ||
           state == v1::PLATO_STATE_FAILED;
  };
  ASSIGN_OR_RETURN(const Graph graph, AwaitGraph(services, call, start.task_id(),
                                                 absl::InfiniteDuration(), has_stopped));
  const absl::Cleanup drop = [&] { DropDraft(services, graph); };
  const v1::Task& task = graph.members[0].task;
  if (graph.parent.state() != v1::PLATO_STATE_COMPLETED) {
    // The draft is dropped, so `platy say` would reach nobody.
    const bool has_stopped_short = !task.question().empty() || !task.given_up_by().empty();
    return Coded(Code::kFailedPrecondition, "PLAN_NOT_DRAFTED",
                 has_stopped_short
                     ? absl::StrCat("the agent says: \"", OneLine(task.answer(), 1000),
                                    "\". Try again, with the answer in the goal")
                     : graph.parent.reason());
  }
  const git::Git git(root);
  draft.set_text(task.answer());
  AddUsage(task.usage(), *draft.mutable_spent() = request.spent());
  if (!task.landed_commit().empty()) {
    ASSIGN_OR_RETURN(const std::string file,
                     git.Run({"cat-file", "blob", task.landed_commit() + ":" + kDraftFile}));
    draft.set_text(CleanUtf8(file.substr(0, kLongestDescription / 2)));
  }
  return draft;
}

}  // namespace platy::graphs
