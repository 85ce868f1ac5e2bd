#include "coordinator/handoffs/bundle.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "coordinator/backlog/sections.h"
#include "coordinator/handoffs/handoffs.h"

namespace platy {
namespace {

constexpr size_t kMostSectionBytes = 6000;

std::string Bullets(const Strings& entries, const char* if_none) {
  return entries.empty() ? if_none : "- " + absl::StrJoin(entries, "\n- ");
}

Strings CriteriaIn(const std::string& text) {
  Strings criteria;
  for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    criteria.Add(std::string(absl::StripPrefix(absl::StripPrefix(line, "- "), "* ")));
  }
  return criteria;
}

std::string DescribePlanned(const v1::Plan& plan, const v1::PlannedTask& task) {
  return absl::StrCat(plan.design(), "\n\nDo only this task of the plan: ", task.id(), " ",
                      task.title(), "\n\n", task.goal(),
                      task.requirements().empty() ? "" : "\n\nRequirements:\n",
                      Bullets(task.requirements(), ""), task.notes().empty() ? "" : "\n\nNotes:\n",
                      Bullets(task.notes(), ""));
}

std::string BriefOf(const v1::Bundle& bundle, const std::string& planned) {
  std::string brief = absl::StrCat("# ", bundle.task_id(), " ", bundle.title(), "\n");
  const std::pair<const char*, std::string> sections[] = {
      {kGoalHeading, bundle.goal()},
      {kContractHeading, bundle.implementation_contract()},
      {kAcceptanceHeading, Bullets(bundle.acceptance(), "")},
      {"Task Plan", planned},
      {"Owned Surfaces",
       Bullets(bundle.owned_surfaces(), "Any file but `platy.yaml` and those under `backlog/`.")},
      {"Verification", Bullets(bundle.verification_command(), "No command is set.")}};
  for (const auto& [title, text] : sections) {
    if (text.empty()) continue;
    absl::StrAppend(&brief, "\n## ", title, "\n\n", Head(text, kMostSectionBytes),
                    text.size() > kMostSectionBytes
                        ? "\n\n(Cut here; the bundle and the item's file have the rest.)\n"
                        : "\n");
  }
  return brief;
}

v1::Bundle::CompletionContract CompletionRules() {
  v1::Bundle::CompletionContract rules;
  rules.set_summary("Leave the changes in the worktree, committed or not, and call finish_work.");
  for (const char* field : {"assignment_id", "summary", "verification_status"})
    rules.add_required_fields(field);
  rules.set_changed_files_rule("They are read from git, and must lie within the owned surfaces.");
  rules.set_verification_rule("Verify last: a result holds only for the files as they were.");
  rules.set_findings_rule("Give findings, or findings_reviewed if there are none.");
  rules.set_acceptance_rule("Report a criterion that is not met as a finding.");
  return rules;
}

}  // namespace

absl::StatusOr<v1::Bundle> MakeBundle(ToolCall& call, const v1::HandoffTask& task,
                                      const Strings& verification, v1::ExecutionMode mode) {
  ASSIGN_OR_RETURN(const ItemWork work, TasksAround(call.view(), task.id()));
  const v1::TaskSpec& spec = SpecOf(work, task.id());
  const BacklogItem& item = *call.view().backlog->Find(work.item_id);
  v1::Bundle bundle;
  bundle.set_task_id(task.id());
  bundle.set_item_id(item.id());
  bundle.set_title(spec.title());
  bundle.set_worker(task.worker());
  bundle.set_workspace_path(task.workspace_path());
  bundle.set_goal(Or(SectionText(item.file->body(), kGoalHeading), item.file->body()));
  bundle.set_implementation_contract(SectionText(item.file->body(), kContractHeading));
  *bundle.mutable_acceptance() = CriteriaIn(SectionText(item.file->body(), kAcceptanceHeading));
  *bundle.mutable_dependencies() = item.file->depends_on();
  *bundle.mutable_owned_surfaces() = spec.surfaces();
  *bundle.mutable_verification_command() = !verification.empty() ? verification
                                           : !spec.checks().empty()
                                               ? spec.checks()
                                               : call.view().config.run.verify();
  bundle.set_execution_mode(mode != 0 ? mode : v1::EXECUTION_MODE_MANUAL_HANDOFF);
  *bundle.mutable_completion_contract() = CompletionRules();
  std::string planned;
  for (const v1::PlannedTask& part :
       (item.plan != nullptr ? *item.plan : v1::Plan::default_instance()).tasks()) {
    if (part.id() != task.id()) continue;
    planned = DescribePlanned(*item.plan, part);
    if (!part.acceptance().empty()) *bundle.mutable_acceptance() = part.acceptance();
  }
  bundle.set_brief(BriefOf(bundle, planned));
  return bundle;
}

}  // namespace platy
