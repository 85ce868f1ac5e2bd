#include "coordinator/backlog/plan_document.h"

#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/plan_file.h"
#include "coordinator/backlog/yaml_fields.h"

namespace platy {
namespace {

std::string FullTaskId(const std::string& item_id, const std::string& typed) {
  std::string upper = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(typed));
  absl::string_view digits = upper;
  if (!absl::ConsumePrefix(&digits, "TASK")) absl::ConsumePrefix(&digits, "T");
  uint32_t number = 0;
  if (!absl::SimpleAtoi(absl::StripPrefix(digits, "-"), &number)) return upper;
  return absl::StrFormat("%s-T%03d", item_id, number);
}

}  // namespace

void NormalizePlan(v1::PlanDocument& plan) {
  plan.set_item_id(absl::AsciiStrToUpper(absl::StripAsciiWhitespace(plan.item_id())));
  if (!plan.has_version()) plan.set_version(1);
  for (v1::PlanDocument::Task& task : *plan.mutable_tasks()) {
    task.set_id(FullTaskId(plan.item_id(), task.id()));
    for (std::string& id : *task.mutable_depends_on()) id = FullTaskId(plan.item_id(), id);
    if (task.owned_surfaces().empty())
      *task.mutable_owned_surfaces() = plan.design().owned_surfaces();
  }
}

std::string FormatPlan(const v1::PlanDocument& plan) {
  std::string text = absl::StrCat(YamlText("item_id", plan.item_id()), "version: ", plan.version(),
                                  "\nmode: ", Spell(plan.mode()),
                                  "\nrequirements:", plan.requirements().empty() ? " []\n" : "\n");
  for (const auto& requirement : plan.requirements()) {
    absl::StrAppend(&text, YamlText("- id", requirement.id()),
                    YamlText("  text", requirement.text()));
  }
  const auto& design = plan.design();
  absl::StrAppend(&text, "design:\n", YamlText("  summary", design.summary()),
                  YamlList("  owned_surfaces", design.owned_surfaces()),
                  design.notes().empty() ? "" : YamlText("  notes", design.notes()), "tasks:\n");
  for (const auto& task : plan.tasks()) {
    absl::StrAppend(&text, YamlText("- id", task.id()), YamlText("  title", task.title()),
                    YamlText("  goal", task.goal()),
                    YamlList("  requirement_refs", task.requirement_refs()),
                    YamlList("  depends_on", task.depends_on()),
                    YamlList("  owned_surfaces", task.owned_surfaces()),
                    YamlList("  verification", task.verification()),
                    YamlList("  acceptance", task.acceptance()),
                    task.notes().empty() ? "" : YamlList("  notes", task.notes()),
                    task.agent().empty() ? "" : YamlText("  agent", task.agent()));
  }
  return text;
}

absl::StatusOr<v1::PlanDocument> ReadPlanDocument(const std::string& path,
                                                  absl::string_view bytes) {
  Strings problems;
  const std::optional<std::string> text = DecodeFile(bytes, {path, &problems});
  std::optional<Fields> top = text ? Fields::Parse(*text, {path, &problems}) : std::nullopt;
  if (!top) return absl::InvalidArgumentError(problems[0]);
  v1::PlanDocument plan;
  plan.set_item_id(top->RequiredText("item_id"));
  plan.set_version(top->Int("version", 1, INT_MAX).value_or(1));
  plan.set_mode(top->Enum<v1::PlanMode>("mode"));
  for (Fields& fields : top->Sections("requirements")) {
    auto& requirement = *plan.add_requirements();
    requirement.set_id(fields.RequiredText("id"));
    requirement.set_text(fields.RequiredText("text"));
  }
  Fields design = top->Section("design");
  plan.mutable_design()->set_summary(design.RequiredText("summary"));
  *plan.mutable_design()->mutable_owned_surfaces() = design.List("owned_surfaces");
  plan.mutable_design()->set_notes(absl::StrJoin(design.List("notes"), "\n"));
  size_t size = 0;
  for (Fields& fields : top->Sections("tasks")) {
    auto& task = *plan.add_tasks();
    task.set_id(fields.RequiredText("id"));
    task.set_title(fields.RequiredText("title"));
    task.set_goal(fields.RequiredText("goal"));
    *task.mutable_requirement_refs() = fields.List("requirement_refs");
    *task.mutable_depends_on() = fields.List("depends_on");
    *task.mutable_owned_surfaces() = fields.List("owned_surfaces");
    *task.mutable_verification() = fields.List("verification");
    *task.mutable_acceptance() = fields.List("acceptance");
    *task.mutable_notes() = fields.List("notes");
    task.set_agent(fields.Text("agent").value_or(""));
    size += task.ByteSizeLong();
    if (size > kMostPlanBytes)
      return absl::InvalidArgumentError(path + ": its tasks hold more than 16 MB");
  }
  return plan;
}

}  // namespace platy
