#include "coordinator/backlog/plan_file.h"

#include <algorithm>
#include <climits>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/yaml_fields.h"

namespace platy {
namespace {

using Requirements = std::map<std::string, std::string>;

bool IsTaskIdOf(absl::string_view id, const std::string& item_id) {
  return absl::ConsumePrefix(&id, item_id + "-T") && (id.size() == 2 || id.size() == 3) &&
         std::all_of(id.begin(), id.end(), absl::ascii_isdigit);
}

v1::PlannedTask ReadTask(Fields& fields, const std::string& item_id,
                         const Requirements& requirements, const Strings& design_surfaces) {
  v1::PlannedTask task;
  task.set_id(absl::AsciiStrToUpper(fields.RequiredText("id")));
  if (!task.id().empty() && !IsTaskIdOf(task.id(), item_id)) {
    fields.Complain(
        "id", absl::StrCat("\"", OneLine(task.id(), 60), "\" must be like ", item_id, "-T001"));
  }
  task.set_title(OneLine(fields.RequiredText("title")));
  task.set_goal(fields.RequiredText("goal"));
  for (const std::string& id : fields.Ids("requirement_refs")) {
    if (const auto found = requirements.find(id); found != requirements.end()) {
      task.add_requirements(found->second);
    } else {
      fields.Complain("requirement_refs", "names the unknown requirement " + OneLine(id, 60));
    }
  }
  *task.mutable_depends_on() = fields.Ids("depends_on");
  *task.mutable_owned_surfaces() = fields.Paths("owned_surfaces");
  if (task.owned_surfaces().empty()) *task.mutable_owned_surfaces() = design_surfaces;
  if (task.owned_surfaces().empty()) {
    fields.Complain("owned_surfaces", "is needed, on the task or under design");
  }
  *task.mutable_verification() = fields.Commands("verification");
  *task.mutable_acceptance() = fields.Sentences("acceptance");
  *task.mutable_notes() = fields.Sentences("notes");
  task.set_agent(fields.Text("agent").value_or(""));
  fields.RejectUnknown();
  return task;
}

// Adds the tasks to the plan in an order that they could be done in.
void AddInOrder(std::vector<v1::PlannedTask> tasks, std::vector<Fields>& sources, v1::Plan& plan) {
  std::map<std::string, int> index;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (!index.emplace(tasks[i].id(), i).second) sources[i].Complain("id", "is used by two tasks");
  }
  Dependencies dependencies(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i) {
    for (const std::string& id : tasks[i].depends_on()) {
      if (const auto found = index.find(id); found != index.end()) {
        dependencies[i].push_back(found->second);
      } else {
        sources[i].Complain("depends_on", "names the unknown task " + OneLine(id, 60));
      }
    }
  }
  const Ordering ordering = Order(dependencies);
  for (const std::vector<int>& cycle : ordering.cycles) {
    const auto name = [&](size_t i) { return tasks[cycle[i]].id(); };
    sources[cycle[0]].Complain("depends_on", "forms a cycle: " + ShowCycle(cycle.size(), name));
  }
  for (const int i : ordering.order) *plan.add_tasks() = std::move(tasks[i]);
}

}  // namespace

v1::Plan ParsePlan(const std::string& path, absl::string_view bytes) {
  v1::Plan plan;
  plan.set_path(path);
  plan.set_item_id(IdFromPath(path));
  const Problems problems = {path, plan.mutable_problems()};
  const std::optional<std::string> text = DecodeFile(bytes, problems);
  std::optional<Fields> top = text ? Fields::Parse(*text, problems) : std::nullopt;
  if (!top) return plan;
  plan.set_digest(git::HashBlob(*text));

  const std::string item_id = absl::AsciiStrToUpper(top->RequiredText("item_id"));
  if (!item_id.empty() && item_id != plan.item_id()) {
    top->Complain("item_id", "must be " + plan.item_id() + ", like the file's name");
  }
  top->Int("version", 1, INT_MAX);
  top->Require("mode");
  plan.set_mode(top->Enum<v1::PlanMode>("mode"));

  Requirements requirements;
  for (Fields& fields : top->Sections("requirements")) {
    const std::string id = fields.RequiredText("id");
    const std::string wording = absl::StrCat(id, ": ", OneLine(fields.RequiredText("text"), 4000));
    if (!requirements.emplace(absl::AsciiStrToUpper(id), wording).second) {
      fields.Complain("id", "is used by two requirements");
    }
    fields.RejectUnknown();
  }
  plan.set_requirement_count(static_cast<int>(requirements.size()));

  Fields design = top->Section("design");
  plan.set_design(design.RequiredText("summary"));
  const Strings design_surfaces = design.Paths("owned_surfaces");
  for (const std::string& note : design.Sentences("notes")) {
    absl::StrAppend(plan.mutable_design(), "\n\n", note);
  }
  design.RejectUnknown();

  std::vector<Fields> sources = top->Sections("tasks");
  if (sources.empty()) top->Complain("tasks", "needs at least one task");
  std::vector<v1::PlannedTask> tasks;
  size_t size = 0;
  for (Fields& fields : sources) {
    size += tasks.emplace_back(ReadTask(fields, plan.item_id(), requirements, design_surfaces))
                .ByteSizeLong();
    if (size <= kMostPlanBytes) continue;
    top->Complain("tasks", "hold more than 16 MB");
    return plan;
  }
  AddInOrder(std::move(tasks), sources, plan);
  top->RejectUnknown();
  return plan;
}

}  // namespace platy
