#include "coordinator/forge/pull_text.h"

#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "coordinator/backlog/commit_message.h"
#include "coordinator/backlog/inert_text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/rules/budgets/budgets.h"
#include "coordinator/rules/merge_queue/clearance.h"

namespace platy::forge {
namespace {

// GitHub takes a body of 65,536 characters, and a title of 256.
constexpr size_t kLongestItem = 20'000;
constexpr size_t kLongestSummaries = 12'000;
constexpr size_t kLongestVerdict = 4000;
constexpr size_t kLongestTitle = 250;
constexpr size_t kMostListed = 20;

using Tasks = std::vector<const v1::Task*>;

std::string Code(const std::string& text) {
  return absl::StrCat("`", absl::StrReplaceAll(OneLine(text, 200), {{"`", "'"}}), "`");
}

std::string WhatWasDone(const Tasks& tasks) {
  std::string text;
  for (const v1::Task* task : tasks) {
    if (tasks.size() > 1)
      absl::StrAppend(&text, "**", task->spec().id(), "** ", Code(task->spec().title()), "\n\n");
    absl::StrAppend(&text,
                    task->answer().empty()
                        ? "The agent gave no summary."
                        : InertQuotation(task->answer(), kLongestSummaries / tasks.size()),
                    "\n\n");
  }
  return text;
}

std::string WhatWasVerified(const v1::Run& run, const PullOrder& order, const Tasks& tasks) {
  std::vector<std::string> lines;
  for (const std::string& command : run.settings().verify()) {
    lines.push_back(absl::StrCat("- ", Code(command), " passed on ",
                                 order.landing.candidate().substr(0, 10), "."));
  }
  if (lines.empty()) lines.emplace_back("- **Nothing:** the run had no `verify` commands.");
  for (const v1::Task* task : tasks) {
    for (const std::string& command : task->spec().checks())
      lines.push_back(absl::StrCat("- ", Code(command), " passed in the agent's worktree."));
  }
  lines.resize(std::min(lines.size(), kMostListed));
  if (const auto& altered = order.landing.altered(); !altered.empty()) {
    lines.push_back(absl::StrCat("- **It passes only with its changes to** ",
                                 Code(ListSome({altered.begin(), altered.end()})), "."));
  }
  return absl::StrJoin(lines, "\n") + "\n\n";
}

std::string Verdict(const PullOrder& order) {
  const v1::Review& review = order.task.review();
  const std::string subject = SubjectOf(order.landing);
  std::string text;
  if (review.work_commit() == subject && review.verdict() == v1::ENDING_APPROVE) {
    absl::StrAppend(&text, "The reviewer ", Code(review.reviewer()), " approves.\n\n");
    if (!review.summary().empty())
      absl::StrAppend(&text, InertQuotation(review.summary(), kLongestVerdict), "\n\n");
  }
  if (order.task.approved_commit() == subject) text += "A person approved it in Platy.\n\n";
  return text.empty() ? "No reviewer has judged it.\n\n" : text;
}

std::string Cost(const PullOrder& order, const Tasks& tasks) {
  v1::Usage usage;
  int attempts = 0;
  for (const v1::Task* task : tasks) {
    AddUsage(task->usage(), usage);
    attempts += task->attempts();
  }
  const v1::Landing& landing = order.landing;
  return absl::StrCat(Count(attempts, "attempt"),
                      landing.agent().empty() ? "" : " by " + Code(landing.agent()),
                      landing.model().empty() ? "" : " with the model " + Code(landing.model()),
                      "; ", Or(DescribeUsage(usage), "no usage was reported"), ".\n\n");
}

}  // namespace

PullText TextOf(const v1::Run& run, const PullOrder& order, const v1::Item* item) {
  v1::TaskSpec spec = order.task.spec();
  PullText text = {.base = order.base};
  text.body = absl::StrCat(
      "<!-- platy landing=", order.landing.id(), " digest=", spec.item_digest(),
      " head=", order.landing.proposal().kept().empty() ? order.landing.candidate() : "", " -->\n");
  if (const std::string& message = spec.commit_message(); !message.empty()) {
    const size_t end = std::min(message.find('\n'), message.size());
    text.title = OneLine(message.substr(0, end), kLongestTitle);
    text.body += message.substr(end);
    return text;
  }
  Tasks tasks;
  for (const v1::Task& part : order.earlier_parts) tasks.push_back(&part);
  tasks.push_back(&order.task);
  if (item != nullptr && tasks.size() > 1) spec.set_title(item->title());
  text.title = OneLine(CommitSubject(run.commit_subject(), spec), kLongestTitle);
  if (!order.stacked_on.empty()) {
    absl::StrAppend(&text.body, "**Stacked on** ", ListSome(order.stacked_on, kMostListed),
                    " - merge that first. Platy then aims this one at ",
                    Code(order.landing.branch()), ".\n\n");
  }
  const std::string& asked =
      item != nullptr && tasks.size() > 1 ? item->body() : spec.description();
  absl::StrAppend(&text.body, "## What was asked\n\n",
                  InertQuotation(Or(asked, spec.title()), kLongestItem), "\n\n## What was done\n\n",
                  WhatWasDone(tasks), "## What was verified\n\n",
                  WhatWasVerified(run, order, tasks), "## Review\n\n", Verdict(order),
                  "## Cost\n\n", Cost(order, tasks));
  if (!spec.issues().empty()) absl::StrAppend(&text.body, ClosingLines(spec), "\n");
  // A squash that takes its message from here keeps the trailers.
  if (IsItemId(spec.item_id())) text.body += LandingTrailers(spec, /*closes_item=*/true);
  return text;
}

std::string WithPeoplesText(const std::string& body, const std::string& old_body) {
  static const LazyRE2 kParts = {R"((?s)(.*?)<!-- platy landing=.*?\nPlatypus-Item:[^\n]*\n?(.*))"};
  std::string above, below;
  RE2::FullMatch(old_body, *kParts, &above, &below);
  return above + body + below;
}

std::optional<Marker> MarkerIn(const std::string& body) {
  static const LazyRE2 kMarker = {R"(<!-- platy landing=(\S*) digest=(\S*) head=(\S*) -->)"};
  Marker marker;
  if (!RE2::PartialMatch(body, *kMarker, &marker.landing_id, &marker.digest, &marker.own_head))
    return std::nullopt;
  return marker;
}

}  // namespace platy::forge
