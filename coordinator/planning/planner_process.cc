#include "coordinator/planning/planner_process.h"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <new>

#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/child.h"
#include "common/process/frames.h"
#include "common/process/linux.h"
#include "common/process/subprocess.h"
#include "coordinator/planning/jobs.h"

namespace platy {
namespace {

// The planner keeps to its limits by estimates and between steps. These are for when that fails.
constexpr absl::Duration kOverrun = absl::Seconds(5);
constexpr int64_t kMemoryHeadroom = int64_t{256} << 20;

constexpr int kOutOfMemory = 90;
constexpr int kNiceness = 10;

// What can still be said of a process that gave no final answer.
absl::StatusOr<v1::PlannerAnswer> Salvage(const v1::PlannerJob& job, v1::PlannerAnswer interim,
                                          const char* budget) {
  const std::string note = absl::StrCat("the planner was stopped at its ", budget);
  if (job.has_decompose()) {
    interim.mutable_decomposition()->set_verdict(budget);
    interim.mutable_decomposition()->add_notes(note);
    return interim;
  }
  if (!job.has_solve()) return absl::ResourceExhaustedError(note);
  v1::Solution& solution = *interim.mutable_solution();
  if (!solution.solved()) solution.set_verdict(budget);
  solution.mutable_statistics();
  solution.add_notes(note);
  return interim;
}

}  // namespace

absl::StatusOr<v1::PlannerAnswer> RunPlannerJob(const v1::PlannerJob& job, const Latch& cancel) {
  ASSIGN_OR_RETURN(const Budget budget, BudgetOf(job));
  const absl::Time deadline = absl::Now() + budget.time + kOverrun;
  ASSIGN_OR_RETURN(Child child,
                   Child::Start({.argv = {OwnProgram(), kPlannerCommand}, .new_session = true},
                                {.err = STDERR_FILENO}));
  child.input = Frame(job);
  v1::PlannerAnswer answer;
  while (child.has_open_output() && !answer.final() && !cancel.raised() && absl::Now() < deadline) {
    child.Pump(deadline - absl::Now(), {cancel.fd()});
    while (TakeFrame(child.out.pending, answer)) continue;
  }
  kill(child.pid(), SIGKILL);
  const int exit_status = WaitForExit(child.pid());

  if (answer.error_code() != 0) {
    return absl::Status(static_cast<absl::StatusCode>(answer.error_code()), answer.error());
  }
  if (answer.final()) return answer;
  if (cancel.raised()) return absl::CancelledError("cancelled");
  if (absl::Now() >= deadline) return Salvage(job, answer, "time-limit");
  if (exit_status == kOutOfMemory) return Salvage(job, answer, "memory-limit");
  return absl::InternalError(absl::StrCat("the planner died with status ", exit_status));
}

absl::Status ServePlannerJob() {
  v1::PlannerJob job;
  if (!ReadFrameFromStdin(job)) return absl::InvalidArgumentError("use `platy pddl` instead");
  const InputWatcher coordinator([] { _exit(1); });
  ASSIGN_OR_RETURN(const Budget budget, BudgetOf(job));
  const auto cap = static_cast<rlim_t>(budget.memory_bytes + kMemoryHeadroom);
  const rlimit memory = {cap, cap};
  setrlimit(RLIMIT_DATA, &memory);
  setpriority(PRIO_PROCESS, 0, kNiceness);
  std::set_new_handler([] { _exit(kOutOfMemory); });

  const auto send = [](const v1::PlannerAnswer& answer) {
    WriteAll(STDOUT_FILENO, Frame(answer)).IgnoreError();
  };
  const absl::StatusOr<v1::PlannerAnswer> result = DoJob(job, send);
  v1::PlannerAnswer answer = result.value_or(v1::PlannerAnswer());
  answer.set_final(true);
  answer.set_error_code(result.status().raw_code());
  answer.set_error(CleanUtf8(result.status().message()));
  send(answer);
  return absl::OkStatus();
}

}  // namespace platy
