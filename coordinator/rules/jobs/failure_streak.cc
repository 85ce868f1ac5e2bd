#include "coordinator/rules/jobs/failure_streak.h"

#include "absl/strings/ascii.h"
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
  std::string text = absl::StrReplaceAll(failure.summary(), {{task.spec().item_id(), ""}});
  std::erase_if(text, absl::ascii_isdigit);
  return absl::StrCat(kind, " ", text);
}

}  // namespace

bool FailureStreak::Add(const v1::Task& task, const v1::Failure& failure) {
  const std::string pattern = PatternOf(task, failure);
  if (pattern.empty() || cleared_.count(pattern) != 0) return false;
  if (std::exchange(pattern_, pattern) != pattern) {
    items_.clear();
    spent_.clear();
  }
  // An item that has failed in other ways too may well be the cause.
  if (++spent_[task.spec().id()] >= task.failures()) items_.insert(task.spec().item_id());
  return is_blamed();
}

bool FailureStreak::End() {
  const bool was_blamed = is_blamed();
  if (was_blamed) cleared_.insert(pattern_);
  items_.clear();
  spent_.clear();
  return was_blamed;
}

bool FailureStreak::is_blamed() const { return items_.size() >= kItemsForBlame; }

}  // namespace platy
