#include "coordinator/rules/merge_queue/flakes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr int kUsualFailures = 3;
constexpr int kFailuresAmongFlakes = 6;
// Also for a timeout, which is slow to repeat.
constexpr int kFewestFailures = 2;
constexpr int kRealFailuresForTrust = 3;

}  // namespace

int FailuresNeeded(const RunEntry& run, const Check& check) {
  if (check.timed_out()) return kFewestFailures;
  if (!run.record.flaky().empty()) return kFailuresAmongFlakes;
  return run.real_failures >= kRealFailuresForTrust ? kFewestFailures : kUsualFailures;
}

void NotePass(Ledger& ledger, RunEntry& run, const TaskEntry* task, const Check& check) {
  // A failure without a command is Platy's or a machine's, and no check's.
  if (check.failures == 0 || check.failure.command().empty()) return;
  auto& all = *run.record.mutable_flaky();
  const auto known = std::find_if(all.begin(), all.end(), [&](const v1::FlakyCheck& each) {
    return each.command() == check.failure.command();
  });
  v1::FlakyCheck& flaky = known != all.end() ? *known : *all.Add();
  flaky.set_command(check.failure.command());
  flaky.set_failures(flaky.failures() + check.failures);
  flaky.set_verifications(run.verifications);
  flaky.set_summary(check.failure.summary());
  flaky.set_output(check.failure.detail());
  ledger.Put(run.record);
  ledger.Log("check_flaky", run.id(), task != nullptr ? task->spec().item_id() : "",
             task != nullptr ? task->id() : "",
             absl::StrCat(DescribeFlaky(flaky), ". On ", check.commit.substr(0, 10), ", ",
                          flaky.summary()));
}

std::string DescribeFlaky(const v1::FlakyCheck& flaky) {
  return absl::StrCat("`", OneLine(flaky.command(), 60), "` is flaky: it failed ", flaky.failures(),
                      " of ", Count(flaky.verifications(), "verification"),
                      " on commits that also passed");
}

}  // namespace platy
