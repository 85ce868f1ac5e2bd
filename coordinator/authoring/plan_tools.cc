// Task plans.
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/authoring/handlers.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/plan_document.h"
#include "coordinator/backlog/plan_file.h"
#include "coordinator/handlers/tool_call.h"

namespace platy {
namespace {

constexpr int kMostErrors = 200;

Strings ProblemsOf(const Backlog& backlog, const v1::Plan& plan) {
  Strings problems = plan.problems();
  if (backlog.Find(plan.item_id()) == nullptr)
    problems.Add(plan.path() + ": there is no such item");
  return problems;
}

// The errors are those of one item's plans, unless `item_id` is empty. The counts are of all.
v1::PlanValidation ValidatePlans(ToolCall& call, const std::string& item_id) {
  const Backlog& backlog = *call.view().backlog;
  v1::PlanValidation validation;
  validation.set_root(CleanUtf8(call.root()));
  bool found = item_id.empty();
  for (const v1::Plan* plan : backlog.plans()) {
    validation.set_plan_count(validation.plan_count() + 1);
    validation.set_task_count(validation.task_count() + plan->tasks_size());
    if (!item_id.empty() && plan->item_id() != item_id) continue;
    found = true;
    if (validation.errors_size() < kMostErrors)
      validation.mutable_errors()->MergeFrom(ProblemsOf(backlog, *plan));
  }
  if (!found) validation.add_errors(PlanPath(item_id) + ": there is no such plan");
  validation.set_ok(validation.errors().empty());
  return validation;
}

absl::Status WriteTaskPlan(ToolCall& call, const v1::WriteTaskPlanRequest& request,
                           v1::WriteTaskPlanResponse& response) {
  ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(request.item_id()));
  const std::string id = item->id();
  v1::PlanDocument document = request.plan();
  NormalizePlan(document);
  if (document.item_id() != id) return Invalid("plan.item_id must be ", id, ", like item_id");
  const std::string relative = item->plan != nullptr ? item->plan->path() : PlanPath(id);
  const std::string path = call.root() + "/" + relative;
  const bool exists = Exists(path);
  if (exists && !request.overwrite()) {
    return absl::AlreadyExistsError(relative + " exists; pass overwrite to replace it");
  }
  const std::string text = FormatPlan(document);
  if (text.size() > kMaxProjectFileBytes) return Invalid("the plan is larger than 1 MB");
  const v1::Plan plan = ParsePlan(relative, text);
  if (!plan.problems().empty()) return Invalid(absl::StrJoin(plan.problems(), "\n"));
  RETURN_IF_ERROR(exists ? ReplaceFile(path, text, Sync::kYes) : CreateFile(path, text));
  response.set_item_id(id);
  response.set_path(CleanUtf8(path));
  response.set_created(!exists);
  response.set_overwritten(exists);
  call.Refresh();
  *response.mutable_validation() = ValidatePlans(call, id);
  return call.Done(
      absl::StrCat("Wrote a plan of ", Count(plan.tasks_size(), "task"), " for ", id, "."),
      "Call inspect_work_queue.");
}

absl::Status ValidateTaskPlan(ToolCall& call, const v1::ValidateTaskPlanRequest& request,
                              v1::ValidateTaskPlanResponse& response) {
  v1::PlanValidation& validation = *response.mutable_validation() =
      ValidatePlans(call, CleanId(request.item_id()));
  const std::string errors = absl::StrJoin(validation.errors(), "\n");
  if (request.has_include_errors() && !request.include_errors()) validation.clear_errors();
  if (!validation.ok())
    return call.Fail(Invalid(errors), "Correct the file, or call write_task_plan.");
  return call.Done(request.item_id().empty() ? "Every plan is valid." : "The plan is valid.");
}

absl::Status InspectTaskPlan(ToolCall& call, const v1::InspectTaskPlanRequest& request,
                             v1::InspectTaskPlanResponse& response) {
  ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(request.item_id()));
  if (item->plan == nullptr)
    return absl::NotFoundError(item->id() + " has no plan; write_task_plan writes one");
  const v1::Plan& plan = *item->plan;
  // A file that was not read has no digest.
  if (plan.digest().empty()) return Invalid(plan.problems(0));
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadFile(call.root() + "/" + plan.path(), kMaxProjectFileBytes));
  ASSIGN_OR_RETURN(*response.mutable_plan(), ReadPlanDocument(plan.path(), bytes));
  response.set_item_id(item->id());
  response.set_path(call.Shown(plan.path()));
  return call.Done(absl::StrCat("The plan of ", item->id(), " has ",
                                Count(response.plan().tasks_size(), "task"), "."),
                   plan.problems().empty() ? "" : "It is not valid; call validate_task_plan.");
}

absl::Status ListTaskPlans(ToolCall& call, const v1::ListTaskPlansRequest& request,
                           v1::ListTaskPlansResponse& response) {
  const Backlog& backlog = *call.view().backlog;
  const std::string item_id = CleanId(request.item_id());
  Pager pager(request, response.mutable_page());
  for (const v1::Plan* plan : backlog.plans()) {
    if ((!item_id.empty() && plan->item_id() != item_id) || !pager.Takes()) continue;
    auto& entry = *response.add_plans();
    const Strings problems = ProblemsOf(backlog, *plan);
    entry.set_item_id(CleanUtf8(plan->item_id()));
    entry.set_path(call.Shown(plan->path()));
    entry.set_mode(plan->mode());
    entry.set_task_count(plan->tasks_size());
    entry.set_requirement_count(plan->requirement_count());
    entry.set_valid(problems.empty());
    if (request.include_errors()) *entry.mutable_errors() = problems;
  }
  return Listed(call, response.page(), "plan");
}

}  // namespace

void AddPlanTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, WriteTaskPlan);
  Serve(services, handlers, ValidateTaskPlan);
  Serve(services, handlers, InspectTaskPlan);
  Serve(services, handlers, ListTaskPlans);
}

}  // namespace platy
