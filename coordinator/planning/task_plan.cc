#include "coordinator/planning/task_plan.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/authoring.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/plan_document.h"
#include "coordinator/backlog/plan_file.h"

namespace platy {
namespace {

using Task = v1::PlanToTaskGraphResponse::Node;
using Step = v1::StepGraph::Node;

// Task ids have three digits.
constexpr int kMostSteps = 999;

std::string TaskId(const std::string& item_id, int position) {
  return absl::StrFormat("%s-T%03d", item_id, position + 1);
}

absl::StatusOr<std::string> ArgumentFor(absl::string_view parameter, const Step& step) {
  const Strings& parameters = step.parameters();
  const auto found =
      std::find(parameters.begin(), parameters.end(), absl::AsciiStrToLower(parameter));
  if (found == parameters.end()) {
    return absl::InvalidArgumentError(absl::StrCat("{", OneLine(parameter, 60),
                                                   "} is not one of the action's parameters (",
                                                   absl::StrJoin(parameters, " "), ")"));
  }
  // It may go into a shell command or a path.
  std::string name =
      absl::AsciiStrToLower(step.step().args(static_cast<int>(found - parameters.begin())));
  if (name[0] == '-' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != name.npos) {
    return absl::InvalidArgumentError("the object " + OneLine(name) +
                                      " has more than letters, digits, - and _");
  }
  return name;
}

absl::StatusOr<std::string> Fill(absl::string_view text, const Step& step) {
  std::string filled;
  for (size_t open = text.find("{?"); open != text.npos; open = text.find("{?")) {
    const size_t close = text.find('}', open);
    if (close == text.npos) break;
    ASSIGN_OR_RETURN(const std::string argument,
                     ArgumentFor(text.substr(open + 1, close - open - 1), step));
    absl::StrAppend(&filled, text.substr(0, open), argument);
    text.remove_prefix(close + 1);
  }
  return absl::StrCat(filled, text);
}

absl::Status FillEach(const Strings& texts, const Step& step, Strings& filled) {
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(*filled.Add(), Fill(text, step));
  }
  return absl::OkStatus();
}

absl::Status AddTask(v1::PlanDocument& plan, const Task& task, const Step& step,
                     const v1::PlanToTaskGraphRequest& request) {
  const auto found =
      std::find_if(request.templates().begin(), request.templates().end(), [&](const auto& each) {
        return absl::EqualsIgnoreCase(each.action(), step.step().action());
      });
  if (found == request.templates().end())
    return absl::InvalidArgumentError("there is none; add one");
  v1::PlanDocument::Task& added = *plan.add_tasks();
  added.set_id(task.task_id());
  added.set_title(task.title());
  *added.mutable_depends_on() = task.depends_on();
  ASSIGN_OR_RETURN(*added.mutable_goal(), Fill(found->prompt(), step));
  RETURN_IF_ERROR(FillEach(found->owned_surfaces(), step, *added.mutable_owned_surfaces()));
  return FillEach(found->verification(), step, *added.mutable_verification());
}

// Adds the tasks to the response, which has its item's id, and returns the plan's text.
absl::StatusOr<std::string> Compose(const v1::PlanToTaskGraphRequest& request,
                                    const v1::StepGraph& graph,
                                    v1::PlanToTaskGraphResponse& response) {
  v1::PlanDocument plan;
  plan.set_item_id(response.item_id());
  plan.set_version(1);
  plan.set_mode(v1::PLAN_MODE_STANDARD);
  plan.mutable_design()->set_summary(
      "Each task is one step of a plan that was checked against a PDDL model.");
  std::vector<int> depths;
  for (const v1::StepGraph::Node& node : graph.nodes()) {
    const v1::PlanStep& step = node.step();
    Task& task = *response.add_tasks();
    task.set_task_id(TaskId(response.item_id(), static_cast<int>(depths.size())));
    task.set_title(OneLine(
        absl::AsciiStrToLower(absl::StrCat(step.action(), " ", absl::StrJoin(step.args(), " ")))));
    int depth = 1;
    for (const int before : node.after()) {
      task.add_depends_on(TaskId(response.item_id(), before));
      depth = std::max(depth, depths.at(before) + 1);
    }
    depths.push_back(depth);
    response.set_depth(std::max(response.depth(), depth));
    RETURN_IF_ERROR(InContext("the template for " + absl::AsciiStrToLower(step.action()),
                              AddTask(plan, task, node, request)));
  }
  std::string yaml = FormatPlan(plan);
  if (yaml.size() > kMaxProjectFileBytes)
    return absl::InvalidArgumentError("the task plan would be over 1 MB");
  const v1::Plan parsed = ParsePlan(response.plan_path(), yaml);
  if (!parsed.problems().empty())
    return absl::InvalidArgumentError("the templates give a bad plan: " + parsed.problems(0));
  return yaml;
}

}  // namespace

absl::StatusOr<v1::PlanToTaskGraphResponse> CreateTaskPlan(
    Project& project, const v1::PlanToTaskGraphRequest& request, const v1::StepGraph& graph) {
  if (graph.nodes().empty() || graph.nodes_size() > kMostSteps) {
    return absl::FailedPreconditionError(absl::StrCat("the plan has ",
                                                      Count(graph.nodes_size(), "step"),
                                                      "; a task plan needs 1 to ", kMostSteps));
  }
  v1::CreateBacklogItemsRequest create;
  create.set_preview(true);
  v1::NewItem& item = *create.add_items();
  item.set_title(request.title());
  item.set_planning_gate(v1::PLANNING_GATE_TASK_PLAN);
  item.add_acceptance("Every task of the plan has landed.");
  ASSIGN_OR_RETURN(const v1::CreateBacklogItemsResponse drafted, CreateItems(project, create));

  v1::PlanToTaskGraphResponse response;
  response.set_item_id(drafted.items(0).item_id());
  response.set_plan_path(
      absl::StrCat(drafted.root(), "/backlog/plans/", response.item_id(), ".yaml"));
  *response.mutable_warnings() = graph.warnings();
  ASSIGN_OR_RETURN(const std::string yaml, Compose(request, graph, response));
  if (request.preview()) return response;

  RETURN_IF_ERROR(CreateFile(response.plan_path(), yaml));
  create.set_preview(false);
  item.set_id(response.item_id());
  const absl::Status created = CreateItems(project, create).status();
  if (created.ok()) return response;
  unlink(response.plan_path().c_str());
  return created;
}

}  // namespace platy
