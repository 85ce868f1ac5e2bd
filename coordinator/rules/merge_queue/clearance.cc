#include "coordinator/rules/merge_queue/clearance.h"

#include "absl/strings/str_cat.h"
#include "common/base/text.h"

namespace platy {
namespace {

// Null if the task's review was of other work, or saw less than there is to see.
const v1::Review* ReviewOf(const v1::Task& task, const v1::Landing& landing) {
  const v1::Review& review = task.review();
  const bool is_whole = review.saw_altered() || landing.altered().empty();
  return review.work_commit() == SubjectOf(landing) && is_whole ? &review : nullptr;
}

}  // namespace

std::string SubjectOf(const v1::Landing& landing) {
  return landing.has_work() ? landing.work().commit() : landing.id();
}

Clearance ClearanceOf(const v1::Run& run, const v1::Task& task, const v1::Landing& landing) {
  if (task.spec().origin() == v1::ORIGIN_COMMAND || task.approved_commit() == SubjectOf(landing)) {
    return Clearance::kCleared;
  }
  // Its verification runs the task's own checks.
  const bool is_proven_done = landing.already_done() && !task.spec().checks().empty();
  if (!run.settings().reviewer().empty() && !run.lands_only() && !is_proven_done) {
    const v1::Review* review = ReviewOf(task, landing);
    if (review == nullptr) return Clearance::kNeedsReviewer;
    if (review->verdict() != v1::ENDING_APPROVE) {
      return review->misses() < kMostMissedReviews ? Clearance::kNeedsReviewer
                                                   : Clearance::kNeedsPerson;
    }
  } else if (!landing.altered().empty() || (landing.already_done() && !is_proven_done)) {
    return Clearance::kNeedsPerson;
  }
  return run.settings().review() ? Clearance::kNeedsPerson : Clearance::kCleared;
}

std::string DescribeQuestion(const v1::Task& task, const v1::Landing& landing) {
  const std::string& id = task.spec().id();
  std::string text = "waits for a review";
  if (!landing.altered().empty()) {
    absl::StrAppend(&text, ", because it passes only with its changes to ",
                    ListSome({landing.altered().begin(), landing.altered().end()}),
                    " (without them, ", landing.altered_failure().summary(), ")");
  } else if (landing.already_done()) {
    absl::StrAppend(&text, ", because its agent found nothing to do (\"",
                    OneLine(task.answer(), 200), "\")");
  }
  const v1::Review* review = ReviewOf(task, landing);
  if (review != nullptr && review->verdict() != v1::ENDING_APPROVE) {
    absl::StrAppend(&text, ", and the reviewer gave no verdict (", OneLine(review->summary(), 200),
                    ")");
  }
  return absl::StrCat(
      text, ": ", landing.already_done() ? "" : absl::StrCat("see `platy diff ", id, "`, then "),
      "`platy approve ", id, "` or `platy reject ", id, " REASON`");
}

}  // namespace platy
