#include "coordinator/forge/standing.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/base/status.h"
#include "common/base/text.h"

namespace platy::forge {
namespace {

// Of all the logs together.
constexpr size_t kLongestLogs = 16 << 10;
constexpr size_t kMostLogs = 4;

bool Matches(const std::string& required, const CheckRun& check) {
  return required == check.name || fnmatch(required.c_str(), check.name.c_str(), 0) == 0;
}

std::string EndOf(std::string log, size_t max_bytes) {
  static const LazyRE2 kNoise = {
      R"((?m)\x1b\[[0-9;]*[A-Za-z]|\r|^\d{4}-\d\d-\d\dT[\d:.]+Z |section_(?:start|end):\d+:\S+)"};
  // A job of GitHub Actions goes on to clean up after its last error.
  if (const size_t error = log.rfind("##[error]"); error != log.npos)
    log.resize(std::min(log.find('\n', error), log.size()));
  log = Tail(log, 4 * max_bytes);
  RE2::GlobalReplace(&log, *kNoise, "");
  return Tail(log, max_bytes);
}

v1::Failure FailureOf(Forge& forge, const std::vector<CheckRun>& failed,
                      const std::string& commit) {
  v1::Failure failure;
  failure.set_kind(v1::FAILURE_KIND_CHECK);
  failure.set_command(OneLine(failed.front().name, 100));
  const std::string said = OneLine(failed.front().summary, 200);
  failure.set_summary(absl::StrCat("the forge's check `", failure.command(), "` failed",
                                   said.empty() ? "" : ": ", said));
  const size_t share = kLongestLogs / std::min(failed.size(), kMostLogs);
  std::string& detail = *failure.mutable_detail();
  for (size_t i = 0; i < failed.size() && detail.size() < 2 * kLongestLogs; ++i) {
    const CheckRun& check = failed[i];
    absl::StrAppend(&detail, "== ", OneLine(check.name), " ", OneLine(check.url), "\n",
                    Head(check.summary, share / 2), "\n");
    if (!check.is_job || i >= kMostLogs) continue;
    const absl::StatusOr<std::string> log = forge.LogOf(check, commit);
    absl::StrAppend(&detail,
                    log.ok()
                        ? EndOf(*log, share)
                        : absl::StrCat("(Its log cannot be read: ", log.status().message(), ")"),
                    "\n");
  }
  return failure;
}

}  // namespace

absl::StatusOr<PullStanding> StandingOf(Forge& forge, const BranchRules& rules,
                                        const PullOrder& order,
                                        const std::vector<std::string>& under) {
  const v1::PullRequest& known = order.task.pull_request();
  ASSIGN_OR_RETURN(const std::vector<CheckRun> checks, forge.ChecksOf(known.head()));
  ASSIGN_OR_RETURN(Reviews reviews,
                   forge.ReviewsOf(known.number(), {known.heard().begin(), known.heard().end()}));
  PullStanding standing = {.has_checks = !checks.empty(), .requests = std::move(reviews.requests)};
  if (reviews.approvals < rules.required_approvals) {
    standing.hindrance =
        "waits for " + Count(rules.required_approvals - reviews.approvals, "approval");
  }
  for (const std::string& required : rules.required_checks) {
    if (std::none_of(checks.begin(), checks.end(),
                     [&](const CheckRun& check) { return Matches(required, check); })) {
      standing.not_started.push_back(required == "*" ? "any check" : required);
    }
  }
  std::vector<CheckRun> failed;
  for (const CheckRun& check : checks) {
    if (check.state == CheckRun::kFailed) failed.push_back(check);
    if (check.state != CheckRun::kRunning) continue;
    standing.running.push_back(check.name);
    standing.has_running_jobs |= check.is_job;
  }
  if (failed.empty()) return standing;

  std::set<std::string> failing_before;
  for (const std::string& commit : std::set(under.begin(), under.end())) {
    const absl::StatusOr<std::vector<CheckRun>> earlier = forge.ChecksOf(commit);
    if (absl::IsUnavailable(earlier.status())) return earlier.status();
    for (const CheckRun& check : earlier.value_or(std::vector<CheckRun>())) {
      if (check.state == CheckRun::kFailed) failing_before.insert(check.name);
    }
  }
  std::erase_if(failed, [&](const CheckRun& check) {
    if (failing_before.count(check.name) == 0) return false;
    // Where the branch names its checks, another one that fails there too holds nothing up.
    const auto& required = rules.required_checks;
    if (required.empty() || std::any_of(required.begin(), required.end(),
                                        [&](const auto& name) { return Matches(name, check); })) {
      standing.inherited.push_back(check.name);
    }
    return true;
  });
  if (failed.empty()) return standing;
  standing.failed_runs = known.head();
  for (const CheckRun& check : failed) absl::StrAppend(&standing.failed_runs, " ", check.id);
  // Logs are not fetched again and again for a failure that is not acted on yet.
  if (standing.has_running_jobs || standing.failed_runs == order.landing.proposal().failed_runs()) {
    for (CheckRun& check : failed) check.is_job = false;
  }
  standing.failure = FailureOf(forge, failed, known.head());
  return standing;
}

}  // namespace platy::forge
