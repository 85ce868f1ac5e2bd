#include "coordinator/rules/jobs/failure_streak.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace platy {
namespace {

constexpr size_t kItemsForBlame = 3;

// What is left of a failure without ids, times and other numbers. Empty if it is not of a kind that
// an agent's set-up can cause.
std::string PatternOf(const v1::Task& task, const v1::Failure& failure) {
  const v1::FailureKind kind = failure.kind();
  if (kind != v1::FAILURE_KIND_AGENT && kind != v1::FAILURE_KIND_AGENT_UNUSABLE &&
      kind != v1::FAILURE_KIND_NO_CHANGE &&
      !(kind == v1::FAILURE_KIND_TIMEOUT && failure.command().empty())) {
    return "";
  }
  static constexpr LazyRE2 kWordWithDigit = {R"([\w-]*\d[\w-]*)"};
  std::string text = absl::StrReplaceAll(failure.summary(), {{task.spec().item_id(), ""}});
  RE2::GlobalReplace(&text, *kWordWithDigit, "");
  return absl::StrCat(kind, " ", text);
}

}  // namespace

bool FailureStreak::Add(const v1::Task& task, const v1::Attempt& attempt) {
  const std::string pattern = PatternOf(task, attempt.failure());
  if (pattern.empty() || cleared_.count(pattern) != 0) return false;
  if (std::exchange(pattern_, pattern) != pattern) {
    items_.clear();
    spent_.clear();
    suspects_.clear();
  }
  if (items_.empty() && suspects_.empty()) began_ms_ = attempt.ended_at();
  // An item that has failed in other ways too may well be the cause, unless another agent had it.
  const bool counts = attempt.lease().kind() == v1::JOB_KIND_REVIEW ||
                      ++spent_[task.spec().id()] >= task.failures() ||
                      (task.escalated_agent() == attempt.agent() &&
                       attempt.failure().kind() == v1::FAILURE_KIND_AGENT);
  if (counts) items_.insert(task.spec().item_id());
  return is_blamed();
}

bool FailureStreak::End(const v1::Attempt& success) {
  const bool was_blamed = is_blamed();
  if (was_blamed) suspects_.merge(items_);
  // One that began before the failures does not show that the agent still works.
  if (!suspects_.empty() && success.started_at() > began_ms_) cleared_.insert(pattern_);
  items_.clear();
  spent_.clear();
  return was_blamed;
}

bool FailureStreak::is_blamed() const {
  return items_.size() >= kItemsForBlame &&
         !std::includes(suspects_.begin(), suspects_.end(), items_.begin(), items_.end());
}

}  // namespace platy
