#include "coordinator/rules/scheduling/task_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace platy {
namespace {

std::string Squeezed(absl::string_view text) {
  std::string rest = absl::StrReplaceAll(text, {{"[x]", "[]"}, {"[X]", "[]"}});
  std::erase_if(rest, absl::ascii_isspace);
  return rest;
}

// Less the heading, which repeats the title.
absl::string_view BodyOf(const v1::TaskSpec& spec) {
  const absl::string_view text = spec.description();
  return text.substr(std::min(text.find('\n'), text.size()));
}

bool BothHaveUids(const v1::TaskSpec& a, const v1::TaskSpec& b) {
  return !a.item_uid().empty() && !b.item_uid().empty();
}

}  // namespace

bool AsksTheSame(const v1::TaskSpec& before, const v1::TaskSpec& now) {
  if (BothHaveUids(before, now) && before.item_uid() != now.item_uid()) return false;
  return before.description() == now.description() || before.description().empty() ||
         now.description().empty() || Squeezed(before.description()) == Squeezed(now.description());
}

bool IsAnotherItem(const v1::TaskSpec& before, const v1::TaskSpec& now) {
  if (!before.item_uid().empty() || !now.item_uid().empty())
    return before.item_uid() != now.item_uid();
  const std::string body = Squeezed(BodyOf(now));
  return before.title() != now.title() && (body.empty() || body != Squeezed(BodyOf(before)));
}

void ForgetOldText(bool is_another_item, v1::Task& task) {
  task.clear_question();
  task.clear_given_up_by();
  task.clear_review();
  task.clear_approved_commit();
  task.clear_failure();
  task.clear_finished_by();
  task.set_text_changed(!is_another_item);
  if (!is_another_item) return;
  task.clear_work();
  task.clear_failures();
  task.clear_guidance();
  task.clear_usage();
  task.clear_answer();
  task.clear_has_conversation();
  task.clear_contested_paths();
  task.clear_escalated_agent();
  task.clear_ignored_files();
  task.clear_interrupted();
  task.clear_pull_request();
}

}  // namespace platy
