#include "coordinator/service/brief.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "coordinator/state/tool_limits.h"

namespace platy {
namespace {

// From here on, no more answers of other tasks are added.
constexpr size_t kLongestBrief = 100 << 10;

template <typename Strings>
void AppendBullets(std::string& text, const Strings& entries) {
  for (const std::string& entry : entries) absl::StrAppend(&text, "- `", entry, "`\n");
}

void AppendFenced(std::string& text, absl::string_view content) {
  std::string fence = "```";
  while (absl::StrContains(content, fence)) fence += fence;
  absl::StrAppend(&text, "\n", fence, "\n", absl::StripTrailingAsciiWhitespace(content));
  absl::StrAppend(&text, "\n", fence, "\n");
}

void AppendDependencies(std::string& text, const std::vector<v1::Task>& dependencies) {
  if (dependencies.empty()) return;
  text += "\n## What it builds on\n\nThe work of these tasks is already in this directory.\n";
  for (const v1::Task& task : dependencies) {
    if (text.size() > kLongestBrief) return;
    absl::StrAppend(&text, "\nThe agent of ", task.spec().id(), " (", task.spec().title(),
                    ") reported:\n");
    AppendFenced(text, task.answer());
  }
}

void AppendFailure(std::string& text, const v1::Failure& failure) {
  absl::StrAppend(&text, "\nThe last attempt did not land: ", failure.summary(), "\n");
  if (!failure.detail().empty()) AppendFenced(text, failure.detail());
  if (failure.kind() == v1::FAILURE_KIND_SCOPE) {
    text += "\nPut those files back as they are in HEAD, and remove any that HEAD lacks.\n";
  }
}

}  // namespace

std::string ComposeBrief(const v1::Task& task, const v1::RunSettings& settings,
                         const std::vector<std::string>& conflicts,
                         const std::vector<v1::Task>& dependencies) {
  const v1::TaskSpec& spec = task.spec();
  std::string text = absl::StrCat(spec.description(), "\n\n## Owned Surfaces\n\n");
  if (LimitsOf(spec).no_edits()) {
    text += "Change no file. Your last message is the result, and later tasks are given it.\n";
  } else if (spec.surfaces().empty()) {
    text += "You may change any file but `platy.yaml` and those under `backlog/`.\n";
  } else {
    text += "Change only these files and folders:\n\n";
    AppendBullets(text, spec.surfaces());
  }
  if (!spec.checks().empty() || !settings.verify().empty()) {
    text += "\n## Verification\n\nThe work lands only if these commands pass:\n\n";
    AppendBullets(text, spec.checks());
    AppendBullets(text, settings.verify());
  }
  AppendDependencies(text, dependencies);
  if (!task.guidance().empty()) text += "\n## Guidance\n\nA person has added this, oldest first:\n";
  for (const std::string& guidance : task.guidance()) AppendFenced(text, guidance);
  text +=
      "\n## How to finish\n\nWork in the current directory and leave your changes there. You need "
      "not commit, and must not push: Platy commits, verifies and merges. Nobody is watching, so "
      "decide for yourself and do not ask.\n";

  if (!task.has_work() && !task.has_failure()) return text;
  text += "\n## Earlier attempts\n";
  if (task.has_work()) {
    absl::StrAppend(&text, "\nTheir work is already in this directory, brought up to date with `",
                    settings.branch(), "`; `git diff HEAD` shows it. Go on from there.\n");
  }
  if (task.has_failure()) AppendFailure(text, task.failure());
  if (!conflicts.empty()) {
    text +=
        "\nThese files conflict with the branch. Keep the intent of both sides, and remove the "
        "conflict markers. Where a file has none, it is binary or one side deleted it:\n\n";
    AppendBullets(text, conflicts);
  }
  return text;
}

}  // namespace platy
